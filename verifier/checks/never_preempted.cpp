// assert never-preempted(...): proved if there is no preemptor. For one that there may be, the engine is
// asked.

#include <fmt/format.h>

#include "verifier/checks/assertions.h"
#include "verifier/checks/checks.h"
#include "verifier/checks/eviction_attempt.h"
#include "verifier/context/rules.h"
#include "verifier/proofs/evictability.h"
#include "verifier/search/setup.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

// How much is tried before the verdict is left unknown.
constexpr std::size_t max_victim_queues = 4;
constexpr std::size_t max_preemptors = 6;
constexpr std::size_t max_flavor_resources = 4;

struct Eviction {
  JobId victim;
  JobId preemptor;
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
          attempt_eviction(simulator_, queue, assertion_.sample, preemptor, flavor_resource);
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
