#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "compiler/base/json.h"
#include "runtime/controller/api/names.h"
#include "tests/controller/history.h"
#include "tests/controller/replica.h"

/// Waits for a condition, and fails with the controller's log if it does not come true.
#define AWAIT(lab, ...) (lab).await([&] { return bool(__VA_ARGS__); }, #__VA_ARGS__, CATCH_INTERNAL_LINEINFO)

namespace kueuec::testing {

namespace api = controller::api;

inline constexpr kube::Resource jobs{"batch", "v1", "jobs", "Job"};

/// A suspended Job of pods that ask for one CPU each.
struct JobShape {
  std::string name;
  int pods = 1;
  /// Its LocalQueue, or empty for no label.
  std::string queue = "main";
  /// YAML that is merged into it.
  std::string changes = "{}";
};

/// A pod that asks for one CPU.
struct PodShape {
  std::string name;
  /// With a size, it is of this group.
  std::string group;
  int size = 0;
  std::string queue = "main";
  /// YAML that is merged into it.
  std::string changes = "{}";
};

/// A Configuration's line for which the shared control plane has an installation too.
inline constexpr std::string_view with_pods = "integrations: {frameworks: [batch/job, pod]}";

/// As a JSON merge patch does.
void merge(Value& target, const Value& changes);

/// `True/Reason`, or empty.
std::string condition_of(const Value& object, std::string_view type);

/// Installs another project's definition, by the name of its file in the corpus.
void define_from_corpus(const ControlPlane& cluster, std::string_view name);
/// Installs a definition that takes any object.
void define_without_schema(const ControlPlane& cluster, const kube::Resource& resource);

/// Where the shared control plane's controllers keep a table's ConfigMap.
inline constexpr std::string_view table_config_map = "tables/kueuec-table";

/// One test's namespace on a shared control plane, with a `kueuec run` of its own.
///
/// In every text that it is given, `@` stands for the namespace's name, which keeps the test's cluster-wide
/// objects apart from the others'. The flavor `@` exists from the start.
class Lab {
 public:
  /// On the control plane that tests share, which has `definitions_under_test`.
  Lab();
  /// On one that may have no CRDs but the Workload's, so the flavor is not made.
  Lab(const ControlPlane& cluster, const Installation& installation, std::string namespace_name = "");
  Lab(const Lab&) = delete;
  Lab& operator=(const Lab&) = delete;
  ~Lab();

  const ControlPlane& cluster() const { return *cluster_; }
  /// The one whose permissions fit a launch.
  const Installation& installation_for(const Launch& launch) const;
  /// Starts the controller, and waits until it has a policy and the API server calls its webhooks.
  void start(Launch launch);
  /// With the table of this policy in the language, if one is given.
  void start(std::string_view policy = "") { start(Launch{std::string(policy)}); }
  /// The same without the wait, and without registering webhooks.
  void launch(Launch launch);
  Replica& controller() { return *controller_; }
  /// The controller's exit status.
  int stop(int signal);
  bool has_logged(std::string_view text) const;

  void create(const kube::Resource& resource, std::string_view name, std::string_view text);
  /// As the server has it now. Null if it does not exist.
  Value get(const kube::Resource& resource, std::string_view name);
  /// Why the server would not let that be created, or nothing if it would.
  std::string refusal_of_dry_run(const kube::Resource& resource, const Value& object);
  /// Why the server turns down a merge patch, or nothing if it takes it.
  std::string refusal_of_patch(const kube::Resource& resource, std::string_view name,
                               std::string_view changes);
  void patch(const kube::Resource& resource, std::string_view name, std::string_view changes);
  void patch_status(const kube::Resource& resource, std::string_view name, std::string_view changes);
  void remove(const kube::Resource& resource, std::string_view name);
  /// `cascade` is what `kubectl delete` should do with the Job's dependents.
  void remove_job(std::string_view name, std::string_view cascade) const;
  /// Whether the server would let a Workload's status be written.
  bool can_write_status(std::string_view workload);

  /// The LocalQueue `name`, for a ClusterQueue `@-name` with `cpus` of the flavor `@`, and then `changes`.
  void add_queue(std::string_view name, int cpus, std::string_view changes = "{}");
  void set_quota(std::string_view queue, std::string_view quota);
  /// Waits for its Workload, if it names a queue, so that Jobs arrive in order.
  void submit(const JobShape& shape);
  Value job_manifest(const JobShape& shape) const;
  /// Without webhooks, it is made as they would leave it.
  void submit_pod(const PodShape& shape);
  /// A Workload without a job, which takes that many CPUs from whatever has a lower priority.
  void block(std::string_view name, int cpus, std::string_view queue = "main", int priority = 1000);
  // These do what a kubelet would.
  void end_pods(std::string_view job, std::string_view phase = "Succeeded", std::size_t at_most = SIZE_MAX);
  void set_pods_ready(std::string_view job, bool are_ready);
  void set_phase(std::string_view pod, std::string_view phase);

  // What has been seen so far. An object that does not exist is null.
  const Value& job(std::string_view name) const;
  const Value& pod(std::string_view name) const;
  /// The names of the pods whose names start so, which have not ended and are not being deleted.
  std::vector<std::string> pods_named(std::string_view prefix) const;
  /// How many of those have no gate.
  std::size_t free_pods(std::string_view prefix) const;
  /// Whether any pod has a gate or a finalizer of ours.
  bool has_held_pods() const;
  const std::map<std::string, Value, std::less<>>& workloads() const { return workloads_; }
  /// The Workload of that name, or else the first of the job of that name.
  const Value& workload(std::string_view name) const;
  std::string workload_name(std::string_view job) const { return std::string(kube::name_of(workload(job))); }
  std::string condition(std::string_view name, std::string_view type) const {
    return condition_of(workload(name), type);
  }
  /// The message of its `QuotaReserved=False` condition.
  std::string why_waiting(std::string_view name) const;
  bool runs(std::string_view name, std::size_t pod_count) const;
  /// It is suspended, has no pods, and was told that it has no quota.
  bool waits(std::string_view name) const;
  std::int64_t peak_reserved_pods() const { return history_.peak_reserved_pods(); }
  /// How many versions of a Workload there have been.
  int versions_of(std::string_view name) const { return history_.versions_of(workload(name)); }
  const History& history() const { return history_; }
  /// Whether an object of the namespace, or with a name that starts with `@`, of the cluster, has had that
  /// event.
  bool has_event(std::string_view name, std::string_view reason);

  Api& api() { return api_; }
  /// It is run all through every wait.
  std::function<void()> meanwhile = [] {};
  void await(const std::function<bool()>& condition, std::string_view text, Catch::SourceLineInfo where);
  std::string expand(std::string_view text) const;

 private:
  /// Whether no webhook fails for a job, or for a policy object.
  bool are_webhooks_clear();
  void unregister_webhooks();
  /// How things stand, for a failure.
  std::string describe() const;
  Value manifest(const kube::Resource& resource, std::string_view name, std::string_view text) const;
  std::vector<std::string> live_pods(std::string_view job) const;
  kube::Cache::Listener follower_of(std::map<std::string, Value, std::less<>>& objects,
                                    void (History::*note)(kube::Change, const Value&));

  const ControlPlane* cluster_;
  const Installation* installation_;
  const Installation* installation_for_tables_ = installation_;
  const Installation* installation_for_pods_ = installation_;
  std::string namespace_;
  Api api_;
  History history_;
  /// By name.
  std::map<std::string, Value, std::less<>> jobs_;
  std::map<std::string, Value, std::less<>> pods_;
  std::map<std::string, Value, std::less<>> workloads_;
  std::list<kube::Cache> caches_;
  std::optional<Replica> controller_;
  bool has_registered_webhooks_ = false;
};

}  // namespace kueuec::testing
