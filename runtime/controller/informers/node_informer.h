#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/table/table.h"
#include "runtime/controller/plan/observed_state.h"
#include "runtime/engine/engine.h"
#include "runtime/kube/watches.h"

namespace kueuec::controller {

/// Watches Nodes, and adds up the room that pods which we did not place take on them.
class NodeInformer {
 public:
  /// `health_changed` is called when a host comes, goes, or changes its readiness or its taints.
  NodeInformer(kube::Watches& watches, const kube::Cache& pods, std::function<void()> health_changed);
  NodeInformer(const NodeInformer&) = delete;
  NodeInformer& operator=(const NodeInformer&) = delete;
  ~NodeInformer() = default;

  void note_pod(kube::Change change, const Value& pod);
  /// Tells the engine what has changed since the last call.
  void sync(Engine& engine);

  /// The hosts of an admitted Workload that are gone, or are unfit for its pods and run none of them.
  std::vector<std::string> failed_hosts(const ObservedState& observed, const Table& table) const;

 private:
  struct Host {
    std::string node;
    bool is_ready = false;
    std::vector<Taint> taints;

    bool operator==(const Host&) const = default;
  };
  struct OtherPod {
    std::string node;
    Amounts requests;
  };

  void on_node(kube::Change change, const Value& node);
  void count(const OtherPod& pod, std::int64_t sign);

  std::function<void()> health_changed_;
  kube::Cache* cache_;
  /// By their hostname label.
  std::map<std::string, Host, std::less<>> hosts_;
  std::map<std::string, OtherPod> other_pods_;
  /// By node.
  std::map<std::string, Amounts> taken_;

  /// Nothing for one that takes no new pods.
  std::map<std::string, std::optional<NodeSpec>> changed_nodes_;
  std::set<std::string> changed_rooms_;
};

}  // namespace kueuec::controller
