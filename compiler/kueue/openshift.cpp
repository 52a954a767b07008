#include "compiler/kueue/openshift.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/misspellings.h"
#include "compiler/kueue/configuration.h"
#include "compiler/kueue/device_objects.h"

namespace kueuec {
namespace {

/// The name of such a Configuration, until it is known that there is no other.
constexpr std::string_view from_operator = "openshift";

/// The operator names an integration by its kind, except for batch Jobs.
Reference framework_for_kind(const Field& item) {
  if (std::ranges::contains(kueue_frameworks, item.string())) return {item.string(), item.span()};
  const std::string kind = item.string() == "BatchJob" ? "job" : llvm::StringRef(item.string()).lower();
  const auto* found = std::ranges::find_if(kueue_frameworks, [&](std::string_view framework) {
    return framework.substr(framework.find('/') + 1) == kind;
  });
  if (found != kueue_frameworks.end()) return {std::string(*found), item.span()};
  item.refuse("must be a kind that Kueue can queue, such as `BatchJob` or `JobSet`");
  return {};
}

std::optional<UsageAccounting> read_operator_accounting(const Field& field) {
  const std::optional<std::size_t> mode = field["configuration"].one_of(spelled_as("", "Default", "Custom"));
  if (mode.value_or(0) == 0) return std::nullopt;
  const auto seconds = [](std::int64_t count) { return Duration{count * Duration::nanos_per_second}; };
  UsageAccounting accounting{seconds(1800), seconds(300)};
  if (mode == 1) return accounting;
  const Field custom = field["custom"];
  accounting.half_life = seconds(std::max(custom["usageHalfLifeTimeSeconds"].int32().value_or(0), 0));
  if (const std::int32_t interval = custom["usageSamplingIntervalSeconds"].int32().value_or(0); interval > 0)
    accounting.sampling_interval = seconds(interval);
  for (const Field& entry : custom["resourceWeights"].items()) {
    double weight = 0;
    if (!llvm::to_float(entry.required("weight").string("1"), weight) || !std::isfinite(weight) || weight < 0)
      entry["weight"].refuse("must be a number that is not negative");
    accounting.weights[entry.required("name").string()] = weight;
  }
  return accounting;
}

/// The operator's `type` and `counter` are Kueue's `counter`, and its selector has a `type` too.
std::vector<DeviceMapping> read_operator_mappings(const Field& field) {
  Value mappings = field.value();
  if (mappings.items().empty()) return {};
  for (Value& mapping : mappings.mutable_items()) {
    if (mapping["sources"].items().empty()) continue;
    for (Value& source : mapping.at("sources").mutable_items()) {
      source.erase("type");
      if (!source["counter"]["deviceSelector"].is_null())
        source.at("counter").at("deviceSelector").erase("type");
    }
  }
  return read_device_mappings({mappings, field.name(), field.diagnostics()});
}

}  // namespace

bool is_openshift_settings(const Value& document) {
  const std::string_view version = document["apiVersion"].text();
  return document["kind"].text() == "Kueue" &&
         (version.starts_with("kueue.openshift.io/") || version.starts_with("operator.openshift.io/"));
}

void read_openshift_settings(const Value& document, Policy& policy, Diagnostics& diagnostics) {
  const Field root(document, "Kueue", diagnostics);
  const Field config = root["spec"]["config"];
  if (!config) return;
  refuse_misspellings(config, {"integrations", "workloadManagement", "gangScheduling", "preemption",
                               "resources", "admissionFairSharing"});
  Configuration& configuration = policy.configurations.emplace_back();
  configuration.meta = {.name = std::string(from_operator), .span = root["kind"].span()};

  ManagedJobs& managed = configuration.managed_jobs;
  for (const Field& item : config["integrations"]["frameworks"].items())
    managed.frameworks.push_back(framework_for_kind(item));
  managed.namespaces = {Selector{{{"kueue.openshift.io/managed", "true"}}}, configuration.meta.span};
  managed.includes_unlabelled =
      config["workloadManagement"]["labelPolicy"].one_of(spelled_as("", "QueueName", "None")) == 2;

  if (config["preemption"]["preemptionPolicy"].one_of(spelled_as("", "Classical", "FairSharing")) == 2)
    configuration.fair_strategies = {FairStrategy::FinalShare, FairStrategy::InitialShare};
  const Field gangs = config["gangScheduling"];
  configuration.block_admission =
      gangs["policy"].string() == "ByWorkload" && gangs["byWorkload"]["admission"].string() == "Sequential";
  configuration.usage_accounting = read_operator_accounting(config["admissionFairSharing"]);
  configuration.device_mappings = read_operator_mappings(config["resources"]["deviceClassMappings"]);
}

void prefer_written_configuration(Policy& policy) {
  const auto is_derived = [](const Configuration& configuration) {
    return configuration.meta.name == from_operator;
  };
  if (!std::ranges::all_of(policy.configurations, is_derived))
    std::erase_if(policy.configurations, is_derived);
  for (Configuration& configuration : policy.configurations) configuration.meta.name = "kueue";
}

}  // namespace kueuec
