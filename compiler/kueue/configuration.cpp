#include "compiler/kueue/configuration.h"

#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/misspellings.h"
#include "compiler/kueue/api_version.h"
#include "compiler/kueue/device_objects.h"
#include "compiler/kueue/feature_gates.h"
#include "compiler/kueue/version_needs.h"

namespace kueuec {
namespace {

std::vector<FairStrategy> read_fair_strategies(const Field& field, ApiVersion version) {
  allow_only(field, version, {"preemptionStrategies"},
             {{"enable", ApiVersion::V1beta1, "in v1beta2, having `fairSharing` turns it on"}});
  const bool is_old = version == ApiVersion::V1beta1;
  if (!field || (is_old && !field["enable"].boolean().value_or(false))) return {};

  const Field list = is_old ? field["preemptionStrategies"] : field.required("preemptionStrategies");
  std::vector<FairStrategy> both = {FairStrategy::FinalShare, FairStrategy::InitialShare};
  std::vector<FairStrategy> strategies;
  for (const Field& item : list.items())
    strategies.push_back(item.choice<FairStrategy>().value_or(both[strategies.size() % 2]));
  if (is_old && strategies.empty()) return both;
  if (list && strategies.size() != 1 && strategies != both) {
    list.refuse("must be one strategy, or `LessThanOrEqualToFinalShare` followed by `LessThanInitialShare`");
  }
  return strategies;
}

std::optional<UsageAccounting> read_usage_accounting(const Field& field) {
  if (!field) return std::nullopt;
  field.allow_only({"usageHalfLifeTime", "usageSamplingInterval", "resourceWeights"});
  const auto read_duration = [](const Field& duration) {
    const Duration value = duration.duration().value_or(Duration());
    if (value.nanos < 0) duration.refuse("cannot be negative");
    return value;
  };
  UsageAccounting accounting{read_duration(field["usageHalfLifeTime"]),
                             read_duration(field["usageSamplingInterval"])};
  if (accounting.sampling_interval.nanos == 0) accounting.sampling_interval = *Duration::parse("5m");
  for (const Field& entry : field["resourceWeights"].entries()) {
    const double weight = entry.real().value_or(1);
    if (weight < 0) entry.refuse("cannot be negative");
    accounting.weights.emplace(entry.name(), weight);
  }
  return accounting;
}

void read_resources(const Field& field, ApiVersion version, Configuration& configuration) {
  allow_only(field, version, {"excludeResourcePrefixes", "transformations", "deviceClassMappings"},
             {{"quotaCheckStrategy", ApiVersion::V1beta2, "`quotaCheckStrategy` needs v1beta2"}});
  configuration.excluded_prefixes = field["excludeResourcePrefixes"].strings();
  configuration.device_mappings = read_device_mappings(field["deviceClassMappings"]);
  configuration.ignore_undeclared =
      field["quotaCheckStrategy"].one_of(spelled_as("BlockUndeclared", "IgnoreUndeclared")) == 1;
  if (configuration.ignore_undeclared && !configuration.excluded_prefixes.empty()) {
    field["quotaCheckStrategy"].refuse("cannot be `IgnoreUndeclared` beside `excludeResourcePrefixes`",
                                       Code::Conflict);
  }
  for (const Field& item : field["transformations"].items()) {
    item.allow_only({"input", "strategy", "multiplyBy", "outputs"});
    Transformation transformation{item.required("input").string(),
                                  item["strategy"].one_of(spelled_as("Retain", "Replace")) == 1,
                                  item["multiplyBy"].string(), item["outputs"].resources()};
    if (std::ranges::contains(configuration.transformations, transformation.input, &Transformation::input)) {
      item["input"].refuse("already has a transformation", Code::Duplicate);
    }
    configuration.transformations.push_back(std::move(transformation));
  }
}

bool read_block_admission(const Field& field, ApiVersion version) {
  allow_only(field, version,
             {"timeout", "blockAdmission", "requeuingStrategy", "recoveryTimeout", "unscheduledTimeout",
              "maxTimeoutOnWorkload"},
             {{"enable", ApiVersion::V1beta1, "`waitForPodsReady` is always on in v1beta2"}});
  field["timeout"].duration();
  field["recoveryTimeout"].duration();
  field["unscheduledTimeout"].duration();
  field["maxTimeoutOnWorkload"].duration();
  field["requeuingStrategy"].allow_only(
      {"timestamp", "backoffLimitCount", "backoffBaseSeconds", "backoffMaxSeconds"});
  const std::optional<bool> blocks = field["blockAdmission"].boolean();
  return version == ApiVersion::V1beta1 ? field["enable"].boolean().value_or(false) && blocks.value_or(true)
                                        : blocks.value_or(false);
}

std::vector<Reference> read_frameworks(const Field& root, ApiVersion version) {
  const Field field = root["integrations"];
  allow_only(field, version, {"frameworks", "externalFrameworks", "labelKeysToCopy"},
             {{"podOptions", ApiVersion::V1beta1, "in v1beta2, use `managedJobsNamespaceSelector`"}});
  std::vector<Reference> enabled;
  for (const Field& framework : field["frameworks"].items()) {
    // An older Kueue has it, and it bears on no verdict.
    if (framework.value().text() != "kubeflow.org/mxjob") framework.one_of(kueue_frameworks);
    enabled.push_back({framework.string(), framework.span()});
  }
  if (enabled.empty()) enabled.push_back({"batch/job", root["kind"].span()});
  return enabled;
}

ManagedJobs read_managed_jobs(const Field& root, ApiVersion version) {
  ManagedJobs managed{.frameworks = read_frameworks(root, version),
                      .external_frameworks = root["integrations"]["externalFrameworks"].strings(),
                      .includes_unlabelled = root["manageJobsWithoutQueueName"].boolean().value_or(false)};
  managed.own_namespace = root["namespace"].string(managed.own_namespace);
  if (const Field selector = root["managedJobsNamespaceSelector"])
    managed.namespaces = {read_selector(selector), selector.key_span()};
  return managed;
}

void note_new_fields(const Field& root, VersionRange& range) {
  using enum KueueVersion;
  note_new_field(root["tls"], V016, range);
  for (const Field& item : root["resources"]["transformations"].items())
    note_new_field(item["multiplyBy"], V016, range);
  note_new_field(root["visibilityServer"], V017, range);
  note_new_field(root["resources"]["quotaCheckStrategy"], V018, range);
  note_new_field(root["waitForPodsReady"]["unscheduledTimeout"], V020, range);
  note_new_field(root["waitForPodsReady"]["maxTimeoutOnWorkload"], V020, range);
}

void write_managed_jobs(const ManagedJobs& managed, Value& document) {
  if (managed.own_namespace != ManagedJobs().own_namespace) document.at("namespace") = managed.own_namespace;
  if (managed.includes_unlabelled) document.at("manageJobsWithoutQueueName") = true;
  if (managed.namespaces)
    document.at("managedJobsNamespaceSelector") = write_selector(managed.namespaces->value);
  for (const Reference& framework : managed.frameworks)
    document.at("integrations").at("frameworks").mutable_items().emplace_back(framework.value);
  for (const std::string& framework : managed.external_frameworks)
    document.at("integrations").at("externalFrameworks").mutable_items().emplace_back(framework);
}

Value write_transformation(const Transformation& transformation) {
  return Value::object({{"input", transformation.input},
                        {"strategy", transformation.replaces_input ? "Replace" : "Retain"},
                        {"multiplyBy", unless_empty(transformation.multiply_by)},
                        {"outputs", write_resources(transformation.outputs)}});
}

}  // namespace

bool is_configuration(const Value& document) {
  const std::string_view version = document["apiVersion"].text();
  if (version.empty() && document["kind"].text() == "Configuration") {
    // The key itself may be misspelt.
    return std::ranges::any_of(document.members(), [](const Member& member) {
      return member.value.text().starts_with(configuration_group);
    });
  }
  return version.starts_with(configuration_group) ||
         resembles(version.substr(0, version.find('/')), configuration_group) ||
         (document["kind"].text() == "Configuration" && version.contains("kueue"));
}

void read_configuration(const Value& document, Policy& policy, Diagnostics& diagnostics) {
  const Field root(document, "Configuration", diagnostics);
  const std::optional<ApiVersion> version = read_api_version(root, configuration_group, policy.accepted_by);
  if (!version) return;
  root.required("kind").one_of(spelled_as("Configuration"));
  allow_only(root, *version,
             {"apiVersion",
              "kind",
              "namespace",
              "webhook",
              "leaderElection",
              "metrics",
              "health",
              "pprofBindAddress",
              "controller",
              "tls",
              "manageJobsWithoutQueueName",
              "managedJobsNamespaceSelector",
              "internalCertManagement",
              "waitForPodsReady",
              "clientConnection",
              "integrations",
              "multiKueue",
              "fairSharing",
              "admissionFairSharing",
              "resources",
              "featureGates",
              "objectRetentionPolicies"},
             {{"queueVisibility", ApiVersion::V1beta1, "`queueVisibility` is gone in v1beta2"},
              {"visibilityServer", ApiVersion::V1beta2, "`visibilityServer` needs v1beta2"}});

  Configuration& configuration = policy.configurations.emplace_back();
  configuration.meta = {.name = "kueue", .span = root["kind"].span()};
  configuration.managed_jobs = read_managed_jobs(root, *version);
  configuration.fair_strategies = read_fair_strategies(root["fairSharing"], *version);
  configuration.usage_accounting = read_usage_accounting(root["admissionFairSharing"]);
  read_resources(root["resources"], *version, configuration);
  configuration.block_admission = read_block_admission(root["waitForPodsReady"], *version);
  configuration.gates = read_feature_gates(root["featureGates"], policy.accepted_by);
  if (diagnostics.has_errors()) return;
  note_new_fields(root, policy.accepted_by);
}

Value write_configuration(const Configuration& configuration) {
  Value document = Value::object(
      {{"apiVersion", fmt::format("{}/v1beta2", configuration_group)}, {"kind", "Configuration"}});
  if (!configuration.fair_strategies.empty()) {
    document.at("fairSharing").at("preemptionStrategies") =
        write_list(configuration.fair_strategies, spell<FairStrategy>);
  }
  if (const auto& accounting = configuration.usage_accounting) {
    Value weights;
    for (const auto& [resource, weight] : accounting->weights)
      weights.at(resource) = Value::Number{fmt::format("{}", weight)};
    document.at("admissionFairSharing") =
        Value::object({{"usageHalfLifeTime", accounting->half_life.str()},
                       {"usageSamplingInterval", accounting->sampling_interval.str()},
                       {"resourceWeights", std::move(weights)}});
  }
  Value resources = Value::object(
      {{"quotaCheckStrategy", unless_empty(configuration.ignore_undeclared ? "IgnoreUndeclared" : "")},
       {"excludeResourcePrefixes", write_list(configuration.excluded_prefixes, std::identity())},
       {"transformations", write_list(configuration.transformations, write_transformation)},
       {"deviceClassMappings", write_list(configuration.device_mappings, write_device_mapping)}});
  if (!resources.members().empty()) document.at("resources") = std::move(resources);
  if (configuration.block_admission) document.at("waitForPodsReady").at("blockAdmission") = true;
  if (Value gates = write_feature_gates(configuration.unmodelled); !gates.is_null())
    document.at("featureGates") = std::move(gates);
  write_managed_jobs(configuration.managed_jobs, document);
  return document;
}

}  // namespace kueuec
