#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "compiler/base/json.h"
#include "runtime/controller/api.h"
#include "runtime/kube/cache.h"
#include "tests/kube/control_plane.h"
#include "tests/support/process.h"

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

/// One test's namespace on a shared control plane, with a `kueuec run` of its own.
///
/// In every text that it is given, `@` stands for the namespace's name, which keeps the test's cluster-wide
/// objects apart from the others'. The flavor `@` exists from the start.
class Lab {
 public:
  /// On the control plane that tests share. It has our definitions, or with `$KUEUEC_TEST_KUEUE_CRDS`,
  /// Kueue's.
  Lab();
  /// On one that may have no definitions but the Workload's, so the flavor is not made.
  explicit Lab(const ControlPlane& cluster);
  Lab(const Lab&) = delete;
  Lab& operator=(const Lab&) = delete;
  ~Lab() = default;

  /// Starts the controller, with the table of this policy in the language if one is given.
  void start(std::string_view policy = "");
  /// The controller's exit status.
  int stop(int signal);
  bool has_logged(std::string_view text) const;

  void create(const kube::Resource& resource, std::string_view name, std::string_view text);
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
  /// Does what a kubelet would: ends each of the Job's pods in this phase.
  void end_pods(std::string_view job, std::string_view phase = "Succeeded");

  // What has been seen so far. An object that does not exist is null.
  const Value& job(std::string_view name) const;
  /// The Workload of that name, or of the Job of that name.
  const Value& workload(std::string_view name) const;
  std::string workload_name(std::string_view job) const { return std::string(kube::name_of(workload(job))); }
  /// `True/Reason`, or empty.
  std::string condition(std::string_view name, std::string_view type) const;
  /// The message of its `QuotaReserved=False` condition.
  std::string why_waiting(std::string_view name) const;
  bool runs(std::string_view name, std::size_t pod_count) const;
  /// It is suspended, has no pods, and was told that it has no quota.
  bool waits(std::string_view name) const;
  /// The most pods that unfinished Workloads have had quota for at any one time.
  std::int64_t peak_reserved_pods() const { return peak_reserved_pods_; }
  /// How many versions of a Workload there have been.
  int versions_of(std::string_view name) const { return versions_.at(workload_name(name)); }

  void await(const std::function<bool()>& condition, std::string_view text, Catch::SourceLineInfo where);
  std::string expand(std::string_view text) const;

 private:
  Value manifest(const kube::Resource& resource, std::string_view name, std::string_view text) const;
  std::vector<const Value*> live_pods(std::string_view job) const;
  void on_workload(const Value& changed);

  const ControlPlane* cluster_;
  std::string namespace_;
  Scratch scratch_;
  Api api_;
  kube::Cache jobs_;
  kube::Cache pods_;
  kube::Cache workloads_;
  std::int64_t peak_reserved_pods_ = 0;
  std::map<std::string, int> versions_;
  std::optional<Process> controller_;
};

}  // namespace kueuec::testing
