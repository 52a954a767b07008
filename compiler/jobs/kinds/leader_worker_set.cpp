#include "built_in_kinds.h"
#include "compiler/jobs/pod_sets.h"

namespace kueuec {
namespace {

constexpr std::string_view leader_worker_set_description = R"yaml(
apiVersion: kueuec/v1
kind: JobKind
metadata: {name: leaderworkerset.x-k8s.io/leaderworkerset}
spec:
  resource: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, plural: leaderworkersets}
  podSets:
    - {name: leader, within: spec.leaderWorkerTemplate.leaderTemplate, template: ""}
    - template: spec.leaderWorkerTemplate.workerTemplate
      count: spec.leaderWorkerTemplate.size
      rankLabel: leaderworkerset.sigs.k8s.io/worker-index
)yaml";

class LeaderWorkerSetPodSets final : public PodSetAdapter {
 public:
  /// Those of one replica. Its size includes the leader.
  std::vector<FoundPodSet> find(const KindDescription& kind, const Field& job,
                                const Value& /*companion*/) const override {
    std::vector<FoundPodSet> pod_sets = find_described_pod_sets(kind, job);
    if (pod_sets.size() < 2) return pod_sets;
    pod_sets.back().name = "worker";
    pod_sets.back().count -= pod_sets.back().count > 0 ? 1 : 0;
    return pod_sets;
  }
};

}  // namespace

BuiltInKinds leader_worker_set_kinds() {
  return {leader_worker_set_description, std::make_shared<LeaderWorkerSetPodSets>()};
}

}  // namespace kueuec
