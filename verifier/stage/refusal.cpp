#include "verifier/stage/refusal.h"

#include "verifier/stage/cheated.h"
#include "verifier/stage/dry_run.h"

namespace kueuec::verifier {
namespace {

using Cause = Explanation::Cause;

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
      const bool is_refused = so_far.is_lent && so_far.borrowed && finds_victims(so_far.nominal) &&
                              explain_like_job(so_far.all).cause == Cause::NoFlavor;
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

  /// On these very flavors: selectors cannot keep a job from a flavor that has no labels.
  bool finds_victims(const std::map<Cell, Amount>& amounts) {
    const Explanation explanation = explain_like_job(amounts);
    const auto is_preemptable = [](const Shortage& shortage) {
      return shortage.kind == Shortage::Kind::Preemptable;
    };
    return explanation.cause == Cause::WaitsForVictims &&
           std::ranges::all_of(amounts, [&](const auto& request) {
             const auto attempt = std::ranges::find(
                 explanation.attempts, table_.flavors[request.first.flavor].name, &FlavorAttempt::flavor);
             return attempt != explanation.attempts.end() &&
                    std::ranges::all_of(attempt->shortages, is_preemptable);
           });
  }

  /// Asks the engine about a like job of this size, on these flavors.
  Explanation explain_like_job(const std::map<Cell, Amount>& amounts) {
    const World& world = rehearsal_.world();
    const WorkloadSpec& original = rehearsal_.spec(job_);
    WorkloadSpec spec = Actor(world, make_job(world, queue_, amounts, original.priority)).spec;
    spec.queued = original.queued;
    // This identity puts it before the original.
    spec.uid = "0";
    const WorkloadId probe = engine_.submit(spec);
    Explanation explanation = engine_.explain(probe);
    engine_.remove(probe);
    return explanation;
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
  if (!job || !rehearsal.has_settled() || rehearsal.explain(*job).cause != Cause::NoFlavor)
    return std::nullopt;
  return Finder(rehearsal, *job, resource).choose_flavors(0, {}).transform([&](Cell borrowed) {
    return Refusal{*job, borrowed};
  });
}

}  // namespace kueuec::verifier
