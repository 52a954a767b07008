// Simulator::shrink: fewer jobs, then plainer ones, then fewer steps.

#include "verifier/simulation/simulator.h"

namespace kueuec::verifier {
namespace {

Script without_jobs(Script script, std::size_t first, std::size_t count) {
  const auto is_dropped = [&](JobId job) {
    return std::to_underlying(job) >= first && std::to_underlying(job) < first + count;
  };
  for (Script::Step& step : script.steps) {
    std::erase_if(step.submit, is_dropped);
    std::erase_if(step.finish, is_dropped);
  }
  return script;
}

/// Two steps that submit copies of one sample read better as one.
std::optional<Script> with_steps_joined(Script script, std::size_t index) {
  Script::Step& first = script.steps[index];
  const Script::Step& second = script.steps[index + 1];
  const auto sample_of = [&](const Script::Step& step) {
    return step.submit.empty() ? nullptr : script.jobs[step.submit.front()].sample;
  };
  const bool both_only_finish = first.submit.empty() && second.submit.empty();
  if (!both_only_finish &&
      (!second.finish.empty() || !sample_of(first) || sample_of(first) != sample_of(second)))
    return std::nullopt;
  first.finish.append_range(second.finish);
  first.submit.append_range(second.submit);
  script.steps.erase(script.steps.begin() + static_cast<std::ptrdiff_t>(index) + 1);
  return script;
}

/// Each way of making a made-up job plainer by one thing.
std::vector<Workload> plainer_than(const VerificationContext& context, const Job& job) {
  std::vector<Workload> plainer;
  const QueueTraffic& traffic = context.traffic(job.queue);
  if (job.made_up.priority != 0 && traffic.lowest_priority <= 0 && traffic.highest_priority >= 0)
    plainer.emplace_back(job.made_up).priority = 0;
  for (std::size_t index = 0; index < job.made_up.pod_sets.size(); ++index) {
    const auto copy = [&]() -> PodSet& { return plainer.emplace_back(job.made_up).pod_sets[index]; };
    if (job.made_up.pod_sets.size() > 1) {
      std::vector<PodSet>& pod_sets = plainer.emplace_back(job.made_up).pod_sets;
      pod_sets.erase(pod_sets.begin() + static_cast<std::ptrdiff_t>(index));
    }
    const PodSet& pod_set = job.made_up.pod_sets[index];
    const ResourceList& requests = pod_set.pod.containers.front().requests;
    for (const auto& [resource, quantity] : requests) {
      if (requests.size() > 1) copy().pod.containers.front().requests.erase(resource);
      const Int128 unit = round_unit(resource).units();
      const Int128 amount = quantity.as_request(resource).units();
      const Int128 rounded = amount - amount % unit;
      for (const Int128 rounder : {rounded, rounded + unit}) {
        if (amount != rounded && rounder > 0 && traffic.largest.empty())
          copy().pod.containers.front().requests[resource] = Quantity::from_amount(Amount(rounder), resource);
      }
    }
    PodSet untied = pod_set;
    untie(untied);
    if (untied.pod.nodes != pod_set.pod.nodes && !pod_set.pod.nodes.selector.empty())
      copy() = std::move(untied);
  }
  return plainer;
}

class Shrinker {
 public:
  Shrinker(Simulator& simulator, const std::function<bool()>& is_shown)
      : simulator_(simulator),
        is_shown_(is_shown),
        best_(simulator.script()),
        // A wide policy has as many stories as queues.
        budget_(std::min<std::size_t>(
            30'000, 300'000 / std::max<std::size_t>(simulator.context().table().queues.size(), 1))) {}

  void run() && {
    drop_jobs();
    if (simplify_jobs()) drop_jobs();
    spent_ = 0;
    for (std::size_t index = 0; index + 1 < best_.steps.size() && spent_ < budget_;) {
      if (!improves(with_steps_joined(best_, index))) ++index;
    }
    simulator_.play(std::move(best_));
  }

 private:
  bool improves(std::optional<Script> candidate) {
    if (!candidate) return false;
    spent_ += candidate->jobs.size();
    simulator_.play(std::move(*candidate));
    if (!is_shown_()) return false;
    best_ = simulator_.script();
    return true;
  }

  void drop_jobs() {
    for (std::size_t count = std::max<std::size_t>(best_.jobs.size() / 2, 1); count > 0; count /= 2) {
      for (std::size_t first = 0; first < best_.jobs.size() && spent_ < budget_;) {
        if (!improves(without_jobs(best_, first, count))) first += count;
      }
    }
  }

  bool simplify_jobs() {
    bool has_changed = false;
    for (const JobId job : best_.jobs.ids()) {
      const auto is_enough = [&](Workload& plainer) {
        Script candidate = best_;
        candidate.jobs[job].made_up = std::move(plainer);
        return improves(std::move(candidate));
      };
      while (!best_.jobs[job].sample && is_set(best_.jobs[job].queue) && spent_ < budget_) {
        std::vector<Workload> plainer = plainer_than(simulator_.context(), best_.jobs[job]);
        if (std::ranges::none_of(plainer, is_enough)) break;
        has_changed = true;
      }
    }
    return has_changed;
  }

  Simulator& simulator_;
  const std::function<bool()>& is_shown_;
  Script best_;
  /// In jobs that are submitted.
  std::size_t budget_;
  std::size_t spent_ = 0;
};

}  // namespace

void Simulator::shrink(const std::function<bool()>& is_shown) { Shrinker(*this, is_shown).run(); }

}  // namespace kueuec::verifier
