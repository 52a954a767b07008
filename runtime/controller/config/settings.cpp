#include "runtime/controller/config/settings.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/label_fields.h"
#include "compiler/base/yaml.h"
#include "compiler/kueue/configuration.h"
#include "compiler/policy/label_rules.h"
#include "compiler/policy/names.h"

namespace kueuec::controller {
namespace {

/// Gates that we heed, or that only switch off something which we lack anyway.
constexpr auto understood_gates = spelled_as("DisableWaitForPodsReady", "LocalQueueMetrics");

std::optional<Duration> read_duration(const Field& field) {
  const std::optional<Duration> duration = field.duration();
  if (duration && duration->nanos < 0) field.refuse("cannot be negative");
  return duration;
}

/// Rounded up, since the times in an object's status have whole seconds.
std::optional<std::int64_t> read_seconds(const Field& field) {
  return read_duration(field).transform([](Duration duration) {
    return std::chrono::ceil<std::chrono::seconds>(std::chrono::nanoseconds(duration.nanos)).count();
  });
}

std::optional<std::int32_t> read_count(const Field& field) {
  const std::optional<std::int32_t> count = field.int32();
  if (count && *count < 0) field.refuse("cannot be negative");
  return count;
}

std::optional<ReadinessRules> read_readiness(const Field& root) {
  const Field field = root["waitForPodsReady"];
  const bool is_opt_in = root["apiVersion"].string().ends_with("v1beta1");
  if (root["featureGates"]["DisableWaitForPodsReady"].value().is_true() ||
      (is_opt_in && !field["enable"].value().is_true())) {
    return std::nullopt;
  }
  ReadinessRules rules;
  if (const std::int64_t timeout = read_seconds(field["timeout"]).value_or(0); timeout > 0)
    rules.timeout = timeout;
  rules.recovery_timeout = read_seconds(field["recoveryTimeout"]).value_or(rules.timeout);
  if (rules.recovery_timeout == 0) rules.recovery_timeout.reset();

  const Field strategy = field["requeuingStrategy"];
  rules.requeues_at_back = strategy["timestamp"].one_of(spelled_as("Eviction", "Creation")) != 1;
  rules.backoff_base = read_count(strategy["backoffBaseSeconds"]).value_or(rules.backoff_base);
  rules.backoff_max = read_count(strategy["backoffMaxSeconds"]).value_or(rules.backoff_max);
  rules.max_requeues = read_count(strategy["backoffLimitCount"]);
  return rules;
}

std::vector<SharedKind> kinds_where(const std::function<bool(const KindDescription&)>& is_enabled) {
  std::vector<SharedKind> kinds(std::from_range, built_in_kinds() | std::views::filter(is_enabled) |
                                                     std::views::transform(make_job_kind));
  const KindDescription& pod = built_in_kind(pod_framework);
  if (!is_enabled(pod) && std::ranges::any_of(kinds, &JobKind::is_gated)) kinds.push_back(make_job_kind(pod));
  return kinds;
}

void enable(const std::vector<std::string>& frameworks, Settings& settings) {
  settings.are_kinds_listed = true;
  settings.queues_plain_pods = std::ranges::contains(frameworks, pod_framework);
  settings.kinds =
      kinds_where([&](const KindDescription& kind) { return std::ranges::contains(frameworks, kind.name); });
}

/// Each takes the place of any built-in kind for its resource.
void add_described_kinds(std::span<const Value> documents, Settings& settings, Diagnostics& diagnostics) {
  std::vector<SharedKind> described;
  for (const Value& document : documents) {
    SharedKind kind = std::make_shared<const JobKind>(read_kind_description(document, diagnostics));
    const auto is_same = [&](const SharedKind& other) {
      return other->resource().str() == kind->resource().str();
    };
    std::erase_if(settings.kinds, is_same);
    if (std::ranges::any_of(described, is_same))
      diagnostics.error(Code::Duplicate, document["spec"]["resource"].span(),
                        fmt::format("{} are described twice", kind->resource().str()));
    described.push_back(std::move(kind));
  }
  settings.kinds.append_range(described);
}

void read_integrations(const Field& field, Settings& settings) {
  if (const std::vector<std::string> frameworks = field["frameworks"].strings(); !frameworks.empty())
    enable(frameworks, settings);
  for (const Field& item : field["externalFrameworks"].items()) {
    if (settings.external_frameworks.emplace_back(framework_of_external(item.string())).empty())
      item.refuse("must be like `PipelineRun.v1.tekton.dev`");
  }
  settings.copied_labels = field["labelKeysToCopy"].strings();
}

void read_retention(const Field& field, Settings& settings) {
  field.allow_only({"workloads"});
  const Field workloads = field["workloads"];
  workloads.allow_only({"afterFinished", "afterDeactivatedByKueue"});
  settings.finished_retention = read_seconds(workloads["afterFinished"]);
  settings.deactivated_retention = read_seconds(workloads["afterDeactivatedByKueue"]);
}

DispatchRules read_dispatch(const Field& field) {
  field.allow_only({"gcInterval", "origin", "workerLostTimeout", "dispatcherName", "externalFrameworks",
                    "clusterProfile", "incrementalDispatcherConfig"});
  DispatchRules rules;
  const std::string dispatcher = field["dispatcherName"].string();
  if (dispatcher == "kueue.x-k8s.io/multikueue-dispatcher-incremental") {
    rules.dispatcher = DispatchRules::Dispatcher::Incremental;
  } else if (!dispatcher.empty() && dispatcher != "kueue.x-k8s.io/multikueue-dispatcher-all-at-once") {
    rules.dispatcher = DispatchRules::Dispatcher::External;
  }
  field["incrementalDispatcherConfig"].allow_only({"stepSize"});
  const Field step = field["incrementalDispatcherConfig"]["stepSize"];
  rules.step = step.int32().value_or(rules.step);
  if (rules.step < 1) step.refuse("must be 1 or more");
  if (const std::string origin = field["origin"].string(); !origin.empty()) rules.origin = origin;
  check_label(std::string(api::origin_label), rules.origin, field["origin"].span(), field.diagnostics());
  rules.worker_lost_timeout = read_seconds(field["workerLostTimeout"]).value_or(rules.worker_lost_timeout);
  rules.collects_orphans = read_seconds(field["gcInterval"]) != 0;
  return rules;
}

void read_election(const Field& field, Settings& settings) {
  field.allow_only({"leaderElect", "leaseDuration", "renewDeadline", "retryPeriod", "resourceLock",
                    "resourceName", "resourceNamespace"});
  kube::LeaseTerms& terms = settings.lease;
  const auto read_period = [](const Field& period, std::chrono::milliseconds& target) {
    const std::chrono::nanoseconds given(read_duration(period).value_or(Duration()).nanos);
    if (given.count() > 0) target = std::chrono::ceil<std::chrono::milliseconds>(given);
  };
  settings.elects_leader = field["leaderElect"].boolean().value_or(settings.elects_leader);
  if (const std::string name = field["resourceName"].string(); !name.empty()) terms.name = name;
  terms.namespace_name = field["resourceNamespace"].string();
  if (const std::int64_t seconds = read_seconds(field["leaseDuration"]).value_or(0); seconds > 0)
    terms.duration = std::chrono::seconds(seconds);
  read_period(field["renewDeadline"], terms.renew_deadline);
  read_period(field["retryPeriod"], terms.retry_period);
  if (terms.retry_period >= terms.renew_deadline || terms.renew_deadline >= terms.duration)
    field.refuse("needs `retryPeriod` below `renewDeadline`, and that below `leaseDuration`", Code::Conflict);
}

void read_metrics(const Field& root, Settings& settings) {
  const Field metrics = root["metrics"];
  settings.measures_queue_resources = metrics["enableClusterQueueResources"].boolean().value_or(false);
  settings.measured_local_queues = read_selector(metrics["localQueueMetrics"]["localQueueSelector"]);
  if (metrics["localQueueMetrics"]["enable"].boolean() == false ||
      root["featureGates"]["LocalQueueMetrics"].boolean() == false) {
    settings.measured_local_queues.reset();
  }
}

std::vector<std::string> find_unsupported(const Field& root) {
  std::vector<std::string> found;
  for (const Field& setting :
       {root["waitForPodsReady"]["unscheduledTimeout"], root["multiKueue"]["externalFrameworks"],
        root["multiKueue"]["clusterProfile"], root["visibilityServer"], root["metrics"]["customLabels"],
        root["tls"], root["pprofBindAddress"]}) {
    if (setting) found.push_back(fmt::format("the setting `{}` is not acted on", setting.name()));
  }
  for (const Field& framework : root["integrations"]["frameworks"].items()) {
    if (!std::ranges::contains(kueue_frameworks, framework.string()))
      found.push_back(fmt::format("the integration `{}` is not acted on", framework.string()));
  }
  for (const Field& gate : root["featureGates"].entries()) {
    if (!std::ranges::contains(understood_gates, gate.name()))
      found.push_back(fmt::format("the feature gate `{}` is not acted on", gate.name()));
  }
  return found;
}

Settings read_document(const Value& document, std::span<const Value> kinds, Diagnostics& diagnostics) {
  Policy policy;
  read_configuration(document, policy, diagnostics);
  if (diagnostics.has_errors()) return {};

  const Field root(document, "Configuration", diagnostics);
  Settings settings{.namespace_name = root["namespace"].string(api::default_namespace)};
  check_name(NameRule::DnsLabel, settings.namespace_name, "namespace", root["namespace"].span(), diagnostics);
  settings.configuration = policy.configuration();
  settings.kueue_version = std::max(default_kueue_version, policy.accepted_by.first.version);
  settings.managed_jobs = policy.configuration().managed_jobs;
  settings.readiness = read_readiness(root);
  read_integrations(root["integrations"], settings);
  add_described_kinds(kinds, settings, diagnostics);
  read_retention(root["objectRetentionPolicies"], settings);
  settings.dispatch = read_dispatch(root["multiKueue"]);
  read_election(root["leaderElection"], settings);
  read_metrics(root, settings);
  settings.unsupported = find_unsupported(root);
  return settings;
}

}  // namespace

std::vector<SharedKind> default_kinds() {
  // Kubernetes' own groups of jobs have no dot, and a CRD's must have one.
  return kinds_where([](const KindDescription& kind) {
    return kind.name == batch_job_framework || kind.resource.group.contains('.');
  });
}

const JobKind* Settings::kind_of(const Value& object) const {
  const auto found = std::ranges::find_if(
      kinds, [&](const SharedKind& kind) { return kind->description().resource.is_type_of(object); });
  return found == kinds.end() ? nullptr : found->get();
}

const JobKind* Settings::kind_named(std::string_view framework) const {
  const auto found = std::ranges::find(
      kinds, framework, [](const SharedKind& kind) -> std::string_view { return kind->description().name; });
  return found == kinds.end() ? nullptr : found->get();
}

std::expected<Settings, std::string> read_settings(std::string name, std::string text) {
  Sources sources;
  Diagnostics diagnostics;
  const FileId file = sources.add(name, std::move(text));
  std::vector<Value> found;
  for (Value& document : read_documents(sources, file, diagnostics)) {
    for (const Member& entry : document["data"].members()) {
      if (entry.value.text().contains(configuration_group) || entry.value.text().contains("JobKind"))
        found.append_range(read_embedded_yaml(sources, entry.value, diagnostics));
    }
    found.push_back(std::move(document));
  }
  const std::vector<Value> kinds(std::from_range, found | std::views::filter(is_kind_description));
  std::erase_if(found, std::not_fn(is_configuration));
  Settings settings = found.size() == 1 ? read_document(found.front(), kinds, diagnostics) : Settings();
  if (diagnostics.has_errors()) return std::unexpected(first_error(diagnostics, sources));
  if (found.size() != 1)
    return std::unexpected(
        fmt::format("{} must hold one Configuration of Kueue's, and has {}", name, found.size()));
  return settings;
}

std::string framework_of(const Value& owner) {
  const std::string_view version = owner["apiVersion"].text();
  const std::string kind = llvm::StringRef(owner["kind"].text()).lower();
  return version.contains('/') ? fmt::format("{}/{}", version.substr(0, version.find('/')), kind) : kind;
}

}  // namespace kueuec::controller
