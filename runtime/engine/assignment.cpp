#include "runtime/engine/assignment.h"

#include <algorithm>

#include "compiler/table/eligibility.h"
#include "runtime/engine/reasons.h"
#include "runtime/engine/rules.h"

namespace kueuec::engine {
namespace {

/// What it would take to use one flavor resource, or one flavor.
struct FlavorFit {
  /// From worst to best.
  enum class Kind : std::uint8_t { NoFit, Blocked, EvictsOwn, EvictsBorrowers, Fit };

  Kind kind = Kind::NoFit;
  std::uint32_t level = 0;

  bool evicts() const { return kind == Kind::EvictsOwn || kind == Kind::EvictsBorrowers; }

  /// Higher is better.
  auto rank(FlavorPreference preference) const {
    const std::int64_t nearness = kind == Kind::NoFit ? 0 : -std::int64_t{level};
    const std::int64_t ease = std::to_underlying(kind);
    const Kind tier = std::min(kind, Kind::EvictsOwn);
    return preference == FlavorPreference::Borrowing ? std::tuple(tier, ease, nearness)
                                                     : std::tuple(tier, nearness, ease);
  }

  bool stops_scan(const Table::Queue& queue) const {
    return kind > Kind::Blocked && (!evicts() || queue.when_preempting == ScanChoice::Stop) &&
           (level == 0 || queue.when_borrowing == ScanChoice::Stop);
  }
};

/// What the pod sets of a unit together ask of one resource.
struct ResourceRequest {
  ResourceId resource;
  Amount amount;
  SlotId slot = no_id<SlotId>;
  FlavorFit fit;
};
using ResourceRequests = llvm::SmallVector<ResourceRequest, 4>;

struct Choice {
  FlavorFit fit;
  ResourceRequests wants;
};

class Assigner {
 public:
  Assigner(State& state, const Turn& turn, std::span<const std::int32_t> counts)
      : state_(state),
        table_(*state.table),
        turn_(turn),
        queue_(table_.queues[turn.queue]),
        shape_(state.shape_of(turn.workload)),
        flavors_rule_(find_rule(state, turn.queue, Verb::Flavors, {turn.workload})) {
    result_.counts.assign(counts.begin(), counts.end());
  }

  Assignment run() && {
    for (std::size_t index = 0; index < shape_.units.size(); ++index) {
      const std::size_t granted = result_.grants.size();
      if (!assign_unit(index)) {
        result_.mode = Mode::NoFit;
        break;
      }
      // Kueue stops, without failing, at a pod set whose every request is ignored.
      if (result_.grants.size() == granted && !shape_.pods[shape_.units[index].front()].requests.empty()) {
        result_.is_incomplete = index + 1 < shape_.units.size();
        break;
      }
    }
    return std::move(result_);
  }

 private:
  /// Calls `visit(resource, total)` for each resource that a pod set is charged.
  void for_each_request(std::uint32_t pod_set, auto visit) const {
    const std::int32_t count = result_.counts[pod_set];
    for (const Shape::Request& request : shape_.pods[pod_set].requests) {
      if (!queue_.covers_pods || request.resource != table_.pods)
        visit(request.resource, request.per_pod.times(count));
    }
    if (queue_.covers_pods) visit(table_.pods, Amount(count));
  }

  bool assign_unit(std::size_t unit_index) {
    const Shape::Unit& unit = shape_.units[unit_index];
    llvm::SmallVector<Choice, 1> choices(queue_.groups.size());
    bool is_covered = true;
    for (const std::uint32_t pod_set : unit) {
      for_each_request(pod_set, [&](ResourceId resource, Amount amount) {
        const Table::Group* group = queue_.group_of(resource);
        is_covered &= group != nullptr || amount.is_zero() || table_.ignore_undeclared;
        if (!group) return;
        ResourceRequests& wants = choices[group - queue_.groups.data()].wants;
        auto* want = std::ranges::find(wants, resource, &ResourceRequest::resource);
        (want == wants.end() ? wants.emplace_back(resource) : *want).amount += amount;
      });
    }
    if (!is_covered) {
      if (turn_.explanation) note_uncovered(*turn_.explanation, state_, turn_, unit);
      return false;
    }
    // A unit that fails starts all its scans afresh next time.
    Cursors cursors = result_.cursors;
    for (std::size_t group = 0; group < choices.size(); ++group) {
      if (choices[group].wants.empty()) continue;
      choices[group] = scan(unit, queue_.groups[group], choices[group].wants,
                            unit_index * choices.size() + group, cursors);
      if (choices[group].fit.kind == FlavorFit::Kind::NoFit) return false;
    }
    result_.cursors = std::move(cursors);
    for (const Choice& choice : choices) grant(unit, choice);
    return true;
  }

  Choice scan(const Shape::Unit& unit, const Table::Group& group, const ResourceRequests& wants,
              std::size_t cursor, Cursors& cursors) {
    llvm::SmallVector<FlavorId, 4> listed;
    std::span<const FlavorId> flavors = group.flavors;
    if (flavors_rule_ != nullptr && flavors_rule_->narrows(group)) {
      std::ranges::copy_if(flavors_rule_->flavors, std::back_inserter(listed),
                           [&](FlavorId flavor) { return std::ranges::contains(group.flavors, flavor); });
      flavors = listed;
      if (turn_.explanation) note_left_out(*turn_.explanation, state_, turn_, unit, group, *flavors_rule_);
    }
    Choice best;
    for (std::size_t index = turn_.cursors.at(cursor); index < flavors.size(); ++index) {
      const FlavorId flavor = flavors[index];
      if (!turn_.only.empty() && !std::ranges::contains(turn_.only, flavor)) continue;
      if (turn_.explanation) note_attempt(*turn_.explanation, state_, turn_, unit, group, flavor);
      if (!std::ranges::all_of(unit, [&](std::uint32_t pod_set) { return may_use(pod_set, group, flavor); }))
        continue;
      Choice choice = judge(unit, flavor, wants);
      if (choice.fit.stops_scan(queue_)) {
        if (index + 1 < flavors.size()) cursors.set(cursor, index + 1);
        return choice;
      }
      if (choice.fit.rank(queue_.preference) > best.fit.rank(queue_.preference)) best = std::move(choice);
    }
    return best;
  }

  bool may_use(std::uint32_t pod_set, const Table::Group& group, FlavorId flavor) const {
    const auto is_this_flavor = [&](const Grant& earlier) {
      return earlier.pod_set == pod_set &&
             state_.usage_cache.quota(earlier.slot).flavor_resource.flavor == flavor;
    };
    return (turn_.pinned == nullptr || std::ranges::any_of(turn_.pinned->grants, is_this_flavor)) &&
           find_topology_mismatch(table_, {queue_, group, flavor}, shape_.pod_sets[pod_set]).empty() &&
           shape_.suits(pod_set, flavor, table_);
  }

  /// What the slice that is being replaced holds of a flavor resource for one pod set. Nothing if it has
  /// another flavor.
  std::optional<Amount> already_held(std::uint32_t pod_set, FlavorResource flavor_resource) const {
    if (!is_set(turn_.replaced)) return Amount();
    const std::vector<PodSetAssignment>& held =
        state_.records[turn_.replaced].reservation->admission.pod_sets;
    const auto assignment = std::ranges::find(held, shape_.pod_sets[pod_set].name, &PodSetAssignment::name);
    if (assignment == held.end()) return std::nullopt;
    const std::string& resource = table_.resources[flavor_resource.resource];
    const auto flavor = assignment->flavors.find(resource);
    if (flavor == assignment->flavors.end() || flavor->second != table_.flavors[flavor_resource.flavor].name)
      return std::nullopt;
    const auto usage = assignment->usage.find(resource);
    return usage == assignment->usage.end() ? Amount() : usage->second;
  }

  /// A flavor is as good as its worst flavor resource.
  Choice judge(const Shape::Unit& unit, FlavorId flavor, const ResourceRequests& wants) {
    Choice choice{{FlavorFit::Kind::Fit}, wants};
    for (ResourceRequest& want : choice.wants) {
      want.slot = table_.find_slot(queue_.quota_node, {flavor, want.resource});
      Amount amount = amount_at(result_.charges, want.slot) + want.amount;
      for (const std::uint32_t pod_set : unit) {
        const std::optional<Amount> held = already_held(pod_set, {flavor, want.resource});
        if (!held) return {};
        amount -= *held;
      }
      want.fit = judge({want.slot, amount});
      if (want.fit.rank(queue_.preference) < choice.fit.rank(queue_.preference)) choice.fit = want.fit;
      if (choice.fit.kind == FlavorFit::Kind::NoFit && !turn_.explanation) break;
    }
    return choice;
  }

  FlavorFit judge(const Charge& charge) {
    const auto fall_short = [&](Shortage::Kind shortage, FlavorFit fit) {
      if (turn_.explanation) note_shortage(*turn_.explanation, state_, turn_, charge, shortage);
      return fit;
    };
    UsageCache& usage_cache = state_.usage_cache;
    const Table::Slot& quota = usage_cache.quota(charge.slot);
    if (charge.amount > quota.potential_available) return fall_short(Shortage::Kind::AboveCeiling, {});
    if (turn_.is_alone) return {FlavorFit::Kind::Fit, charge.amount > quota.total ? 1U : 0U};
    if (usage_cache.eats_into(turn_.held, {&charge, 1})) return fall_short(Shortage::Kind::Held, {});
    const BorrowingLevel reach = usage_cache.borrowing_level(charge.slot, charge.amount);
    if (charge.amount <= usage_cache.available(charge.slot)) return {FlavorFit::Kind::Fit, reach.level};
    if (charge.amount > quota.total && !reach.is_below_root && !table_.may_evict_to_borrow(turn_.queue))
      return fall_short(Shortage::Kind::MustBorrow, {});

    const Victims victims = find_victims(state_, {turn_.workload,
                                                  turn_.queue,
                                                  {&charge, 1},
                                                  {&quota.flavor_resource, 1},
                                                  {},
                                                  usage_cache.would_borrow({&charge, 1})});
    if (victims.empty())
      return fall_short(Shortage::Kind::NoVictims, {FlavorFit::Kind::Blocked, reach.level});
    for (const Victim& victim : victims) usage_cache.subtract(state_.holding_of(victim.workload).quota);
    const std::uint32_t level = usage_cache.borrowing_level(charge.slot, charge.amount).level;
    for (const Victim& victim : victims) usage_cache.add(state_.holding_of(victim.workload).quota);
    const bool evicts_own = std::ranges::contains(victims, PreemptionReason::InQueue, &Victim::reason);
    return fall_short(Shortage::Kind::Preemptable,
                      {evicts_own ? FlavorFit::Kind::EvictsOwn : FlavorFit::Kind::EvictsBorrowers, level});
  }

  void grant(const Shape::Unit& unit, const Choice& choice) {
    if (choice.wants.empty()) return;
    if (choice.fit.kind != FlavorFit::Kind::Fit) result_.mode = Mode::NeedsPreemption;
    for (const std::uint32_t pod_set : unit) {
      for_each_request(pod_set, [&](ResourceId resource, Amount amount) {
        const auto* want = std::ranges::find(choice.wants, resource, &ResourceRequest::resource);
        if (want == choice.wants.end()) return;
        result_.level = std::max(result_.level, want->fit.level);
        result_.grants.push_back({pod_set, want->fit.kind != FlavorFit::Kind::Fit, want->slot, amount});
        accumulate(result_.charges, want->slot,
                   amount - *already_held(pod_set, state_.usage_cache.quota(want->slot).flavor_resource));
      });
    }
  }

  State& state_;
  const Table& table_;
  const Turn& turn_;
  const Table::Queue& queue_;
  const Shape& shape_;
  const Table::Rule* flavors_rule_;
  Assignment result_;
};

}  // namespace

Assignment assign_flavors(State& state, const Turn& turn, std::span<const std::int32_t> counts) {
  return Assigner(state, turn, counts).run();
}

}  // namespace kueuec::engine
