#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/controller/multikueue/worker_cluster.h"
#include "runtime/controller/plan/lifecycle.h"
#include "runtime/controller/writer/retrying_writer.h"
#include "runtime/kube/watches.h"

namespace kueuec::controller {

/// The workers of a MultiKueue manager, and the objects that say which they are.
class WorkerClusters {
 public:
  WorkerClusters(kube::Watches& watches, const Settings& settings, RemoteClient::Changed changed);
  WorkerClusters(const WorkerClusters&) = delete;
  WorkerClusters& operator=(const WorkerClusters&) = delete;
  ~WorkerClusters() = default;

  /// It must last until the next call.
  void follow(const Policy& policy);
  /// Returns how long it will have nothing to do. It must not be called while the loop is being turned.
  kube::Clock::duration advance();

  /// Whether what `describe_check` says may have changed since the last call.
  bool take_change() { return std::exchange(have_checks_changed_, false); }
  std::optional<Write> describe_check(const Value& object, const AdmissionCheck& check) const;

  /// `observed` has all else about the Workload but its job's state.
  Dispatch of(const std::string& key, const ObservedState& observed) const;
  /// Has a Workload that waits for a worker, or runs on one, looked at again when one comes or goes.
  void note(const std::string& key, const ObservedState& observed);
  void send(const std::string& key, RemoteWrites remote_writes);

 private:
  WorkerCluster& add_worker(std::string_view name);
  void find_workers();
  void describe_cluster(const std::string& name);
  std::expected<std::vector<std::string>, std::string> workers_of(const AdmissionCheck& check) const;

  kube::Watches* watches_;
  const Settings* settings_;
  RemoteClient::Changed changed_;
  const Policy* policy_ = nullptr;
  bool have_objects_changed_ = true;
  bool have_checks_changed_ = false;
  kube::Cache* configs_;
  kube::Cache* clusters_;
  RetryingWriter writer_;
  kube::WorkQueue to_describe_;
  /// None is ever dropped: a job may still run on one that no object names any more.
  std::map<std::string, WorkerCluster, std::less<>> workers_;
  std::set<std::string> dispatched_;
};

}  // namespace kueuec::controller
