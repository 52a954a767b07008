#include "verifier/inquiry.h"

#include "verifier/cheated.h"
#include "verifier/termination.h"
#include "verifier/threats.h"

namespace kueuec::verifier {
namespace {

constexpr int fallback_scripts = 300;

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
      const bool is_distinct = tenancy.is_narrowed || sample->has_several_pod_sets();
      if (is_distinct && sample->is_let_in && is_covered(table_, queue_, sample->spec) &&
          !finding_.is_violated)
        inquire(sample);
    }
    if (world_.places_on_given_nodes(queue_))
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
    smt::Solver solver(world_.oracle());

    UsageModel model(world_, solver, table_.holder_of(queue_).root, neighbours_.representatives_with(queue_));
    const Claimant claimant(world_, solver, model, queue_, sample);
    solver.require(claimant.premise());
    if (solver.ask(solver.truth(true)) == smt::Answer::Impossible) return;
    finding_.has_subject = true;

    Threats threats(world_, solver, model, claimant, queue_, neighbours_);
    for (const Threats::Case& threat : threats.cases()) {
      const smt::Answer answer = solver.ask(threat.condition);
      if (answer == smt::Answer::Impossible) continue;
      if (threat.threat == Threat::Churn && doubt_termination(world_, table_.holder_of(queue_).root).empty())
        continue;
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
    if (sample && sample->has_several_pod_sets() && table_.ignore_undeclared)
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

}  // namespace

Finding inquire_into_guarantee(const World& world, QueueId queue, Rehearsal* rehearsal) {
  return Inquiry(world, queue, rehearsal).run();
}

}  // namespace kueuec::verifier
