#include "verifier/checks/inquiry.h"

#include <ranges>

#include "verifier/proofs/circuits.h"
#include "verifier/proofs/threats.h"
#include "verifier/search/hunt.h"
#include "verifier/stage/cheated.h"
#include "verifier/world/rules.h"

namespace kueuec::verifier {
namespace {

std::string describe_open(Threat::Kind threat) {
  using enum Threat::Kind;
  switch (threat) {
    case Lent: return "its quota might be lent to workloads that it cannot evict";
    case Held: return "its quota might be held for a workload of another queue";
    case Reserved: return "the head of another queue might go on reserving its quota";
    case Strays: return "the flavor scan might settle where it cannot reclaim";
    case ScansPast:
      return "after a lost turn, the flavor scan might resume past the flavor that has its quota";
  }
  std::unreachable();
}

/// How many of a cohort's queues are searched for a violation.
constexpr std::size_t max_suspects = 4;

/// Asks about each threat, and tries out on the engine whatever Z3 finds.
class Inquiry {
 public:
  Inquiry(Trees& trees, Rehearsal& rehearsal, QueueId queue, HolderId owner)
      : trees_(trees),
        rehearsal_(rehearsal),
        world_(rehearsal.world()),
        table_(world_.table()),
        queue_(queue),
        owner_(owner),
        root_(table_.holder_of(queue).root),
        refutes_(world_.options().refutes) {}

  Finding prove() {
    refutes_ = false;
    return run();
  }

  Finding run() {
    const Tenancy& tenancy = world_.tenancy(queue_);
    if (!tenancy.is_narrowed) inquire(nullptr);
    for (const Sample* sample : tenancy.samples) {
      // A sample of one fixed size is among the workloads that can be anything.
      const bool is_distinct = tenancy.is_narrowed || sample->has_several_pod_sets();
      if (is_distinct && sample->is_let_in && is_covered(table_, queue_, sample->spec) &&
          !finding_.is_violated)
        inquire(sample);
    }
    if (world_.places_on_given_nodes(queue_))
      leave_open("its pods must also find room on nodes, which is not modelled");
    if (refutes_ && finding_.has_subject && !finding_.is_violated && !finding_.obstacle.empty())
      finding_.is_violated = hunt_around(rehearsal_, queue_, Hunt::Jobs::Any, {.cheated = {owner_}});
    return finding_;
  }

  /// The commonest violation needs no solver: others borrow all there is, and it may not evict its equals.
  bool is_plainly_lent() {
    const Decision& reclaim = table_.decision(queue_, PreemptionScope::Borrowers);
    if (!refutes_ || world_.tenancy(queue_).is_narrowed || reclaim.allows({0, 0, -1})) return false;
    const std::vector<Cell> cells = cells_worth_telling(table_, queue_);
    const auto unit_of = [&](Cell cell) { return round_unit(table_.resources[cell.resource]); };
    const auto cell = std::ranges::find_if(cells, [&](Cell candidate) {
      const Table::Slot& slot = table_.slots[table_.find_slot(owner_, candidate)];
      return slot.kept.is_zero() && slot.total >= unit_of(candidate) && !slot.total.is_unlimited();
    });
    if (cell == cells.end()) return false;
    std::vector<QueueId> outsiders = neighbours_of(world_, queue_);
    std::erase_if(outsiders,
                  [&](QueueId other) { return is_on_path(table_, owner_, table_.queues[other].holder); });
    rehearsal_.reset();
    if (!have_borrowed(rehearsal_, queue_, *cell, unit_of(*cell), outsiders, 0)) return false;
    rehearsal_.step({make_job(world_, queue_, {{*cell, unit_of(*cell)}}, 0)});
    return find_cheated(rehearsal_, owner_).has_value();
  }

 private:
  void leave_open(std::string obstacle) {
    if (finding_.obstacle.empty()) finding_.obstacle = std::move(obstacle);
  }

  /// A claim that holds in some state holds on an empty cluster.
  bool has_claim(const Sample* sample) {
    rehearsal_.reset();
    const Engine& engine = rehearsal_.cluster().engine();
    if (sample) {
      const Actor actor(world_, copy_of(*sample));
      return actor.is_claim && !find_home(engine, queue_, owner_, actor.demands).empty();
    }
    const auto has_some = [&](SlotId slot) { return available_under(engine, owner_, slot).is_positive(); };
    // Each pod takes one of `pods`, and needs nothing else.
    return std::ranges::any_of(table_.holder_of(queue_).slots, [&](SlotId slot) {
      return has_some(slot) &&
             (!table_.queues[queue_].covers_pods || table_.slots[slot].cell.resource == table_.pods);
    });
  }

  void inquire(const Sample* sample) {
    if (!has_claim(sample)) return;
    finding_.has_subject = true;
    Situation at(world_, {queue_, owner_, sample});

    std::string obstacle = find_obstacle_at_rest(at);
    if (finding_.is_violated) return;
    if (const CycleGraph* graph = obstacle.empty() || !sample ? nullptr : trees_.graph(rehearsal_, root_);
        graph && never_rests_cheated(*graph, *sample, owner_))
      obstacle.clear();
    if (!obstacle.empty()) {
      leave_open(std::move(obstacle));
    } else if (const Unrest& unrest = trees_.unrest(rehearsal_, root_);
               !unrest.preempting.empty() &&
               (at.claimant.may_split() || at.solver.may_hold(suffers_from(unrest, at)))) {
      leave_open("it does whenever preemptions in its cohort come to an end, which is not shown");
    } else if (table_.ways_around(queue_).are_timed()) {
      finding_.delay = std::max(finding_.delay, bound_delay(sample));
    }
  }

  /// How long after the last arrival or completion it can take for a claim that is proved to be met.
  Duration bound_delay(const Sample* sample) {
    const Table::Ways& ways = table_.ways_around(queue_);
    Situation at(world_, {.queue = queue_, .owner = owner_, .sample = sample, .has_time_passed = false});
    const auto may_strike = [&](const Threat& threat) { return at.solver.may_hold(threat.condition); };
    // A loop may end only as its workloads age.
    const bool waits_for_age = has_timed_rule(table_, queue_, Verb::Flavors) ||
                               has_timed_rule(table_, queue_, Verb::Reject) ||
                               (ways.has(Verb::Protect) && !ways.ages.empty());
    if (!waits_for_age && std::ranges::none_of(threats_at_rest(at), may_strike)) return {};
    if (ways.run_times.empty()) return Duration::of_seconds(ways.ages.back());
    // Whatever starts in the meantime begins to count afresh.
    const bool may_others_start = !ways.ages.empty() || at.some_neighbour([](const Habits& other) {
      return other.evicts_own || other.evicts_others;
    }) || world_.live_queues(root_).size() > at.neighbours.size() + 1 ||
                                  (at.neighbours.size() > 1 && !keeps_room_it_makes(world_, queue_));
    return may_others_start ? unbounded_delay : Duration::of_seconds(ways.run_times.back());
  }

  std::string find_obstacle_at_rest(Situation& at) {
    std::string obstacle;
    std::vector<Threat> threats = threats_at_rest(at);
    std::vector<Term> conditions;
    conditions.reserve(threats.size());
    for (const Threat& threat : threats) conditions.push_back(threat.condition);
    if (!at.solver.may_hold(at.solver.any(conditions))) threats.clear();
    for (const Threat& threat : threats) {
      if (!at.solver.may_hold(threat.condition)) continue;
      if (obstacle.empty()) obstacle = describe_open(threat.kind);
      finding_.is_violated = refutes_ && bring_about(threat, at);
      if (finding_.is_violated || !refutes_) break;
    }
    if (!obstacle.empty()) return obstacle;
    if (at.claimant.may_split())
      return "the pod sets of a sample choose their flavors one after another, which is not modelled";
    if (at.claim.sample && at.claim.sample->has_several_pod_sets() && table_.ignore_undeclared)
      return "a pod set whose requests are all ignored ends an assignment";
    return "";
  }

  bool bring_about(const Threat& threat, Situation& at) {
    std::vector<Term> wishes = threat.wishes;
    wishes.append_range(at.wishes());
    // If a model does not replay, the next has its home elsewhere.
    constexpr int max_models = 2;
    Term condition = threat.condition;
    for (int count = 0; count < max_models && at.solver.ask(condition, wishes) == smt::Answer::Possible;
         ++count) {
      for (const bool tied_home : {true, false}) {
        const Job claimant = at.claimant.job(tied_home);
        for (std::vector<Job> last_step : rivals_for(threat, at.solver, *claimant.workload().priority)) {
          last_step.push_back(claimant);
          const auto works_among = [&](std::optional<std::int32_t> borrowers) {
            at.stage(rehearsal_, borrowers);
            rehearsal_.step(last_step);
            return find_cheated(rehearsal_, owner_).has_value();
          };
          // A rival reserves only if it may not evict the borrowers, which the model leaves open.
          constexpr std::int32_t out_of_reach = 1000;
          if (works_among(std::nullopt) || (last_step.size() > 1 && works_among(out_of_reach))) return true;
        }
      }
      condition = condition && !at.claimant.is_home_as_in_model();
    }
    return false;
  }

  /// Sets of jobs that might make the model's bookings, if they arrive just before the claimant.
  std::vector<std::vector<Job>> rivals_for(const Threat& threat, const smt::Solver& solver,
                                           std::int32_t priority) const {
    std::map<QueueId, std::map<Cell, Amount>> booked;
    for (const Overtaking::Booking& booking : threat.bookings) {
      if (solver.value(booking.amount).is_positive())
        booked[booking.queue][booking.cell] += solver.value(booking.amount);
    }
    constexpr std::size_t max_sets = 8;
    std::vector<std::vector<Job>> sets(1);
    for (const auto& [queue, amounts] : booked) {
      std::vector<Job> choices;
      if (!world_.tenancy(queue).is_narrowed) choices.push_back(make_job(world_, queue, amounts, priority));
      for (const Sample* sample : world_.tenancy(queue).is_narrowed ? std::span(world_.tenancy(queue).samples)
                                                                    : std::span<const Sample* const>())
        choices.push_back(copy_of(*sample));
      std::vector<std::vector<Job>> longer;
      for (const std::vector<Job>& set : sets) {
        for (std::size_t index = 0; index < choices.size() && longer.size() < max_sets; ++index)
          longer.emplace_back(set).push_back(choices[index]);
      }
      sets = std::move(longer);
    }
    return sets;
  }

  Trees& trees_;
  Rehearsal& rehearsal_;
  const World& world_;
  const Table& table_;
  QueueId queue_;
  HolderId owner_;
  HolderId root_;
  bool refutes_;
  Finding finding_;
};

}  // namespace

Finding inquire_into_guarantee(Trees& trees, Rehearsal& rehearsal, HolderId owner) {
  const World& world = rehearsal.world();
  const std::vector<QueueId> queues = world.live_queues_below(owner);
  const auto is_plainly_lent = [&](QueueId queue) {
    return Inquiry(trees, rehearsal, queue, owner).is_plainly_lent();
  };
  if (std::ranges::any_of(queues | std::views::take(max_suspects), is_plainly_lent))
    return {.has_subject = true, .is_violated = true};

  Finding all;
  std::size_t suspects = 0;
  for (const QueueId queue : queues) {
    // What a queue that never borrows can claim of a cohort, it can claim of its own quota.
    const HolderId own = world.table().queues[queue].holder;
    std::optional<Finding> finding;
    if (own != owner && !world.tenancy(queue).habits.borrows)
      finding = Inquiry(trees, rehearsal, queue, own).prove();
    if (!finding || !finding->obstacle.empty()) finding = Inquiry(trees, rehearsal, queue, owner).run();
    if (!finding->has_subject) continue;
    suspects += finding->obstacle.empty() ? 0 : 1;
    finding->delay = std::max(finding->delay, all.delay);
    if (finding->is_violated || all.obstacle.empty()) all = std::move(*finding);
    if (all.is_violated || suspects >= (world.options().refutes ? max_suspects : 1)) break;
  }
  return all;
}

}  // namespace kueuec::verifier
