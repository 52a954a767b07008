#include "verifier/simulation/refusal.h"

#include "verifier/simulation/denial.h"
#include "verifier/simulation/dry_run.h"

namespace kueuec::verifier {
namespace {

using Cause = Explanation::Cause;

bool is_for_want_of_quota(Cause cause) { return cause == Cause::NoFlavor || cause == Cause::TakenToFit; }

/// What a job asks of the flavors that were chosen so far, sorted by how it could get it.
struct Asks {
  std::map<FlavorResource, Amount> all;
  std::map<FlavorResource, Amount> nominal;
  std::optional<FlavorResource> borrowed;
  bool is_lent = false;
};

class Finder {
 public:
  Finder(Simulator& simulator, JobId job, ResourceId resource)
      : simulator_(simulator),
        table_(simulator.context().table()),
        engine_(simulator.cluster().engine()),
        job_(job),
        queue_(simulator.script().jobs[job].queue),
        resource_(resource),
        demands_(demands_on(table_, queue_, simulator.spec(job))) {}

  std::optional<FlavorResource> choose_flavors(std::size_t group, const Asks& so_far) {
    if (group == demands_.size()) {
      const bool is_refused = so_far.is_lent && so_far.borrowed &&
                              explain_like_job(so_far.nominal) == Cause::WaitsForVictims &&
                              is_for_want_of_quota(explain_like_job(so_far.all));
      return is_refused ? so_far.borrowed : std::nullopt;
    }
    const GroupDemand& demand = demands_[group];
    if (demand.pod_sets == 0) return choose_flavors(group + 1, so_far);
    for (std::size_t position = 0; position < demand.usable_by.size(); ++position) {
      Asks asks = so_far;
      const auto can_get = [&](const auto& request) {
        return add({table_.queues[queue_].groups[group].flavors[position], request.first}, request.second,
                   asks);
      };
      if (!demand.all_can_use(position) || !std::ranges::all_of(demand.amounts, can_get)) continue;
      if (const std::optional<FlavorResource> borrowed = choose_flavors(group + 1, asks)) return borrowed;
    }
    return std::nullopt;
  }

 private:
  bool add(FlavorResource flavor_resource, Amount amount, Asks& asks) const {
    const QuotaNodeId quota_node = table_.queues[queue_].quota_node;
    const SlotId slot = table_.find_slot(quota_node, flavor_resource);
    const bool is_free =
        amount <= available_under(engine_, table_.quota_nodes[quota_node].root, slot).or_zero_if_negative();
    const bool is_nominal = amount <= available_under(engine_, quota_node, slot);
    asks.all[flavor_resource] = amount;
    if (is_nominal && amount.is_positive()) asks.nominal[flavor_resource] = amount;
    if (!is_nominal && amount.is_positive() && flavor_resource.resource != table_.pods)
      asks.borrowed = flavor_resource;
    asks.is_lent |= !is_free && flavor_resource.resource == resource_;
    return is_free || (is_nominal && flavor_resource.resource != table_.pods);
  }

  /// Asks the engine about a like job of this size, on these flavors.
  Cause explain_like_job(const std::map<FlavorResource, Amount>& amounts) {
    const VerificationContext& context = simulator_.context();
    const WorkloadSpec& original = simulator_.spec(job_);
    WorkloadSpec spec = PreparedJob(context, make_job(context, queue_, amounts, original.priority)).spec;
    spec.queued = original.queued;
    // This identity puts it before the original.
    spec.uid = "0";
    const WorkloadId probe = engine_.submit(spec);
    // Selectors cannot keep a job from a flavor that has no labels.
    std::vector<FlavorId> flavors;
    flavors.reserve(amounts.size());
    for (const auto& [flavor_resource, amount] : amounts) flavors.push_back(flavor_resource.flavor);
    const Cause cause = engine_.explain(probe, flavors).cause;
    engine_.remove(probe);
    return cause;
  }

  Simulator& simulator_;
  const Table& table_;
  Engine& engine_;
  JobId job_;
  QueueId queue_;
  ResourceId resource_;
  std::vector<GroupDemand> demands_;
};

}  // namespace

std::optional<Refusal> find_refusal(Simulator& simulator, QueueId queue, ResourceId resource) {
  const Table& table = simulator.context().table();
  const std::optional<JobId> job = find_only_waiting(simulator, table.queues[queue].quota_node);
  if (!job || !simulator.has_settled() || !is_for_want_of_quota(simulator.explain(*job).cause))
    return std::nullopt;
  return Finder(simulator, *job, resource).choose_flavors(0, {}).transform([&](FlavorResource borrowed) {
    return Refusal{*job, borrowed};
  });
}

}  // namespace kueuec::verifier
