#include "verifier/stage/refusal.h"

#include "verifier/stage/cheated.h"
#include "verifier/stage/dry_run.h"

namespace kueuec::verifier {
namespace {

using Cause = Explanation::Cause;

bool is_for_want_of_quota(Cause cause) { return cause == Cause::NoFlavor || cause == Cause::TakenToFit; }

/// What a job asks of the flavors that were chosen so far, sorted by how it could get it.
struct Asks {
  std::map<Cell, Amount> all;
  std::map<Cell, Amount> nominal;
  std::optional<Cell> borrowed;
  bool is_lent = false;
};

class Finder {
 public:
  Finder(Rehearsal& rehearsal, JobId job, ResourceId resource)
      : rehearsal_(rehearsal),
        table_(rehearsal.world().table()),
        engine_(rehearsal.cluster().engine()),
        job_(job),
        queue_(rehearsal.script().jobs[job].queue),
        resource_(resource),
        demands_(demands_on(table_, queue_, rehearsal.spec(job))) {}

  std::optional<Cell> choose_flavors(std::size_t group, const Asks& so_far) {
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
      if (const std::optional<Cell> borrowed = choose_flavors(group + 1, asks)) return borrowed;
    }
    return std::nullopt;
  }

 private:
  bool add(Cell cell, Amount amount, Asks& asks) const {
    const HolderId holder = table_.queues[queue_].holder;
    const SlotId slot = table_.find_slot(holder, cell);
    const bool is_free =
        amount <= available_under(engine_, table_.holders[holder].root, slot).or_zero_if_negative();
    const bool is_nominal = amount <= available_under(engine_, holder, slot);
    asks.all[cell] = amount;
    if (is_nominal && amount.is_positive()) asks.nominal[cell] = amount;
    if (!is_nominal && amount.is_positive() && cell.resource != table_.pods) asks.borrowed = cell;
    asks.is_lent |= !is_free && cell.resource == resource_;
    return is_free || (is_nominal && cell.resource != table_.pods);
  }

  /// Asks the engine about a like job of this size, on these flavors.
  Cause explain_like_job(const std::map<Cell, Amount>& amounts) {
    const World& world = rehearsal_.world();
    const WorkloadSpec& original = rehearsal_.spec(job_);
    WorkloadSpec spec = Actor(world, make_job(world, queue_, amounts, original.priority)).spec;
    spec.queued = original.queued;
    // This identity puts it before the original.
    spec.uid = "0";
    const WorkloadId probe = engine_.submit(spec);
    // Selectors cannot keep a job from a flavor that has no labels.
    std::vector<FlavorId> flavors;
    flavors.reserve(amounts.size());
    for (const auto& [cell, amount] : amounts) flavors.push_back(cell.flavor);
    const Cause cause = engine_.explain(probe, flavors).cause;
    engine_.remove(probe);
    return cause;
  }

  Rehearsal& rehearsal_;
  const Table& table_;
  Engine& engine_;
  JobId job_;
  QueueId queue_;
  ResourceId resource_;
  std::vector<GroupDemand> demands_;
};

}  // namespace

std::optional<Refusal> find_refusal(Rehearsal& rehearsal, QueueId queue, ResourceId resource) {
  const Table& table = rehearsal.world().table();
  const std::optional<JobId> job = find_only_waiting(rehearsal, table.queues[queue].holder);
  if (!job || !rehearsal.has_settled() || !is_for_want_of_quota(rehearsal.explain(*job).cause))
    return std::nullopt;
  return Finder(rehearsal, *job, resource).choose_flavors(0, {}).transform([&](Cell borrowed) {
    return Refusal{*job, borrowed};
  });
}

}  // namespace kueuec::verifier
