#include "runtime/controller/api/names.h"
#include "runtime/controller/jobs/kinds.h"
#include "runtime/controller/jobs/pod_maker.h"

namespace kueuec::controller {
namespace {

std::string own_label(const Labels& pod, const std::string& name) {
  const auto found = pod.find("leaderworkerset.sigs.k8s.io/" + name);
  return found == pod.end() ? "" : found->second;
}

class LeaderWorkerSet final : public PodMaker {
 public:
  using PodMaker::PodMaker;

  bool has_workload_per_replica() const override { return true; }

  Replica replica_of(const Labels& pod) const override {
    return {own_label(pod, "name"), own_label(pod, "group-index")};
  }

  std::string_view pod_set_of(const Labels& pod, std::size_t pod_sets) const override {
    if (pod_sets == 1) return "main";
    return own_label(pod, "worker-index") == "0" ? "leader" : "worker";
  }

 protected:
  void mark(Value& pod_template, std::size_t position, const Value& labels) const override {
    copy_queue_labels(labels, pod_template);
    pod_template.at("metadata").at("annotations").at(api::serving_annotation) = "true";
    if (position > 0) number_after_leader(pod_template);
  }
};

}  // namespace

SharedKind make_leader_worker_set(KindDescription description) {
  return std::make_shared<const LeaderWorkerSet>(std::move(description));
}

}  // namespace kueuec::controller
