// assert never-preempted(...): proved if there is no preemptor. For one that there may be, Z3 finds a state
// in which the victim is in its way, and the engine is asked.

#include <fmt/format.h>

#include "verifier/checks/assertions.h"
#include "verifier/checks/checks.h"
#include "verifier/context/rules.h"
#include "verifier/proofs/evictability.h"
#include "verifier/search/model_jobs.h"
#include "verifier/search/setup.h"
#include "verifier/simulation/job_groups.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

// How much is tried before the verdict is left unknown.
constexpr std::size_t max_victim_queues = 4;
constexpr std::size_t max_preemptors = 6;
constexpr std::size_t max_flavor_resources = 4;
constexpr std::size_t max_narrowed_bystanders = 8;

struct Eviction {
  JobId victim;
  JobId preemptor;
};

/// An attempt to have a preemptor evict from a queue, over one flavor resource.
class EvictionAttempt {
 public:
  EvictionAttempt(Simulator& simulator, QueueId queue, const Sample* victim, const Preemptor& preemptor,
                  FlavorResource flavor_resource)
      : simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        queue_(queue),
        victim_(victim),
        preemptor_(preemptor),
        flavor_resource_(flavor_resource),
        solver_(context_.solver_cache()),
        model_(context_, solver_, table_.quota_node_of(queue).root, std::array{queue, preemptor.queue},
               max_narrowed_bystanders) {}

  void play() {
    simulator_.reset();
    const std::optional<Amount> request = find_state();
    if (!request) return;
    const Facts& facts = preemptor_.facts;
    if (is_victim_extra()) use_up_flavors(queue_, Flavors::Earlier);
    // Bystanders are as safe as the preemptor, so that they are not evicted in the victim's place.
    const auto priority_in = [&](QueueId queue) {
      return queue == queue_ ? facts.victim_priority
                             : std::max(facts.victim_priority, facts.workload_priority);
    };
    for (const JobGroup& job_group : job_groups_for(model_, priority_in, Siblings::OnlyUsageInParent)) {
      if (job_group.job.sample || !context_.traffic(job_group.job.queue).is_narrowed)
        admit_group(simulator_, job_group);
    }
    if (is_victim_extra()) simulator_.step({copy_of(*victim_)});
    use_up_flavors(preemptor_.queue, Flavors::Other);
    simulator_.step({preemptor_.sample ? copy_of(*preemptor_.sample)
                                       : make_job(context_, preemptor_.queue, {{flavor_resource_, *request}},
                                                  facts.workload_priority)});
  }

 private:
  /// The model knows the samples only of a queue that is narrowed to them.
  bool is_victim_extra() const { return victim_ != nullptr && model_.columns(queue_) == nullptr; }

  Term demand_of(const Sample& sample) {
    const Table::Group& group = *table_.queues[sample.queue].group_of(flavor_resource_.resource);
    return solver_.constant(
        demand_on(table_, sample.queue, group, sample.spec).amounts[flavor_resource_.resource]);
  }

  /// Returns what the preemptor asks for.
  std::optional<Amount> find_state() {
    const QuotaNodeId quota_node = table_.queues[queue_].quota_node;
    const QuotaNodeId own = table_.queues[preemptor_.queue].quota_node;
    const Table::Slot& quota = model_.slice().quota(own, flavor_resource_);
    const Term request =
        preemptor_.sample
            ? demand_of(*preemptor_.sample)
            : solver_.new_integer(
                  {},
                  std::min(quota.potential_available,
                           context_.traffic(preemptor_.queue).largest_request(flavor_resource_.resource)));
    Leaves extra;
    if (is_victim_extra()) extra[quota_node] = demand_of(*victim_);
    const Term held = victim_ ? demand_of(*victim_) : model_.usage(flavor_resource_).of(quota_node);
    const Term available = model_.usage(flavor_resource_, extra).available(own);
    const Term is_in_the_way =
        holds_any(solver_, model_, queue_, victim_, {&flavor_resource_, 1}) &&
        model_.respects_limits(flavor_resource_, extra) && request > available &&
        is_exposed(table_, solver_, model_, queue_, preemptor_, flavor_resource_, extra);

    const Amount unit = round_unit(table_.resources[flavor_resource_.resource]);
    std::vector<Term> wishes = {request <= available + held,
                                model_.usage(flavor_resource_).of(own) + request <= quota.total,
                                request <= quota.total};
    wishes.append_range(wishes_for(model_));
    wishes.append_range(std::array{solver_.is_multiple(request, unit), request <= unit});
    if (solver_.ask(is_in_the_way, wishes) != smt::Answer::Possible) return std::nullopt;
    return solver_.value(request);
  }

  enum class Flavors : std::uint8_t { Earlier, Other };

  void use_up_flavors(QueueId queue, Flavors which) {
    for (const FlavorId flavor : table_.queues[queue].group_of(flavor_resource_.resource)->flavors) {
      if (flavor == flavor_resource_.flavor && which == Flavors::Earlier) return;
      if (flavor != flavor_resource_.flavor)
        use_up(simulator_, queue, {flavor, flavor_resource_.resource}, preemptor_.facts.workload_priority);
    }
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  QueueId queue_;
  const Sample* victim_;
  const Preemptor& preemptor_;
  FlavorResource flavor_resource_;
  smt::Solver solver_;
  UsageModel model_;
};

class NeverPreemptedCheck {
 public:
  NeverPreemptedCheck(Simulator& simulator, const Assertion& assertion)
      : simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        assertion_(assertion) {}

  void run(Result& result) {
    const std::string promise = assertion_.sample
                                    ? assertion_.noun + " is never preempted"
                                    : fmt::format("no workload of {} is ever preempted", assertion_.noun);
    std::vector<QueueId> unsettled;
    std::size_t tried = 0;
    for (const QueueId queue : assertion_.queues) {
      const std::vector<Preemptor> preemptors =
          find_preemptors(context_, queue, assertion_.sample, tries(max_preemptors));
      if (preemptors.empty()) continue;
      unsettled.push_back(preemptors.front().queue);
      if (!context_.options().refutes || ++tried > max_victim_queues) break;
      if (bring_about(queue, preemptors)) {
        show(result);
        return;
      }
    }
    if (unsettled.empty()) {
      prove(result, promise, Proof(Proof::Method::Invariant));
      return;
    }
    leave_in_doubt(result, promise,
                   fmt::format("a rule of queue `{}` might reach it, but no run was found in which one does",
                               table_.name_of(unsettled.front())));
  }

 private:
  std::size_t tries(std::size_t most) const { return tries_for_each(assertion_.subjects, most); }

  std::optional<Eviction> find_eviction() const {
    const Store<JobId, Job>& jobs = simulator_.script().jobs;
    for (const Simulator::StepRecord& record : simulator_.records()) {
      for (const auto& [key, eviction] : record.outcome.preempted) {
        const JobId victim = simulator_.job_named(key);
        const bool is_subject = assertion_.sample
                                    ? jobs[victim].sample == assertion_.sample
                                    : std::ranges::contains(assertion_.queues, jobs[victim].queue);
        if (is_subject) return Eviction{victim, simulator_.job_named(eviction.preemptor)};
      }
    }
    return std::nullopt;
  }

  bool is_reproduced(QueueId queue, const Preemptor& preemptor) {
    std::vector<FlavorResource> flavor_resources = preemptor.shared;
    std::ranges::stable_sort(flavor_resources, std::greater(), [&](FlavorResource flavor_resource) {
      return interest_in(table_.resources[flavor_resource.resource]);
    });
    return std::ranges::any_of(
        std::span(flavor_resources).first(std::min(flavor_resources.size(), tries(max_flavor_resources))),
        [&](FlavorResource flavor_resource) {
          EvictionAttempt(simulator_, queue, assertion_.sample, preemptor, flavor_resource).play();
          return find_eviction().has_value();
        });
  }

  bool bring_about(QueueId queue, std::span<const Preemptor> preemptors) {
    const auto is_shown = [&] { return find_eviction().has_value(); };
    if (std::ranges::none_of(preemptors, [&](const Preemptor& each) { return is_reproduced(queue, each); })) {
      std::vector<QueueId> queues = {queue};
      const auto add = [&](QueueId other) {
        if (!std::ranges::contains(queues, other)) queues.push_back(other);
      };
      std::ranges::for_each(preemptors, add, &Preemptor::queue);
      std::ranges::for_each(context_.live_queues(table_.quota_node_of(queue).root), add);
      if (!search_at_random(simulator_, queues, assertion_.subjects, is_shown)) return false;
    }
    simulator_.shrink(is_shown);
    return true;
  }

  void show(Result& result) const {
    const auto [victim, preemptor] = *find_eviction();
    const std::map<JobId, std::size_t> lines = lines_of_jobs(simulator_);
    const QueueId queue = simulator_.script().jobs[preemptor].queue;
    const bool is_own = queue == simulator_.script().jobs[victim].queue;
    show_violation(simulator_,
                   fmt::format("So the job from line {} has evicted one from line {}.", lines.at(preemptor),
                               lines.at(victim)),
                   result);
    result.message =
        fmt::format("{}{} can be preempted by {}", assertion_.sample ? "" : "a workload of ", assertion_.noun,
                    is_own ? "another in its queue" : fmt::format("queue `{}`", table_.name_of(queue)));
    const PreemptionScope scope = is_own ? PreemptionScope::Own : PreemptionScope::Borrowers;
    result.causes.push_back(
        {rule_that_allows(table_, queue, scope, simulator_.spec(preemptor), simulator_.spec(victim)),
         "this rule allows it"});
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  const Assertion& assertion_;
};

}  // namespace

void check_never_preempted(Simulator& simulator, const Assertion& assertion, Result& result) {
  NeverPreemptedCheck(simulator, assertion).run(result);
}

}  // namespace kueuec::verifier
