#include "verifier/guarantee.h"

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "verifier/checks.h"
#include "verifier/random_script.h"
#include "verifier/story.h"
#include "verifier/threats.h"

namespace kueuec::verifier {
namespace {

constexpr int fallback_scripts = 300;
/// Each fix is verified on a changed copy of the whole policy, so only the first few violations get one.
constexpr std::size_t max_fixes = 8;

/// In each group that the job asks anything of, the cells of a flavor on which it fits unused nominal quota.
std::optional<std::vector<Cell>> find_home(Rehearsal& rehearsal, JobId job) {
  const Table& table = rehearsal.world().table();
  const QueueId queue = rehearsal.script().jobs[job].queue;
  std::vector<Cell> cells;
  for (const Table::Group& group : table.queues[queue].groups) {
    const GroupDemand demand = demand_on(table, queue, group, rehearsal.spec(job));
    const auto is_home = [&](std::size_t position) {
      return demand.all_can_use(position) && std::ranges::all_of(demand.amounts, [&](const auto& request) {
               const Cell cell{group.flavors[position], request.first};
               return rehearsal.usage(queue, cell) + request.second <=
                      table.find_quota(table.queues[queue].holder, cell)->nominal.value;
             });
    };
    std::size_t position = 0;
    while (position < group.flavors.size() && !is_home(position)) ++position;
    if (position == group.flavors.size()) return std::nullopt;
    for (const auto& [resource, amount] : demand.amounts)
      cells.push_back({group.flavors[position], resource});
  }
  return cells;
}

struct Finding {
  /// False if no workload fits the queue's nominal quota, so that there is nothing to guarantee.
  bool has_subject = false;
  bool is_violated = false;
  /// Why it is not proved, if it is not.
  std::string obstacle;
};

std::string describe_open(Threat threat) {
  switch (threat) {
    case Threat::Lent: return "its quota might be lent to workloads that it cannot evict";
    case Threat::Reserved: return "the head of another queue might go on reserving its quota";
    case Threat::Strays: return "the flavor scan might settle where it cannot reclaim";
    case Threat::ScansPast:
      return "after a lost turn, the flavor scan might resume past the flavor that has its quota";
    case Threat::Churn:
      return "it does whenever preemptions in its cohort come to an end, which is not shown";
  }
  std::unreachable();
}

/// Asks about each threat, and tries out on the engine whatever Z3 finds.
class Inquiry {
 public:
  /// Without a rehearsal it only tries to prove.
  Inquiry(const World& world, QueueId queue, Rehearsal* rehearsal)
      : world_(world),
        table_(world.table()),
        queue_(queue),
        neighbours_(world, queue),
        rehearsal_(rehearsal) {}

  Finding run() {
    const Tenancy& tenancy = world_.tenancy(queue_);
    if (!tenancy.is_narrowed) inquire(nullptr);
    for (const Sample* sample : tenancy.samples) {
      // A sample of one fixed size is among the workloads that can be anything.
      const bool is_distinct = tenancy.is_narrowed || sample->spec.pod_sets.size() > 1;
      if (is_distinct && sample->is_let_in && is_covered(table_, queue_, sample->spec) &&
          !finding_.is_violated)
        inquire(sample);
    }
    const auto is_placed = [&](const Table::Quota& quota) {
      return world_.places_on_given_nodes(quota.cell.flavor);
    };
    if (std::ranges::any_of(table_.holder_of(queue_).quotas, is_placed))
      leave_open("its pods must also find room on nodes, which is not modelled");
    if (rehearsal_ && finding_.has_subject && !finding_.is_violated && !finding_.obstacle.empty()) {
      finding_.is_violated = search_for_cheated(*rehearsal_, queue_, 1, fallback_scripts);
    }
    return finding_;
  }

 private:
  void leave_open(std::string obstacle) {
    if (finding_.obstacle.empty()) finding_.obstacle = std::move(obstacle);
  }

  void inquire(const Sample* sample) {
    smt::Solver solver;
    std::vector<QueueId> named = neighbours_.representatives();
    named.push_back(queue_);
    UsageModel model(world_, solver, table_.holder_of(queue_).root, named);
    const Claimant claimant(world_, solver, model, queue_, sample);
    solver.require(claimant.premise());
    if (solver.ask(solver.truth(true)) == smt::Answer::Impossible) return;
    finding_.has_subject = true;

    Threats threats(world_, solver, model, claimant, queue_, neighbours_);
    for (const Threats::Case& threat : threats.cases()) {
      const smt::Answer answer = solver.ask(threat.condition);
      if (answer == smt::Answer::Impossible) continue;
      leave_open(answer == smt::Answer::GaveUp ? "the solver gave up" : describe_open(threat.threat));
      if (!rehearsal_) return;
      if (answer == smt::Answer::Possible && threat.threat != Threat::Churn &&
          bring_about(threat, solver, model, claimant, threats.borrower_priority())) {
        finding_.is_violated = true;
        return;
      }
    }
    if (claimant.may_split())
      leave_open("the pod sets of a sample choose their flavors one after another, which is not modelled");
    if (sample && sample->spec.pod_sets.size() > 1 && table_.ignore_undeclared)
      leave_open("a pod set whose requests are all ignored ends an assignment");
  }

  bool bring_about(const Threats::Case& threat, smt::Solver& solver, UsageModel& model,
                   const Claimant& claimant, Term borrower_priority) {
    std::vector<Term> wishes = threat.wishes;
    for (const Table::Quota& quota : table_.holder_of(queue_).quotas)
      wishes.push_back(equals(model.usage(table_.queues[queue_].holder, quota.cell), {}));
    wishes.append_range(claimant.wishes());
    wishes.push_back(equals(borrower_priority, {}));
    wishes.append_range(model.wishes());

    // If a model does not replay, the next has its home elsewhere.
    constexpr int max_models = 4;
    Term condition = threat.condition;
    for (int count = 0; count < max_models && solver.ask(condition, wishes) == smt::Answer::Possible;
         ++count) {
      const auto priority_in = [&](QueueId queue) {
        return static_cast<std::int32_t>(
            solver.value(queue == queue_ ? claimant.priority() : borrower_priority).units());
      };
      const std::vector<Tenant> tenants = model.tenants(priority_in, UsageModel::Crowds::OnlyDraw);
      for (const bool tied_home : {true, false}) {
        for (std::vector<Job> last_step : rivals_for(threat, solver, priority_in(queue_))) {
          last_step.push_back(claimant.job(tied_home));
          rehearsal_->reset();
          for (const Tenant& tenant : tenants) move_in(*rehearsal_, tenant);
          rehearsal_->step(std::move(last_step));
          if (find_cheated(*rehearsal_, queue_)) return true;
        }
      }
      condition = condition && !claimant.some([&](const Claimant::Option& option) {
        return option.is_home && solver.truth(solver.holds(option.is_home));
      });
    }
    return false;
  }

  /// Sets of jobs that might make the model's bookings, if they arrive just before the claimant.
  std::vector<std::vector<Job>> rivals_for(const Threats::Case& threat, const smt::Solver& solver,
                                           std::int32_t priority) const {
    std::map<QueueId, std::map<Cell, Amount>> booked;
    for (const Threats::Booking& booking : threat.bookings) {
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

  const World& world_;
  const Table& table_;
  QueueId queue_;
  Neighbours neighbours_;
  Rehearsal* rehearsal_;
  Finding finding_;
};

/// A change to one queue, in the words of YAML and of the language.
struct Remedy {
  void (*apply)(Queue&);
  std::string_view in_yaml;
  std::string_view in_language;
};

constexpr auto remedies = std::to_array<Remedy>({
    {[](Queue& queue) { queue.preemption.push_back({PreemptionScope::Borrowers}); },
     "set `preemption.reclaimWithinCohort: Any`", "add `preempt borrowers`"},
    {[](Queue& queue) {
       for (ResourceGroup& group : queue.groups) {
         for (FlavorQuota& flavor : group.flavors) {
           for (ResourceQuota& quota : flavor.resources) quota.lending_limit = Spanned<Quantity>();
         }
       }
     },
     "set `lendingLimit: 0` for every resource", "add `lend 0` to every quota"},
});

std::string find_fix(const World& world, QueueId queue, const Sources& sources) {
  const Table::Holder& holder = world.table().holder_of(queue);
  if (!is_set(holder.parent)) return "";
  for (const Remedy& remedy : remedies) {
    Policy changed = world.given();
    remedy.apply(changed.queues[std::to_underlying(queue)]);
    const World changed_world(changed, world.options());
    if (!Inquiry(changed_world, queue, nullptr).run().obstacle.empty()) continue;
    const bool is_language = holder.span.is_known() && sources.name(holder.span.file).ends_with(".kq");
    return fmt::format("in queue `{}`, {}", holder.name, is_language ? remedy.in_language : remedy.in_yaml);
  }
  return "";
}

/// The heads of other queues that wait too, and so reserve.
std::vector<Label> standing_heads(const Rehearsal& rehearsal, QueueId queue) {
  const Table& table = rehearsal.world().table();
  std::vector<Label> labels;
  for (const JobId job : rehearsal.script().jobs.ids()) {
    const QueueId other = rehearsal.script().jobs[job].queue;
    if (other == queue || !rehearsal.is_waiting(job) || !table.queues[other].is_strict()) continue;
    labels.push_back({table.queues[other].strategy.span,
                      fmt::format("the waiting head of `{}` reserves its quota again in every cycle",
                                  table.name_of(other))});
  }
  return labels;
}

void show(Rehearsal& rehearsal, QueueId queue, Result& result) {
  const Table& table = rehearsal.world().table();
  rehearsal.shrink([&] { return find_cheated(rehearsal, queue).has_value(); });
  const JobId job = *find_cheated(rehearsal, queue);
  const Explanation explanation = rehearsal.explain(job);
  std::vector<std::string> flavors;
  for (const Cell cell : *find_home(rehearsal, job)) {
    if (std::string name = ticked(table.flavors[cell.flavor].name); !std::ranges::contains(flavors, name))
      flavors.push_back(std::move(name));
  }

  const bool is_about_quota = explanation.cause == Explanation::Cause::NoFlavor;
  const auto has_victims_for_each_cell = [](const FlavorAttempt& attempt) {
    return !attempt.shortages.empty() && std::ranges::all_of(attempt.shortages, [](const Shortage& shortage) {
      return shortage.kind == Shortage::Kind::Preemptable;
    });
  };
  const auto chosen = std::ranges::find_if(explanation.attempts, has_victims_for_each_cell);
  const bool has_strayed = is_about_quota && chosen != explanation.attempts.end() &&
                           !std::ranges::contains(flavors, ticked(chosen->flavor));
  std::string why = is_about_quota ? explanation.details() : explanation.summary;
  if (has_strayed)
    why = fmt::format(
        "the flavor scan settles on `{}`, where it would also have to borrow, and then it may not reclaim",
        chosen->flavor);

  show_violation(
      rehearsal,
      fmt::format("That is within the unused nominal quota of `{}` on {}, yet it goes on waiting: {}.",
                  result.subject, join_words(flavors), why),
      result);
  result.message = fmt::format("queue `{}` cannot count on its nominal quota", result.subject);
  result.causes = lines_behind(explanation);
  result.causes.append_range(standing_heads(rehearsal, queue));
  const bool never_reclaims = !table.decision(queue, PreemptionScope::Borrowers).allows_anything();
  if (is_about_quota && never_reclaims)
    result.message = fmt::format("queue `{}` lends quota that it cannot take back", result.subject);
  result.cause = fmt::format("{} {} {} {}", table.holders[table.holder_of(queue).root].name,
                             std::to_underlying(explanation.cause), has_strayed, never_reclaims);
}

}  // namespace

std::optional<JobId> find_cheated(Rehearsal& rehearsal, QueueId queue) {
  std::optional<JobId> waiting;
  for (const JobId job : rehearsal.script().jobs.ids()) {
    if (rehearsal.script().jobs[job].queue == queue && rehearsal.is_waiting(job) &&
        std::exchange(waiting, job))
      return std::nullopt;
  }
  if (!waiting || !rehearsal.has_settled()) return std::nullopt;
  const Sample* sample = rehearsal.script().jobs[*waiting].sample;
  const WorkloadSpec& spec = rehearsal.spec(*waiting);
  if ((sample && !sample->is_let_in) || !spec.invalid.empty() ||
      !is_covered(rehearsal.world().table(), queue, spec))
    return std::nullopt;
  const std::optional<std::vector<Cell>> home = find_home(rehearsal, *waiting);
  if (!home || home->empty()) return std::nullopt;
  // Whether a job's own demands on nodes can be met is not a question about quota.
  return rehearsal.explain(*waiting).cause == Explanation::Cause::NoRoomOnNodes ? std::nullopt : waiting;
}

bool search_for_cheated(Rehearsal& rehearsal, QueueId queue, std::uint64_t seed, int scripts) {
  constexpr int steps = 8;
  const std::vector<QueueId>& tree =
      rehearsal.world().live_queues(rehearsal.world().table().holder_of(queue).root);
  RandomScript random(rehearsal, seed);
  for (int script = 0; script < scripts; ++script) {
    const std::array queues = {queue, tree[random.below(tree.size())], tree[random.below(tree.size())],
                               tree[random.below(tree.size())]};
    rehearsal.reset();
    for (int step = 0; step < steps && rehearsal.has_settled(); ++step) {
      random.step(queues);
      if (find_cheated(rehearsal, queue)) return true;
    }
  }
  return false;
}

void check_guarantee(Rehearsal& rehearsal, const Sources& sources, Report& report) {
  const World& world = rehearsal.world();
  const Table& table = world.table();
  std::size_t fixes = 0;
  for (const QueueId queue : table.queues.ids()) {
    if (!world.tenancy(queue).is_live) continue;
    const Table::Holder& holder = table.holder_of(queue);
    const Finding finding = Inquiry(world, queue, &rehearsal).run();
    if (!finding.has_subject) continue;

    Result& result = report.results.emplace_back(Check::Guarantee, SubjectKind::Queue, holder.name,
                                                 holder.span, Verdict::Proved, Level::Warning);
    const std::string claim = fmt::format("queue `{}` always gets its nominal quota", holder.name);
    result.message = claim;
    if (!world.doubt_about(holder.root).empty()) {
      leave_in_doubt(result, claim, world.doubt_about(holder.root));
    } else if (finding.is_violated) {
      show(rehearsal, queue, result);
      if (fixes++ < max_fixes) result.fix = find_fix(world, queue, sources);
    } else if (!finding.obstacle.empty()) {
      leave_in_doubt(result, claim, finding.obstacle);
    }
  }
}

}  // namespace kueuec::verifier
