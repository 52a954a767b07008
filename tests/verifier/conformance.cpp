#include "tests/verifier/conformance.h"

#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/verifier/verified.h"
#include "verifier/context/rules.h"
#include "verifier/model/step.h"
#include "verifier/search/seeds.h"
#include "verifier/simulation/denial.h"

namespace kueuec::testing {
namespace {

using namespace verifier;

constexpr std::size_t scripts_per_policy = 40;
/// Z3 takes far longer over a turn than the engine does, and most turns are alike.
constexpr int turns_of_a_kind = 2;

/// What can be seen of a workload between two cycles.
struct Seen {
  const PreparedJob* job;
  WorkloadSpec spec;
  std::optional<Admission> admission;
  bool is_evicted = false;
  WaitState wait;
};
using Snapshot = std::map<WorkloadId, Seen>;

/// One turn of one cycle, as conditions on a step of the model.
class ObservedTurn {
 public:
  ObservedTurn(const VerificationContext& context, const Snapshot& before, const Snapshot& after,
               const Decisions& decisions, WorkloadId workload,
               const std::function<Activity(QueueId)>& activity)
      : table_(context.table()),
        before_(before),
        after_(after),
        decisions_(decisions),
        workload_(workload),
        own_(before.at(workload)),
        result_(result_of(workload)),
        step_(context, {own_.job->job.queue, own_.job->job.sample, false}, activity, SlowVictims::MayOverlap,
              is_shrunk() ? Step::Size::Any : Step::Size::Full),
        model_(step_.model),
        solver_(model_.solver) {}

  /// `has_room` is what the model has promised of the nodes, before and after.
  bool is_a_step(Random& random, bool& has_room) {
    pin_request(random);
    pin_state(step_.state, before_);
    if (std::exchange(has_room, false)) pin(step_.state.has_room_on_nodes, true);
    pin_rivals();
    // The model does not follow these further, and no proof relies on what comes of them.
    if (const Term is_left_open = step_.cycle.is_displaced || step_.cycle.may_renominate;
        !is_left_open.is_false() &&
        solver_.decide(solver_.all(pins_) && is_left_open) == smt::Answer::Possible)
      return true;
    pin_outcome();
    const Term all = solver_.all(pins_);
    has_room = model_.is_on_nodes && result_ &&
               !model_.context.shares_nodes_with_another_tree(own_.job->job.queue) &&
               !solver_.may_hold(all && !step_.cycle.next.has_room_on_nodes);
    return solver_.decide(all) != smt::Answer::Impossible;
  }

 private:
  /// Nothing if it was admitted.
  std::optional<TurnResult> result_of(WorkloadId workload) const {
    return after_.at(workload).admission ? std::nullopt : std::optional(after_.at(workload).wait.last_turn);
  }
  bool is_viable() const { return !result_ || *result_ >= TurnResult::Overtaken; }
  bool is_shrunk() const {
    return is_viable() && std::ranges::any_of(own_.spec.pod_sets, [](const PodSetSpec& pods) {
             return pods.min_count.has_value();
           });
  }
  void pin(Term term, bool value) { pins_.push_back(value ? term : !term); }
  void pin(Term term, Amount value) { pins_.push_back(equals(term, value)); }
  static bool has(const Leaf& leaf, const Seen& seen) {
    return std::ranges::contains(leaf.queues, seen.job->job.queue);
  }

  Amount held_by(const Seen& seen, FlavorResource x) const {
    const std::string& resource = table_.resources[x.resource];
    Amount held;
    for (const PodSetAssignment& pods : seen.admission.value_or(Admission()).pod_sets) {
      if (pods.usage.contains(resource) && pods.flavors.at(resource) == table_.flavors[x.flavor].name)
        held += pods.usage.at(resource);
    }
    return held;
  }

  /// Of a queue, or what a cohort's children outside the slice draw from it.
  Amount usage_of(QuotaNodeId id, FlavorResource x, const Snapshot& snapshot,
                  const std::function<bool(const Seen&)>& counts) const {
    Amount used;
    for (const Seen& seen : std::views::values(snapshot)) {
      if (seen.job->job.queue == table_.quota_nodes[id].queue && counts(seen)) used += held_by(seen, x);
    }
    for (const QuotaNodeId child : table_.quota_nodes[id].children) {
      if (!model_.running.slice().children.contains(child))
        used +=
            (usage_of(child, x, snapshot, counts) - model_.quota(child, x).local_quota).or_zero_if_negative();
    }
    return used;
  }

  bool may_claim(const Seen& victim) const {
    const QueueId queue = own_.job->job.queue;
    return table_
        .decision(queue, victim.job->job.queue == queue ? PreemptionScope::Own : PreemptionScope::Borrowers)
        .allows({own_.spec.priority, victim.spec.priority,
                 victim.spec.queued.unix_seconds - own_.spec.queued.unix_seconds});
  }

  void pin_state(const State& state, const Snapshot& snapshot) {
    for (const auto& [x, leaf] : std::views::cartesian_product(model_.flavor_resources, model_.leaves)) {
      const auto pin_usage = [&](const Holdings& holdings, auto counts) {
        // The model says nothing of what the workload itself holds, once it is admitted.
        pin(holdings.at(x).at(leaf.id), usage_of(leaf.id, x, snapshot, [&](const Seen& seen) {
              return &seen != &snapshot.at(workload_) && counts(seen);
            }));
      };
      pin_usage(state.held, [](const Seen&) { return true; });
      pin_usage(state.running, [](const Seen& seen) { return !seen.is_evicted; });
      if (table_.rules_around(own_.job->job.queue).are_plain())
        pin_usage(state.unclaimable, [&](const Seen& seen) { return !seen.is_evicted || !may_claim(seen); });
    }
    pin(state.is_anyone_stopping, std::ranges::any_of(std::views::values(snapshot), [&](const Seen& seen) {
          return seen.is_evicted &&
                 table_.quota_node_of(seen.job->job.queue).root == model_.running.slice().root;
        }));
    const ScanPositions& scans = snapshot.at(workload_).wait.scans;
    for (const auto& [group, home] : homes_) {
      bool is_past = false;
      for (auto scan = static_cast<std::size_t>(group - model_.queue.groups.data()); scan < scans.size();
           scan += model_.queue.groups.size())
        is_past |= scans[scan] > home;
      if (!model_.queue.has(Verb::Flavors)) pin(state.resumes_past_home.at(group), is_past);
    }
  }

  void pin_request(Random& random) {
    for (const Scan& scan : model_.scans) {
      GroupDemand demand = demand_on(table_, own_.job->job.queue, *scan.group, own_.spec);
      for (const ResourceId resource : scan.resources) {
        pin(step_.request.is_asked.at(resource), demand.amounts.contains(resource));
        pin(step_.request.amounts.at(resource),
            demand.amounts.contains(resource) ? demand.amounts.at(resource) : Amount());
      }
      std::vector<std::size_t> usable;
      for (std::size_t position = 0; position < demand.usable_by.size(); ++position) {
        if (demand.pod_sets > 0 && demand.all_can_use(position) &&
            std::ranges::contains(scan.homes, scan.group->flavors[position]) &&
            !has_timed_rule(table_, own_.job->job.queue, Verb::Flavors))
          usable.push_back(position);
      }
      if (!usable.empty()) homes_[scan.group] = random.pick(usable);
      for (const FlavorId flavor : scan.homes) {
        if (!usable.empty() || scan.homes.size() > 1)
          pin(step_.request.is_home.at(flavor),
              !usable.empty() && scan.group->flavors[homes_[scan.group]] == flavor);
      }
    }
  }

  void pin_rivals() {
    for (const Rival& rival : step_.cycle.rivals) {
      const auto some_head = [&](std::optional<TurnResult> result) {
        return std::ranges::any_of(result ? decisions_.waiting : decisions_.admitted, [&](WorkloadId head) {
          return has(*rival.leaf, before_.at(head)) && result_of(head) == result;
        });
      };
      pin(rival.is_admitted, some_head(std::nullopt));
      pin(rival.preempts, some_head(TurnResult::Preempted));
      pin(rival.reserves, some_head(TurnResult::Reserved));
    }
  }

  void pin_outcome() {
    pin(step_.nomination.is_viable(), is_viable());
    pin(step_.cycle.is_admitted, !result_);
    pin(step_.cycle.preempts, result_ == TurnResult::Preempted);
    if (result_ && !after_.at(workload_).wait.is_ready) pin(step_.cycle.is_inadmissible, true);
    if (!result_) {
      for (const FlavorResource x : model_.flavor_resources)
        pin(step_.nomination.charges.at(x), held_by(after_.at(workload_), x));
      return;
    }
    pin_state(step_.cycle.next, after_);
    for (const Leaf& leaf : result_ == TurnResult::Preempted ? std::span(model_.leaves) : std::span<Leaf>()) {
      pin(step_.nomination.evicts_in.at(leaf.id),
          std::ranges::any_of(decisions_.preempted, [&](const Preemption& each) {
            return each.preemptor == workload_ && has(leaf, before_.at(each.victim));
          }));
    }
  }

  const Table& table_;
  const Snapshot& before_;
  const Snapshot& after_;
  const Decisions& decisions_;
  WorkloadId workload_;
  const Seen& own_;
  std::optional<TurnResult> result_;
  Step step_;
  TreeModel& model_;
  smt::Solver& solver_;
  /// Positions in their groups.
  std::map<const Table::Group*, std::size_t> homes_;
  std::vector<Term> pins_;
};

/// Plays scripts one cycle at a time, with victims stopping and workloads being requeued at random.
class Player {
 public:
  Player(const VerificationContext& context, Random& random, Conformance& found)
      : context_(context), table_(context.table()), simulator_(context), random_(random), found_(found) {}

  void play(const TestCase& test_case) {
    simulator_.reset();
    engine().delay_requeues(!context_.is_instant());
    activities_.clear();
    rooms_.clear();
    for (const Event& event : test_case.events) {
      const std::size_t copies =
          random_.one_in(4) ? 1 + random_.below(4) : std::min<std::size_t>(event.number, 4);
      for (std::size_t copy = 0; event.arrives && copy < copies; ++copy) submit(event.arrives->prepared);
      if (!event.arrives && !present_.empty()) finish(event);
      for (std::size_t cycles = event.pause == Event::Pause::None ? 0 : 1 + random_.below(4); cycles > 0;
           --cycles)
        step();
    }
    for (int cycles = 0; cycles < 12; ++cycles) step();
    for (const WorkloadId workload : std::views::keys(std::exchange(present_, {}))) engine().remove(workload);
    engine().requeue_inadmissible();
  }

 private:
  Engine& engine() { return simulator_.cluster().engine(); }

  void submit(const PreparedJob& job) {
    if (!(job.job.sample ? job.job.sample->is_let_in : job.spec.invalid.empty()) ||
        !is_covered(table_, job.job.queue, job.spec))
      return;
    clock_.stamp(job.spec, submitted_++);
    present_[engine().submit(job.spec)] = {&job, job.spec};
  }

  void finish(const Event& event) {
    const auto job = std::next(present_.begin(), static_cast<std::ptrdiff_t>(event.number % present_.size()));
    if (!event.pod_set || context_.is_instant()) {
      engine().remove(job->first);
      rooms_.erase(job->first);
      present_.erase(job);
      return;
    }
    PodSetSpec& pods = job->second.spec.pod_sets[*event.pod_set % job->second.spec.pod_sets.size()];
    if (!pods.min_count && pods.count - pods.reclaimable > 1 &&
        engine().finish_pods(job->first, pods.name, 1))
      ++pods.reclaimable;
  }

  Snapshot look() {
    for (auto& [workload, seen] : present_) {
      seen.admission = engine().admission(workload);
      seen.is_evicted = engine().is_evicted(workload);
      seen.wait = seen.admission ? WaitState() : engine().wait_state(workload);
      // Pods that have finished hold nothing.
      for (const auto [pods, spec] : std::views::zip(
               seen.admission ? std::span(seen.admission->pod_sets) : std::span<PodSetAssignment>(),
               seen.spec.pod_sets)) {
        const std::int32_t left = std::min(pods.count, spec.count - spec.reclaimable);
        for (Amount& amount : std::views::values(pods.usage))
          amount = pods.count == 0 ? amount : Amount(amount.units() / pods.count * left);
      }
    }
    return present_;
  }

  void step() {
    for (const WorkloadId workload : std::views::keys(present_)) {
      if (engine().is_evicted(workload) && (context_.is_instant() || random_.one_in(3)))
        engine().release(workload);
    }
    if (random_.one_in(2)) engine().requeue_inadmissible();
    engine().advance(clock_.next_minute());
    const Snapshot before = look();
    const Decisions decisions = engine().cycle(clock_.now());
    const Snapshot after = look();
    for (const WorkloadId workload : decisions.admitted) activities_[queue_of(workload)].is_admitted = true;
    for (const Preemption& preemption : decisions.preempted)
      activities_[queue_of(preemption.victim)].is_evicted = true;

    std::map<WorkloadId, bool> rooms;
    std::vector<WorkloadId> heads = decisions.admitted;
    heads.append_range(decisions.waiting);
    for (const WorkloadId head : heads) {
      if (found_.mismatch || !is_worth_checking(head, before, after, decisions)) continue;
      rooms[head] = rooms_[head];
      const auto activity = [&](QueueId queue) { return activity_of(queue, head, heads, after); };
      if (!ObservedTurn(context_, before, after, decisions, head, activity).is_a_step(random_, rooms[head]))
        found_.mismatch = describe(head, before, after);
      ++found_.turns;
      found_.contested_turns += after.at(head).wait.last_turn >= TurnResult::Overtaken ? 1 : 0;
    }
    rooms_ = std::move(rooms);
  }

  QueueId queue_of(WorkloadId workload) const { return present_.at(workload).job->job.queue; }

  /// No more than it has done, so that the model leaves out all that it can.
  Activity activity_of(QueueId queue, WorkloadId head, std::span<const WorkloadId> heads,
                       const Snapshot& after) {
    Activity activity = activities_[queue];
    activity.reserves = context_.traffic(queue).summary.is_among(Booking::Reserving);
    if (const auto other = std::ranges::find(heads, queue, [&](WorkloadId each) { return queue_of(each); });
        other != heads.end()) {
      const auto rank = [&](WorkloadId each) {
        return std::pair(-std::int64_t{after.at(each).spec.priority}, after.at(each).spec.queued);
      };
      activity.preempts = after.at(*other).wait.last_turn == TurnResult::Preempted;
      activity.is_outranked = rank(head) < rank(*other);
    }
    return activity;
  }

  /// The proofs keep away from what `reserve` holds, and from what `reject` keeps out.
  bool is_worth_checking(WorkloadId head, const Snapshot& before, const Snapshot& after,
                         const Decisions& decisions) {
    const Table::RuleSummary& rules = table_.rules_around(queue_of(head));
    if (rules.has(Verb::Reserve) || rules.has(Verb::Reject)) return false;
    std::vector<std::pair<QueueId, int>> kind = {
        {queue_of(head), after.at(head).admission ? -1 : std::to_underlying(after.at(head).wait.last_turn)}};
    for (const WorkloadId other : decisions.admitted) kind.emplace_back(queue_of(other), -1);
    for (const WorkloadId other : decisions.waiting)
      kind.emplace_back(queue_of(other), std::to_underlying(after.at(other).wait.last_turn));
    kind.emplace_back(queue_of(head),
                      std::ranges::any_of(std::views::values(before), &Seen::is_evicted) ? 1 : 0);
    kind.emplace_back(queue_of(head), before.at(head).wait.scans.size() + after.at(head).wait.scans.size());
    const bool is_contested = after.at(head).wait.last_turn >= TurnResult::Overtaken;
    if (!is_contested) kind.erase(kind.begin() + 1, kind.end() - 2);
    for (const Preemption& preemption : decisions.preempted) {
      if (preemption.preemptor == head) kind.emplace_back(queue_of(preemption.victim), -2);
    }
    const bool has_claim = !find_home(engine(), queue_of(head), table_.queues[queue_of(head)].quota_node,
                                      before.at(head).job->demands)
                                .empty();
    kind.emplace_back(queue_of(head), has_claim ? 1 : 0);
    return rooms_[head] ||
           ++kinds_[kind] <= turns_of_a_kind * (is_contested || after.at(head).admission ? 1 : 3);
  }

  std::string describe(WorkloadId head, const Snapshot& before, const Snapshot& after) const {
    const auto status = [](const Seen& seen) {
      if (!seen.admission) {
        constexpr std::array results = {"new", "failed", "reserved", "overtaken", "preempted"};
        return fmt::format("{} {}", results[std::to_underlying(seen.wait.last_turn)], seen.wait.scans);
      }
      return fmt::format("{} {}", seen.is_evicted ? "stops" : "runs",
                         seen.admission->pod_sets | std::views::transform([](const PodSetAssignment& pods) {
                           return std::pair(pods.count, pods.flavors);
                         }));
    };
    std::string text = "the model has no step for the turn of the starred job:\n";
    for (const auto& [workload, seen] : before) {
      text += fmt::format("{} {}, priority {}, {} in {} pod sets: {} -> {}\n", workload == head ? '*' : ' ',
                          table_.name_of(queue_of(workload)), seen.spec.priority, describe_size(seen.spec),
                          seen.spec.pod_sets.size(), status(seen), status(after.at(workload)));
    }
    return text;
  }

  const VerificationContext& context_;
  const Table& table_;
  Simulator simulator_;
  Random& random_;
  Conformance& found_;
  Clock clock_;
  std::size_t submitted_ = 0;
  Snapshot present_;
  /// Since the script began.
  std::map<QueueId, Activity> activities_;
  /// The heads of the last cycle to which the model has promised room on the nodes.
  std::map<WorkloadId, bool> rooms_;
  std::map<std::vector<std::pair<QueueId, int>>, int> kinds_;
};

}  // namespace

Conformance hold_engine_against_model(const GeneratedPolicy& policy, Timing timing, std::uint64_t seed) {
  const Options options{.checks = {Check::Assert}, .timing = timing, .only_samples = policy.only_samples};
  const Verified verified(policy.source, policy.configuration, options, policy.kueue_version);
  const VerificationContext context(verified.policy(), options);
  std::vector<QueueId> queues;
  for (const QueueId queue : context.table().queues.ids()) {
    if (context.traffic(queue).is_live) queues.push_back(queue);
  }
  Conformance found;
  if (queues.empty()) return found;

  Random random(seed);
  Mutator mutator(context, queues, random);
  Player player(context, random, found);
  const auto kinds = context.is_instant() ? Mutator::JobKinds::Zeros : Mutator::JobKinds::Elastic;
  std::vector<Seed> patterns = seeds(context, queues, queues);
  std::erase_if(patterns, [&](const Seed& pattern) { return pattern.kinds > kinds; });
  for (std::size_t script = 0; script < scripts_per_policy && !found.mismatch; ++script) {
    TestCase test_case =
        patterns.empty() || random.one_in(2) ? mutator.invent(kinds) : random.pick(patterns).make();
    for (std::size_t changes = random.below(6); changes > 0; --changes)
      test_case = mutator.vary(std::move(test_case), kinds);
    player.play(test_case);
  }
  return found;
}

}  // namespace kueuec::testing
