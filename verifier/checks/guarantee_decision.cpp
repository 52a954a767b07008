#include "verifier/checks/guarantee_decision.h"

#include <ranges>

#include "verifier/context/rules.h"
#include "verifier/proofs/circuits.h"
#include "verifier/proofs/verification_conditions.h"
#include "verifier/search/fuzzer.h"
#include "verifier/simulation/denial.h"

namespace kueuec::verifier {
namespace {

std::string describe_open(VerificationCondition::Kind vc) {
  using enum VerificationCondition::Kind;
  switch (vc) {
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

/// Asks about each verification condition, and tries out on the engine whatever Z3 finds.
class GuaranteeCheck {
 public:
  GuaranteeCheck(Trees& trees, Simulator& simulator, QueueId queue, QuotaNodeId owner)
      : trees_(trees),
        simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        queue_(queue),
        owner_(owner),
        root_(table_.quota_node_of(queue).root),
        refutes_(context_.options().refutes) {}

  Finding prove() {
    refutes_ = false;
    return run();
  }

  Finding run() {
    const QueueTraffic& traffic = context_.traffic(queue_);
    if (!traffic.is_narrowed) decide(nullptr);
    for (const Sample* sample : traffic.samples) {
      // A sample of one fixed size is among the workloads that can be anything.
      const bool is_distinct = traffic.is_narrowed || sample->has_several_pod_sets();
      if (is_distinct && sample->is_let_in && is_covered(table_, queue_, sample->spec) &&
          !finding_.is_violated)
        decide(sample);
    }
    if (context_.places_on_given_nodes(queue_))
      leave_open("its pods must also find room on nodes, which is not modelled");
    if (refutes_ && finding_.has_subject && !finding_.is_violated && !finding_.obstacle.empty())
      finding_.is_violated = fuzz_around(simulator_, queue_, Fuzzer::Jobs::Any, {.guarantees = {owner_}});
    return finding_;
  }

  /// The commonest violation needs no solver: others borrow all there is, and it may not evict its equals.
  bool is_plainly_lent() {
    const Decision& reclaim = table_.decision(queue_, PreemptionScope::Borrowers);
    if (!refutes_ || context_.traffic(queue_).is_narrowed || reclaim.allows({0, 0, -1})) return false;
    const std::vector<FlavorResource> flavor_resources = flavor_resources_worth_telling(table_, queue_);
    const auto unit_of = [&](FlavorResource flavor_resource) {
      return round_unit(table_.resources[flavor_resource.resource]);
    };
    const auto flavor_resource = std::ranges::find_if(flavor_resources, [&](FlavorResource candidate) {
      const Table::Slot& slot = table_.slots[table_.find_slot(owner_, candidate)];
      return slot.local_quota.is_zero() && slot.total >= unit_of(candidate) && !slot.total.is_unlimited();
    });
    if (flavor_resource == flavor_resources.end()) return false;
    std::vector<QueueId> outsiders = neighbours_of(context_, queue_);
    std::erase_if(outsiders,
                  [&](QueueId other) { return is_on_path(table_, owner_, table_.queues[other].quota_node); });
    simulator_.reset();
    if (!have_borrowed(simulator_, queue_, *flavor_resource, unit_of(*flavor_resource), outsiders, 0))
      return false;
    simulator_.step({make_job(context_, queue_, {{*flavor_resource, unit_of(*flavor_resource)}}, 0)});
    return find_denied_job(simulator_, owner_).has_value();
  }

 private:
  void leave_open(std::string obstacle) {
    if (finding_.obstacle.empty()) finding_.obstacle = std::move(obstacle);
  }

  /// A claim that holds in some state holds on an empty cluster.
  bool has_claim(const Sample* sample) {
    simulator_.reset();
    const Engine& engine = simulator_.cluster().engine();
    if (sample) {
      const PreparedJob prepared(context_, copy_of(*sample));
      return prepared.is_claim && !find_home(engine, queue_, owner_, prepared.demands).empty();
    }
    const auto has_some = [&](SlotId slot) { return available_under(engine, owner_, slot).is_positive(); };
    // Each pod takes one of `pods`, and needs nothing else.
    return std::ranges::any_of(table_.quota_node_of(queue_).slots, [&](SlotId slot) {
      return has_some(slot) && (!table_.queues[queue_].covers_pods ||
                                table_.slots[slot].flavor_resource.resource == table_.pods);
    });
  }

  void decide(const Sample* sample) {
    if (!has_claim(sample)) return;
    finding_.has_subject = true;
    SymbolicState at(context_, {queue_, owner_, sample});

    std::string obstacle = find_obstacle_at_rest(at);
    if (finding_.is_violated) return;
    if (const CycleGraph* graph = obstacle.empty() || !sample ? nullptr : trees_.graph(simulator_, root_);
        graph && never_rests_denied(*graph, *sample, owner_))
      obstacle.clear();
    if (!obstacle.empty()) {
      leave_open(std::move(obstacle));
    } else if (const LoopSuspects& suspects = trees_.suspects(simulator_, root_);
               !suspects.preempting.empty() &&
               (at.pending.may_split() || at.solver.may_hold(suffers_from(suspects, at)))) {
      leave_open("it does whenever preemptions in its cohort come to an end, which is not shown");
    } else if (table_.rules_around(queue_).are_timed()) {
      finding_.delay = std::max(finding_.delay, bound_delay(sample));
    }
  }

  /// How long after the last arrival or completion it can take for a claim that is proved to be met.
  Duration bound_delay(const Sample* sample) {
    const Table::RuleSummary& rule_summary = table_.rules_around(queue_);
    SymbolicState at(context_,
                     {.queue = queue_, .owner = owner_, .sample = sample, .has_time_passed = false});
    const auto may_strike = [&](const VerificationCondition& vc) { return at.solver.may_hold(vc.condition); };
    // A loop may end only as its workloads age.
    const bool waits_for_age = has_timed_rule(table_, queue_, Verb::Flavors) ||
                               has_timed_rule(table_, queue_, Verb::Reject) ||
                               (rule_summary.has(Verb::Protect) && !rule_summary.ages.empty());
    if (!waits_for_age && std::ranges::none_of(conditions_at_rest(at), may_strike)) return {};
    if (rule_summary.run_times.empty()) return Duration::of_seconds(rule_summary.ages.back());
    // Whatever starts in the meantime begins to count afresh.
    const bool may_others_start = !rule_summary.ages.empty() ||
                                  at.some_neighbour([](const QueueSummary& other) {
                                    return other.evicts_own || other.evicts_others;
                                  }) ||
                                  context_.live_queues(root_).size() > at.neighbours.size() + 1 ||
                                  (at.neighbours.size() > 1 && !keeps_room_it_makes(context_, queue_));
    return may_others_start ? unbounded_delay : Duration::of_seconds(rule_summary.run_times.back());
  }

  std::string find_obstacle_at_rest(SymbolicState& at) {
    std::string obstacle;
    std::vector<VerificationCondition> verification_conditions = conditions_at_rest(at);
    std::vector<Term> conditions;
    conditions.reserve(verification_conditions.size());
    for (const VerificationCondition& vc : verification_conditions) conditions.push_back(vc.condition);
    if (!at.solver.may_hold(at.solver.any(conditions))) verification_conditions.clear();
    for (const VerificationCondition& vc : verification_conditions) {
      if (!at.solver.may_hold(vc.condition)) continue;
      if (obstacle.empty()) obstacle = describe_open(vc.kind);
      finding_.is_violated = refutes_ && bring_about(vc, at);
      if (finding_.is_violated || !refutes_) break;
    }
    if (!obstacle.empty()) return obstacle;
    if (at.pending.may_split())
      return "the pod sets of a sample choose their flavors one after another, which is not modelled";
    if (at.claim.sample && at.claim.sample->has_several_pod_sets() && table_.ignore_undeclared)
      return "a pod set whose requests are all ignored ends an assignment";
    return "";
  }

  bool bring_about(const VerificationCondition& vc, SymbolicState& at) {
    std::vector<Term> wishes = vc.wishes;
    wishes.append_range(at.wishes());
    // If a model does not replay, the next has its home elsewhere.
    constexpr int max_models = 2;
    Term condition = vc.condition;
    for (int count = 0; count < max_models && at.solver.ask(condition, wishes) == smt::Answer::Possible;
         ++count) {
      for (const bool tied_home : {true, false}) {
        const Job pending = at.pending.job(tied_home);
        for (std::vector<Job> last_step : rivals_for(vc, at.solver, *pending.workload().priority)) {
          last_step.push_back(pending);
          const auto works_among = [&](std::optional<std::int32_t> borrowers) {
            at.reproduce(simulator_, borrowers);
            simulator_.step(last_step);
            return find_denied_job(simulator_, owner_).has_value();
          };
          // A rival reserves only if it may not evict the borrowers, which the model leaves open.
          constexpr std::int32_t out_of_reach = 1000;
          if (works_among(std::nullopt) || (last_step.size() > 1 && works_among(out_of_reach))) return true;
        }
      }
      condition = condition && !at.pending.is_home_as_in_model();
    }
    return false;
  }

  /// Sets of jobs that might make the model's bookings, if they arrive just before the pending workload.
  std::vector<std::vector<Job>> rivals_for(const VerificationCondition& vc, const smt::Solver& solver,
                                           std::int32_t priority) const {
    std::map<QueueId, std::map<FlavorResource, Amount>> booked;
    for (const Overtaking::Booking& booking : vc.bookings) {
      if (solver.value(booking.amount).is_positive())
        booked[booking.queue][booking.flavor_resource] += solver.value(booking.amount);
    }
    constexpr std::size_t max_sets = 8;
    std::vector<std::vector<Job>> sets(1);
    for (const auto& [queue, amounts] : booked) {
      std::vector<Job> choices;
      if (!context_.traffic(queue).is_narrowed)
        choices.push_back(make_job(context_, queue, amounts, priority));
      for (const Sample* sample : context_.traffic(queue).is_narrowed
                                      ? std::span(context_.traffic(queue).samples)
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
  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  QueueId queue_;
  QuotaNodeId owner_;
  QuotaNodeId root_;
  bool refutes_;
  Finding finding_;
};

}  // namespace

Finding decide_guarantee(Trees& trees, Simulator& simulator, QuotaNodeId owner) {
  const VerificationContext& context = simulator.context();
  const std::vector<QueueId> queues = context.live_queues_below(owner);
  const auto is_plainly_lent = [&](QueueId queue) {
    return GuaranteeCheck(trees, simulator, queue, owner).is_plainly_lent();
  };
  if (std::ranges::any_of(queues | std::views::take(max_suspects), is_plainly_lent))
    return {.has_subject = true, .is_violated = true};

  Finding all;
  std::size_t suspects = 0;
  for (const QueueId queue : queues) {
    // What a queue that never borrows can claim of a cohort, it can claim of its own quota.
    const QuotaNodeId own = context.table().queues[queue].quota_node;
    std::optional<Finding> finding;
    if (own != owner && !context.traffic(queue).summary.borrows)
      finding = GuaranteeCheck(trees, simulator, queue, own).prove();
    if (!finding || !finding->obstacle.empty())
      finding = GuaranteeCheck(trees, simulator, queue, owner).run();
    if (!finding->has_subject) continue;
    suspects += finding->obstacle.empty() ? 0 : 1;
    finding->delay = std::max(finding->delay, all.delay);
    if (finding->is_violated || all.obstacle.empty()) all = std::move(*finding);
    if (all.is_violated || suspects >= (context.options().refutes ? max_suspects : 1)) break;
  }
  return all;
}

}  // namespace kueuec::verifier
