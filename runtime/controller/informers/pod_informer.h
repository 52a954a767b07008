#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/controller/plan/pod.h"
#include "runtime/kube/watches.h"

namespace kueuec::controller {

/// Watches pods, and keeps those that belong to one Workload together, under their *home*. That is the key of
/// the Workload, or of an elastic job's first slice, or else a `replica_home`.
class PodInformer {
 public:
  struct Listener {
    /// Of every pod.
    std::function<void(kube::Change, const Value& pod)> changed;
    /// One of a home's pods has come, changed or gone.
    std::function<void(const std::string& home, const Pod& pod)> member_changed;
  };

  PodInformer(kube::Watches& watches, const Settings& settings, Listener listener)
      : watches_(&watches), settings_(&settings), listener_(std::move(listener)) {}
  PodInformer(const PodInformer&) = delete;
  PodInformer& operator=(const PodInformer&) = delete;
  ~PodInformer() = default;

  /// A cluster has many pods, so they are not watched before something needs them.
  kube::Cache& start();
  /// Null until then.
  kube::Cache* cache() const { return cache_; }

  /// From the oldest.
  std::vector<SharedPod> at(const std::string& home) const;

 private:
  void on_pod(kube::Change change, const Value& object);

  kube::Watches* watches_;
  const Settings* settings_;
  Listener listener_;
  kube::Cache* cache_ = nullptr;
  /// By home, and then by key.
  std::map<std::string, std::map<std::string, SharedPod>> pods_;
  std::map<std::string, std::string> homes_;
};

/// For the pods of one replica of a LeaderWorkerSet, which do not say what their Workload is called.
std::string replica_home(std::string_view namespace_name, std::string_view set_name, std::string_view index);

}  // namespace kueuec::controller
