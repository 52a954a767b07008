#include "verifier/simulation/inversion.h"

#include <ranges>

#include "verifier/simulation/holdings.h"

namespace kueuec::verifier {
namespace {

/// The newest go first.
std::vector<JobId> lower_jobs_in_the_way(Simulator& simulator, JobId job) {
  const Table& table = simulator.context().table();
  const Store<JobId, Job>& jobs = simulator.script().jobs;
  std::map<std::pair<QueueId, FlavorResource>, Amount> ended;
  std::vector<JobId> lower;
  for (std::size_t index = jobs.size(); index-- > 0;) {
    const auto other = static_cast<JobId>(index);
    const std::optional<Admission> admission = simulator.admission(other);
    if (!admission || simulator.spec(other).priority >= simulator.spec(job).priority) continue;
    const QueueId queue = jobs[other].queue;
    const std::map<FlavorResource, Amount> held = quota_held_by(table, *admission);
    const auto is_borrowed = [&](const auto& part) {
      return simulator.usage(queue, part.first) - ended[{queue, part.first}] - part.second >=
             nominal_quota(table, queue, part.first);
    };
    if (queue != jobs[job].queue && !std::ranges::all_of(held, is_borrowed)) continue;
    for (const auto& [flavor_resource, amount] : held) ended[{queue, flavor_resource}] += amount;
    lower.push_back(other);
  }
  return lower;
}

using Running = std::map<JobId, std::map<FlavorResource, Amount>>;

Amount total_of(const Running& running, FlavorResource x) {
  Amount total;
  for (const auto& held : std::views::values(running)) total += held.contains(x) ? held.at(x) : Amount();
  return total;
}

/// One that the victim held, and of which the queue had all its nominal quota in use before, and not after.
std::optional<FlavorResource> find_shortfall(const Table& table, QueueId queue, JobId victim,
                                             const Running& before, const Running& after) {
  for (const FlavorResource x : flavor_resources_worth_telling(table, queue)) {
    const Amount nominal = nominal_quota(table, queue, x);
    if (before.at(victim).contains(x) && total_of(before, x) >= nominal && total_of(after, x) < nominal)
      return x;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Inversion> find_inversion(Simulator& simulator, QueueId queue) {
  if (!simulator.has_settled()) return std::nullopt;
  std::optional<JobId> first;
  for (const JobId job : simulator.script().jobs.ids()) {
    if (simulator.is_stopping(job)) return std::nullopt;
    if (simulator.script().jobs[job].queue == queue && simulator.is_waiting(job) &&
        (!first || simulator.spec(job).priority > simulator.spec(*first).priority))
      first = job;
  }
  if (!first) return std::nullopt;
  Inversion inversion{*first, lower_jobs_in_the_way(simulator, *first)};
  if (inversion.lower.empty()) return std::nullopt;
  const Script script = simulator.script();
  simulator.step({}, inversion.lower);
  const bool starts = simulator.admission(*first) && simulator.records().back().outcome.preempted.empty();
  simulator.play(script);
  return starts ? std::optional(std::move(inversion)) : std::nullopt;
}

std::optional<QuotaLoss> find_quota_loss(const Simulator& simulator, QueueId queue) {
  const Table& table = simulator.context().table();
  const Script& script = simulator.script();
  Running running;
  for (const auto& [step, record] : std::views::zip(script.steps, simulator.records())) {
    if (!step.finish_pods.empty() || !record.phases.empty() || record.outcome.unsettled) break;
    for (const JobId job : step.finish) running.erase(job);
    const Running before = running;
    // What the queue evicts itself is no loss.
    std::vector<JobId> own_victims;
    std::vector<std::pair<JobId, Outcome::Eviction>> victims;
    for (const auto& [key, eviction] : record.outcome.preempted) {
      const JobId victim = simulator.job_named(key);
      if (script.jobs[simulator.job_named(eviction.preemptor)].queue == queue) {
        own_victims.push_back(victim);
      } else if (running.erase(victim) > 0) {
        victims.emplace_back(victim, eviction);
      }
    }
    for (const auto& [key, admission] : record.outcome.admitted) {
      if (const JobId job = simulator.job_named(key); script.jobs[job].queue == queue)
        running[job] = quota_held_by(table, admission);
    }
    for (const auto& [victim, eviction] : victims) {
      if (const std::optional<FlavorResource> x = find_shortfall(table, queue, victim, before, running))
        return QuotaLoss{victim, eviction, *x, total_of(running, *x)};
    }
    for (const JobId victim : own_victims) {
      if (!record.outcome.admitted.contains(simulator.spec(victim).key())) running.erase(victim);
    }
  }
  return std::nullopt;
}

}  // namespace kueuec::verifier
