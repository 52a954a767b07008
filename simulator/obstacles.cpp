#include "simulator/obstacles.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/quantity.h"
#include "compiler/base/text.h"

namespace kueuec::simulator {
namespace {

constexpr std::size_t max_named = 4;

/// One resource of one flavor, of which a queue is short.
class ShortageAnalysis {
 public:
  ShortageAnalysis(const Engine& engine, QueueId queue, const std::string& flavor, const Shortage& shortage)
      : engine_(engine), table_(engine.table()), queue_(queue), flavor_(flavor), shortage_(shortage) {}

  std::string describe_holders(std::span<const RunningWorkload> running) const {
    std::vector<std::pair<Amount, const RunningWorkload*>> holders;
    for (const RunningWorkload& workload : running) {
      const QueueId queue = table_.find_queue(workload.admission.queue);
      if (const Amount held = held_by(workload); held.is_positive() && is_set(queue) && is_in_the_way(queue))
        holders.emplace_back(held, &workload);
    }
    std::ranges::stable_sort(holders, std::greater(), [](const auto& holder) { return holder.first; });
    std::vector<std::string> names;
    names.reserve(holders.size());
    for (const auto& [held, workload] : holders) {
      names.push_back(
          fmt::format("`{}` ({} in queue `{}`, priority {}{})", workload->key, show(held),
                      workload->admission.queue, workload->priority,
                      workload->deadline ? ", until " + workload->deadline->str() + " at the latest" : ""));
    }
    return names.empty() ? ""
                         : fmt::format("the {} on `{}` is held by {}", shortage_.resource, flavor_,
                                       join_words(names, "and", max_named));
  }

  /// Empty if no neighbour has borrowed any.
  std::string describe_reclaiming() const {
    std::vector<QueueId> borrowers = table_.queues_below(table_.quota_node_of(queue_).root);
    std::erase_if(borrowers, [&](QueueId other) { return other == queue_ || !is_in_the_way(other); });
    if (borrowers.empty()) return "";
    const std::string& name = table_.name_of(queue_);
    const Decision& decision = table_.decision(queue_, PreemptionScope::Borrowers);
    if (!decision.allows_anything())
      return fmt::format("queue `{}` never evicts borrowers (`reclaimWithinCohort`)", name);
    const Amount to_borrow = borrowed_by(queue_) + shortage_.requested;
    if (to_borrow.is_positive() && table_.has_fair_sharing()) return describe_shares(borrowers);
    if (to_borrow.is_positive() && !table_.may_evict_to_borrow(queue_))
      return fmt::format(
          "with it, queue `{}` would borrow {} {}, and it may not evict from other queues while borrowing "
          "(`borrowWithinCohort`)",
          name, show(to_borrow), shortage_.resource);
    return decision.allows_everything && !to_borrow.is_positive()
               ? ""
               : fmt::format(
                     "the rules of queue `{}` let it evict only some borrowers, such as those of lower "
                     "priority",
                     name);
  }

 private:
  std::string show(Amount amount) const { return show_amount(amount, shortage_.resource); }

  Amount held_by(const RunningWorkload& workload) const {
    Amount held;
    for (const PodSetAssignment& pods : workload.admission.pod_sets) {
      const auto flavor = pods.flavors.find(shortage_.resource);
      const auto usage = pods.usage.find(shortage_.resource);
      if (flavor != pods.flavors.end() && flavor->second == flavor_ && usage != pods.usage.end())
        held += usage->second;
    }
    return held;
  }

  /// Negative while it has quota to spare.
  Amount borrowed_by(QueueId queue) const {
    const Table::Quota* quota =
        table_.find_quota(table_.queues[queue].quota_node,
                          {table_.find_flavor(flavor_), table_.find_resource(shortage_.resource)});
    return quota == nullptr ? Amount()
                            : engine_.usage(table_.name_of(queue), flavor_, shortage_.resource) -
                                  std::min(quota->nominal.value, Amount::largest_request());
  }

  /// A neighbour that is within its own quota takes nothing from the queue.
  bool is_in_the_way(QueueId other) const {
    return other == queue_ || (table_.quota_node_of(other).root == table_.quota_node_of(queue_).root &&
                               borrowed_by(other).is_positive());
  }

  std::string describe_shares(std::span<const QueueId> borrowers) const {
    const auto share_of = [&](QueueId queue) {
      return fmt::format("`{}` has share {} at weight {}", table_.name_of(queue),
                         std::ceil(engine_.weighted_share(table_.queues[queue].quota_node)),
                         table_.quota_node_of(queue).weight.str());
    };
    const std::vector<std::string> shares(std::from_range, borrowers | std::views::transform(share_of));
    return fmt::format(
        "under fair sharing it may evict only where the share is above its own, with this job counted; "
        "without it, {}, and {}",
        share_of(queue_), join_words(shares, "and", max_named));
  }

  const Engine& engine_;
  const Table& table_;
  QueueId queue_;
  const std::string& flavor_;
  const Shortage& shortage_;
};

}  // namespace

std::vector<std::string> describe_obstacles(const Engine& engine, QueueId queue, WorkloadId waiting,
                                            const Explanation& explanation,
                                            std::span<const RunningWorkload> running) {
  std::vector<std::string> clauses;
  const auto add = [&](std::string clause) {
    if (!clause.empty() && !std::ranges::contains(clauses, clause)) clauses.push_back(std::move(clause));
  };
  const auto is_hopeless = [](const Shortage& shortage) {
    return shortage.kind == Shortage::Kind::AboveCeiling;
  };
  for (const FlavorAttempt& attempt : explanation.attempts) {
    if (std::ranges::any_of(attempt.shortages, is_hopeless)) continue;
    for (const Shortage& shortage : attempt.shortages) {
      const ShortageAnalysis analysis(engine, queue, attempt.flavor, shortage);
      add(analysis.describe_holders(running));
      if (shortage.kind != Shortage::Kind::Preemptable) add(analysis.describe_reclaiming());
    }
  }
  const std::vector<WorkloadId> line = engine.line_of(queue);
  if (const auto place = std::ranges::find(line, waiting); place != line.end() && place != line.begin()) {
    add(fmt::format("it is behind {} in queue `{}`, of which the first is `{}`",
                    count_of(place - line.begin(), "waiting workload"), engine.table().name_of(queue),
                    engine.key(line.front())));
  }
  return clauses;
}

}  // namespace kueuec::simulator
