// KubeRay upgrades a service by starting a second cluster beside the first. An elastic service asks for the
// quota of both. Any other has quota for one, so it is queued again, and its old cluster is suspended.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include "compiler/jobs/job.h"
#include "compiler/jobs/kinds/ray.h"
#include "compiler/jobs/pod_sets.h"
#include "runtime/controller/jobs/kinds.h"

namespace kueuec::controller {
namespace {

/// For so many seconds, a cluster that has been replaced may still answer its requests.
constexpr std::int64_t usual_deletion_delay = 60;

/// What KubeRay changes in place, what admission changes, and what a Workload's pod sets show anyway.
constexpr auto unrevised_fields =
    spelled_as("suspend", "replicas", "minReplicas", "maxReplicas", "scaleStrategy", "upgradeStrategy",
               "metadata", "nodeSelector", "tolerations", "schedulingGates", "resources");

/// Empty values and the order of members do not count, since each client writes those in its own way.
std::string canonical_text(const Value& value) {
  std::string text(value.is_true() ? "true" : value.text());
  for (const Value& item : value.items()) text += canonical_text(item) + ',';
  std::map<std::string_view, std::string> members;
  for (const Member& member : value.members()) {
    if (!std::ranges::contains(unrevised_fields, member.key))
      members[member.key] = canonical_text(member.value);
  }
  for (const auto& [key, member] : members) {
    if (!member.empty()) text += fmt::format("{}({})", key, member);
  }
  return text;
}

class RayService final : public JobKind {
 public:
  using JobKind::JobKind;

  std::string revision(const Value& service) const override {
    if (!description().adapter->doubles_on_upgrade(description(), service)) return "";
    return llvm::utohexstr(llvm::xxh3_64bits(canonical_text(service["spec"]["rayClusterConfig"])), true);
  }

  bool may_have_pods(const Value& cluster) const override {
    return !cluster["spec"]["suspend"].is_true() || cluster["status"]["state"].text() == "ready";
  }

  std::optional<Write> steer(const Value& service, const Value& cluster) const override {
    const auto is_named_in = [&](std::string_view status) {
      return service["status"][status]["rayClusterName"].text() == kube::name_of(cluster);
    };
    const bool is_newest =
        is_named_in(is_upgrading(service) ? "pendingServiceStatus" : "activeServiceStatus");
    const bool is_only_draining =
        service["spec"]["rayClusterDeletionDelaySeconds"].integer() <= usual_deletion_delay;
    const bool may_overlap =
        is_elastic(description(), service) && (is_named_in("activeServiceStatus") || is_only_draining);
    const bool must_stop = is_suspended(service) || (!is_newest && !may_overlap);
    // Until KubeRay has seen the service as it is, it may be about to replace this cluster.
    const bool must_run = !must_stop && is_newest &&
                          service["status"]["observedGeneration"] == service["metadata"]["generation"];
    if (cluster["spec"]["suspend"].is_true() ? !must_run : !must_stop) return std::nullopt;
    Value steered = cluster;
    steered.at("spec").at("suspend") = must_stop;
    return Write{
        Write::Verb::Update, &clusters_, std::move(steered),
        fmt::format("{} the RayCluster {}", must_stop ? "suspend" : "resume", kube::name_of(cluster))};
  }

 private:
  kube::Resource clusters_ = as_resource(description().companions.front());
};

}  // namespace

SharedKind make_ray_service(KindDescription description) {
  // An administrator's own JobKind for it knows of no RayCluster.
  if (description.companions.empty()) return std::make_shared<const JobKind>(std::move(description));
  return std::make_shared<const RayService>(std::move(description));
}

}  // namespace kueuec::controller
