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

/// Where one flavor would put one resource.
struct SlotFit {
  SlotId slot = no_id<SlotId>;
  FlavorFit fit;
};

/// What the pod sets of a unit together ask of one resource, and what they are to get.
struct ResourceRequest {
  ResourceId resource;
  Amount amount;
  SlotFit chosen;
};
using ResourceRequests = llvm::SmallVector<ResourceRequest, 4>;

/// One flavor, for a unit's requests of one group.
struct Choice {
  FlavorId flavor;
  /// That of its worst flavor resource.
  FlavorFit fit{FlavorFit::Kind::Fit};
  /// One for each request.
  llvm::SmallVector<SlotFit, 4> slots;
};

class Assigner {
 public:
  Assigner(State& state, const Turn& turn, std::span<const std::int32_t> counts, Assignment& result)
      : state_(state),
        table_(*state.table),
        turn_(turn),
        queue_(table_.queues[turn.queue]),
        shape_(state.shape_of(turn.workload)),
        flavors_rule_(find_rule(state, turn.queue, Verb::Flavors, {turn.workload})),
        result_(result) {
    result_.counts.assign(counts.begin(), counts.end());
  }

  void run() {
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
    llvm::SmallVector<ResourceRequests, 2> groups(queue_.groups.size());
    bool is_covered = true;
    for (const std::uint32_t pod_set : unit) {
      for_each_request(pod_set, [&](ResourceId resource, Amount amount) {
        const Table::Group* group = queue_.group_of(resource);
        is_covered &= group != nullptr || amount.is_zero() || table_.ignore_undeclared;
        if (!group) return;
        ResourceRequests& wants = groups[group - queue_.groups.data()];
        auto* want = std::ranges::find(wants, resource, &ResourceRequest::resource);
        (want == wants.end() ? wants.emplace_back(resource) : *want).amount += amount;
      });
    }
    if (!is_covered) {
      if (turn_.explanation) note_uncovered(*turn_.explanation, state_, turn_, unit);
      return false;
    }
    const std::size_t first_scan = unit_index * groups.size();
    for (std::size_t group = 0; group < groups.size(); ++group) {
      if (groups[group].empty() || scan(unit, queue_.groups[group], groups[group], first_scan + group))
        continue;
      // A unit that fails starts all its scans afresh next time.
      result_.cursors.forget_from(first_scan);
      return false;
    }
    for (const ResourceRequests& wants : groups) grant(unit, wants);
    return true;
  }

  /// Notes in `wants` what they get of the best flavor. Returns false if none could ever do.
  ///
  /// Seeking victims costs far more than all the rest. So where a flavor that needs them neither ends the
  /// scan nor beats one that fits, it counts as blocked until it is known that they make a difference.
  bool scan(const Shape::Unit& unit, const Table::Group& group, ResourceRequests& wants, std::size_t cursor) {
    llvm::SmallVector<FlavorId, 4> listed;
    std::span<const FlavorId> flavors = group.flavors;
    if (flavors_rule_ != nullptr && flavors_rule_->narrows(group)) {
      std::ranges::copy_if(flavors_rule_->flavors, std::back_inserter(listed),
                           [&](FlavorId flavor) { return std::ranges::contains(group.flavors, flavor); });
      flavors = listed;
      if (turn_.explanation) note_left_out(*turn_.explanation, state_, turn_, unit, group, *flavors_rule_);
    }
    const bool defers_victims = queue_.when_preempting == ScanChoice::TryNext &&
                                queue_.preference == FlavorPreference::Borrowing &&
                                turn_.explanation == nullptr;
    llvm::SmallVector<Choice, 4> choices;
    for (std::size_t index = turn_.cursors.at(cursor); index < flavors.size(); ++index) {
      const FlavorId flavor = flavors[index];
      if (!turn_.only.empty() && !std::ranges::contains(turn_.only, flavor)) continue;
      if (turn_.explanation) note_attempt(*turn_.explanation, state_, turn_, unit, group, flavor);
      if (!std::ranges::all_of(unit, [&](std::uint32_t pod_set) { return may_use(pod_set, group, flavor); }))
        continue;
      Choice& choice = choices.emplace_back(flavor);
      judge(unit, wants, defers_victims, choice);
      if (choice.fit.stops_scan(queue_)) {
        if (index + 1 < flavors.size()) result_.cursors.set(cursor, index + 1);
        return choose(choice, wants);
      }
      if (choice.fit.kind == FlavorFit::Kind::NoFit) choices.pop_back();
    }
    if (choices.empty()) return false;
    if (defers_victims) seek_deferred_victims(unit, wants, choices);
    const Choice* best = &choices.front();
    for (const Choice& choice : std::span(choices).subspan(1)) {
      if (choice.fit.rank(queue_.preference) > best->fit.rank(queue_.preference)) best = &choice;
    }
    return choose(*best, wants);
  }

  bool choose(const Choice& choice, ResourceRequests& wants) {
    if (choice.fit.kind == FlavorFit::Kind::NoFit) return false;
    if (choice.fit.kind != FlavorFit::Kind::Fit) result_.mode = Mode::NeedsPreemption;
    for (std::size_t index = 0; index < wants.size(); ++index) wants[index].chosen = choice.slots[index];
    return true;
  }

  void seek_deferred_victims(const Shape::Unit& unit, const ResourceRequests& wants,
                             std::span<Choice> choices) {
    const auto fits = [](const Choice& choice) { return choice.fit.kind == FlavorFit::Kind::Fit; };
    if (std::ranges::any_of(choices, fits)) return;
    // With no other flavor, all that victims can change is to lower the level. Fair sharing reads that only
    // for a head that reserves quota.
    const bool is_level_read = !table_.has_fair_sharing() ||
                               !table_.decision(turn_.queue, PreemptionScope::Borrowers).allows_everything;
    const auto rank = [&](FlavorFit fit) { return fit.rank(queue_.preference); };
    // Each flavor starts as the best that it could be, and is left once it cannot beat an earlier one.
    FlavorFit to_beat;
    for (Choice& choice : choices) {
      choice.fit = {FlavorFit::Kind::EvictsBorrowers};
      for (std::size_t index = 0; index < wants.size() && rank(choice.fit) > rank(to_beat); ++index) {
        auto& [slot, fit] = choice.slots[index];
        if (fit.kind != FlavorFit::Kind::Blocked) continue;
        const bool may_change_choice = choices.size() > 1 && choice.fit.kind != FlavorFit::Kind::Blocked;
        if (may_change_choice || (fit.level > 0 && (is_level_read || choices.size() > 1)))
          fit = judge_victims({slot, *amount_for(unit, choice.flavor, wants[index], slot)}, fit);
        choice.fit = worse_of(choice.fit, fit);
      }
      if (rank(choice.fit) > rank(to_beat)) to_beat = choice.fit;
    }
  }

  FlavorFit worse_of(FlavorFit a, FlavorFit b) const {
    if (a.kind == b.kind && a.kind != FlavorFit::Kind::NoFit) return a.level < b.level ? b : a;
    return b.rank(queue_.preference) < a.rank(queue_.preference) ? b : a;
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
    const std::vector<PodSetAssignment>& held = state_.admission_of(turn_.replaced).pod_sets;
    const auto assignment = std::ranges::find(held, shape_.pod_sets[pod_set].name, &PodSetAssignment::name);
    if (assignment == held.end()) return std::nullopt;
    const std::string& resource = table_.resources[flavor_resource.resource];
    const auto flavor = assignment->flavors.find(resource);
    if (flavor == assignment->flavors.end() || flavor->second != table_.flavors[flavor_resource.flavor].name)
      return std::nullopt;
    const auto usage = assignment->usage.find(resource);
    return usage == assignment->usage.end() ? Amount() : usage->second;
  }

  /// What the workload would need of a slot with this request. Nothing if its slice has another flavor.
  std::optional<Amount> amount_for(const Shape::Unit& unit, FlavorId flavor, const ResourceRequest& want,
                                   SlotId slot) const {
    Amount amount = amount_at(result_.charges, slot) + want.amount;
    if (!is_set(turn_.replaced)) return amount;
    for (const std::uint32_t pod_set : unit) {
      const std::optional<Amount> held = already_held(pod_set, {flavor, want.resource});
      if (!held) return std::nullopt;
      amount -= *held;
    }
    return amount;
  }

  void judge(const Shape::Unit& unit, const ResourceRequests& wants, bool defers_victims, Choice& choice) {
    for (const ResourceRequest& want : wants) {
      const SlotId slot = state_.usage_cache.find(queue_.quota_node, {choice.flavor, want.resource});
      const std::optional<Amount> amount = amount_for(unit, choice.flavor, want, slot);
      FlavorFit fit = amount ? judge_quota({slot, *amount}) : FlavorFit();
      if (fit.kind == FlavorFit::Kind::Blocked && !defers_victims) fit = judge_victims({slot, *amount}, fit);
      choice.slots.push_back({slot, fit});
      choice.fit = worse_of(choice.fit, fit);
      if (!amount || (fit.kind == FlavorFit::Kind::NoFit && !turn_.explanation)) return;
    }
  }

  FlavorFit fall_short(const Charge& charge, Shortage::Kind shortage, FlavorFit fit = {}) {
    if (turn_.explanation) note_shortage(*turn_.explanation, state_, turn_, charge, shortage);
    return fit;
  }

  /// Blocked if only victims could make it fit.
  FlavorFit judge_quota(const Charge& charge) {
    UsageCache& usage_cache = state_.usage_cache;
    const Table::Slot& quota = usage_cache.quota(charge.slot);
    if (charge.amount > quota.potential_available) return fall_short(charge, Shortage::Kind::AboveCeiling);
    if (turn_.is_alone) return {FlavorFit::Kind::Fit, charge.amount > quota.total ? 1U : 0U};
    if (turn_.held.keeps_out(charge, usage_cache)) return fall_short(charge, Shortage::Kind::Held);
    const BorrowingLevel reach = usage_cache.borrowing_level(charge.slot, charge.amount);
    if (charge.amount <= usage_cache.available(charge.slot)) return {FlavorFit::Kind::Fit, reach.level};
    if (charge.amount > quota.total && !reach.is_below_root && !table_.may_evict_to_borrow(turn_.queue))
      return fall_short(charge, Shortage::Kind::MustBorrow);
    return {FlavorFit::Kind::Blocked, reach.level};
  }

  std::uint32_t level_without(const Victims& victims, const Charge& charge) {
    UsageCache& usage_cache = state_.usage_cache;
    for (const Victim& victim : victims) usage_cache.subtract(state_.holding_of(victim.workload).quota);
    const std::uint32_t level = usage_cache.borrowing_level(charge.slot, charge.amount).level;
    for (const Victim& victim : victims) usage_cache.add(state_.holding_of(victim.workload).quota);
    return level;
  }

  FlavorFit judge_victims(const Charge& charge, FlavorFit blocked) {
    UsageCache& usage_cache = state_.usage_cache;
    const Victims victims = find_victims(state_, {turn_.workload,
                                                  turn_.queue,
                                                  {&charge, 1},
                                                  {&usage_cache.quota(charge.slot).flavor_resource, 1},
                                                  {},
                                                  usage_cache.would_borrow({&charge, 1})});
    if (victims.empty()) return fall_short(charge, Shortage::Kind::NoVictims, blocked);
    const std::uint32_t level = blocked.level == 0 ? 0 : level_without(victims, charge);
    const bool evicts_own = std::ranges::contains(victims, PreemptionReason::InQueue, &Victim::reason);
    return fall_short(charge, Shortage::Kind::Preemptable,
                      {evicts_own ? FlavorFit::Kind::EvictsOwn : FlavorFit::Kind::EvictsBorrowers, level});
  }

  void grant(const Shape::Unit& unit, const ResourceRequests& wants) {
    if (wants.empty()) return;
    for (const std::uint32_t pod_set : unit) {
      for_each_request(pod_set, [&](ResourceId resource, Amount amount) {
        const auto* want = std::ranges::find(wants, resource, &ResourceRequest::resource);
        if (want == wants.end()) return;
        const auto [slot, fit] = want->chosen;
        result_.level = std::max(result_.level, fit.level);
        result_.grants.push_back({pod_set, fit.kind != FlavorFit::Kind::Fit, slot, amount});
        if (is_set(turn_.replaced))
          amount -= *already_held(pod_set, state_.usage_cache.quota(slot).flavor_resource);
        accumulate(result_.charges, slot, amount);
      });
    }
  }

  State& state_;
  const Table& table_;
  const Turn& turn_;
  const Table::Queue& queue_;
  const Shape& shape_;
  const Table::Rule* flavors_rule_;
  Assignment& result_;
};

}  // namespace

Assignment assign_flavors(State& state, const Turn& turn, std::span<const std::int32_t> counts) {
  Assignment assignment;
  Assigner(state, turn, counts, assignment).run();
  return assignment;
}

}  // namespace kueuec::engine
