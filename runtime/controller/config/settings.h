#pragma once

// Kueue's Configuration file, as far as it says how the controller behaves.

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "compiler/policy/policy.h"
#include "runtime/controller/api/names.h"
#include "runtime/controller/jobs/job_kind.h"
#include "runtime/kube/meta/lease_terms.h"

namespace kueuec::controller {

/// `waitForPodsReady`. Times are in seconds.
struct ReadinessRules {
  std::int64_t timeout = 1800;
  /// Unset for no limit.
  std::optional<std::int64_t> recovery_timeout = 1800;
  std::int64_t backoff_base = 60;
  std::int64_t backoff_max = 3600;
  std::optional<std::int32_t> max_requeues;
  /// Otherwise a workload that timed out keeps its place in the queue.
  bool requeues_at_back = true;
};

/// `multiKueue`
struct DispatchRules {
  /// Who says on which workers a Workload waits.
  enum class Dispatcher : std::uint8_t { AllAtOnce, Incremental, External };

  Dispatcher dispatcher = Dispatcher::AllAtOnce;
  /// How many workers each round of the incremental one adds.
  std::int32_t step = 3;
  /// Tells what this manager has made on a worker from what others have.
  std::string origin = "multikueue";
  /// In seconds.
  std::int64_t worker_lost_timeout = 900;
  bool collects_orphans = true;
};

/// Jobs, and every built-in kind that a CRD defines.
std::vector<SharedKind> default_kinds();

/// The defaults are those of Kueue without a file, but for the kinds.
struct Settings {
  std::string namespace_name{api::default_namespace};

  /// Not from the file: whether new jobs pass through our webhooks.
  bool has_webhooks = false;

  /// The kinds of job that are queued. A kind whose pods are gated brings Pods with it.
  std::vector<SharedKind> kinds = default_kinds();
  /// Otherwise nobody has asked for them, and we may not have been permitted to see them.
  bool are_kinds_listed = false;
  /// Whether pods that belong to none of the others are queued too.
  bool queues_plain_pods = false;
  /// Its frameworks are the `kinds`, and its namespace is `namespace_name`.
  ManagedJobs managed_jobs;
  /// Kinds, as `framework_of` names them, whose Workloads are another controller's.
  std::vector<std::string> external_frameworks;
  /// From a job to its Workload.
  std::vector<std::string> copied_labels;

  std::optional<ReadinessRules> readiness = ReadinessRules();
  /// In seconds. Unset keeps them for ever.
  std::optional<std::int64_t> finished_retention;
  std::optional<std::int64_t> deactivated_retention;

  DispatchRules dispatch;

  bool elects_leader = true;
  /// Without a namespace, it is in ours.
  kube::LeaseTerms lease{.name = std::string(api::default_lease)};

  bool measures_queue_resources = false;
  /// The LocalQueues that have metrics. Unset for none.
  std::optional<Selector> measured_local_queues = Selector();

  /// The part that changes decisions.
  std::optional<Configuration> configuration;
  /// The first since the default that has all which the file names.
  KueueVersion kueue_version = default_kueue_version;
  /// What the file asks for and we do not do, each as a clause.
  std::vector<std::string> unsupported;

  /// The kind of an object or of an owner reference, or null if we do not queue it.
  const JobKind* kind_of(const Value& object) const;
  const JobKind* kind_named(std::string_view framework) const;
};

/// `text` is a Configuration and any JobKinds, or a ConfigMap that holds them. `name` is what messages call
/// it.
std::expected<Settings, std::string> read_settings(std::string name, std::string text);

/// The kind in an owner reference, as `group/kind` in lower case.
std::string framework_of(const Value& owner);

}  // namespace kueuec::controller
