// Simulator::shrink: fewer jobs, then plainer ones, then fewer steps, and then jobs of everyday sizes.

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
    std::erase_if(step.finish_pods, [&](const FinishedPods& pods) { return is_dropped(pods.job); });
  }
  return script;
}

/// Two steps that submit copies of one sample read better as one.
std::optional<Script> with_steps_joined(Script script, std::size_t index) {
  Script::Step& first = script.steps[index];
  const Script::Step& second = script.steps[index + 1];
  const auto sample_of = [&](const Script::Step& step) {
    return step.submit.empty() || script.jobs[step.submit.front()].admission != nullptr
               ? nullptr
               : script.jobs[step.submit.front()].sample;
  };
  if (first.is_cut_short || second.is_cut_short || !second.finish_pods.empty()) return std::nullopt;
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
    if (pod_set.min_count) copy().min_count.reset();
    const ResourceList& requests = pod_set.pod.containers.front().requests;
    for (const auto& [resource, quantity] : requests) {
      if (requests.size() > 1) copy().pod.containers.front().requests.erase(resource);
      const Int128 unit = round_unit(resource).units();
      const Int128 amount = quantity.as_request(resource).units();
      const Int128 rounded = amount - amount % unit;
      for (const Int128 rounder : {rounded, rounded + unit}) {
        if (amount != rounded && rounder > 0 && pod_set.count == 1 && traffic.largest.empty())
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

/// Smaller jobs that hold as much as a made-up one that would fill many nodes: copies of a sample of its
/// queue, or jobs of one node each.
std::vector<std::vector<Job>> everyday_jobs_for(const VerificationContext& context, const Job& job) {
  constexpr Int128 many_nodes = 8;
  constexpr Int128 max_copies = 128;
  constexpr Amount usual_devices_on_a_node(8);
  constexpr std::size_t max_samples = 3;
  if (job.sample || !is_set(job.queue) || job.made_up.pod_sets.size() != 1 || job.accepts_partial_admission())
    return {};
  const Table& table = context.table();
  const PodSet& pods = job.made_up.pod_sets.front();
  const ResourceList& requests = pods.pod.containers.front().requests;
  if (requests.size() != 1 || table.queues[job.queue].covers_pods) return {};
  const std::string& resource = requests.begin()->first;
  const Int128 amount = requests.begin()->second.as_request(resource).times(pods.count).units();
  Amount node;
  for (const FlavorId flavor : table.flavors.ids())
    node = std::max(node, context.largest_node({flavor, table.find_resource(resource)}));
  if (node.is_zero() && resource.contains('/')) node = usual_devices_on_a_node;
  if (node.is_zero() || amount <= node.units() * many_nodes) return {};

  const auto resized = [&](Int128 size) {
    Job part = job;
    const bool is_too_large = size > node.units();
    PodSet& pod_set = part.made_up.pod_sets.front();
    pod_set.count = is_too_large ? static_cast<std::int32_t>(std::min(size, max_copies)) : 1;
    pod_set.pod.containers.front().requests[resource] =
        Quantity::from_amount(Amount(size / pod_set.count), resource);
    return part;
  };
  std::vector<std::vector<Job>> choices;
  const auto add_copies = [&](const Job& copy, Int128 size) {
    if (size == 0 || size > amount || amount / size > max_copies) return;
    choices.emplace_back(static_cast<std::size_t>(amount / size), copy);
    if (amount % size > 0) choices.back().push_back(resized(amount % size));
  };
  for (const Sample* sample : context.traffic(job.queue).samples) {
    Amount size;
    for (const PodSetSpec& pod_set : sample->spec.pod_sets) {
      if (const auto request = pod_set.requests.find(resource); request != pod_set.requests.end())
        size += request->second.times(pod_set.count);
    }
    if (sample->is_let_in && choices.size() < max_samples) add_copies(copy_of(*sample), size.units());
  }
  add_copies(resized(node.units()), node.units());
  return choices;
}

/// Nothing if the job ends, since that takes a line for each of them.
std::optional<Script> with_job_replaced(Script script, JobId job, std::vector<Job> parts) {
  const auto ends_it = [&](const Script::Step& step) {
    return std::ranges::contains(step.finish, job) ||
           std::ranges::contains(step.finish_pods, job, &FinishedPods::job);
  };
  const auto step = std::ranges::find(script.steps, std::vector{job}, &Script::Step::submit);
  if (step == script.steps.end() || std::ranges::any_of(script.steps, ends_it)) return std::nullopt;
  const bool has_remainder = parts.front().sample != parts.back().sample ||
                             (parts.back().sample == nullptr &&
                              parts.front().made_up.pod_sets.front().pod.containers.front().requests !=
                                  parts.back().made_up.pod_sets.front().pod.containers.front().requests);
  step->submit.clear();
  for (Job& part : parts) step->submit.push_back(script.jobs.add(std::move(part)));
  if (has_remainder) {
    const JobId last = step->submit.back();
    step->submit.pop_back();
    script.steps.insert(step + 1, {.submit = {last}});
  }
  return script;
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
    simplify_steps();
    spent_ = 0;
    for (std::size_t index = 0; index + 1 < best_.steps.size() && spent_ < budget_;) {
      if (!improves(with_steps_joined(best_, index))) ++index;
    }
    // Each replacement renumbers the jobs after it.
    for (std::size_t index = best_.jobs.size(); index-- > 0 && spent_ < budget_;) {
      const auto job = static_cast<JobId>(index);
      for (std::vector<Job>& parts : everyday_jobs_for(simulator_.context(), best_.jobs[job])) {
        if (improves(with_job_replaced(best_, job, std::move(parts)))) break;
      }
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

  void simplify_steps() {
    for (std::size_t index = best_.steps.size(); index-- > 0 && spent_ < budget_;) {
      const auto try_to = [&](auto change) {
        Script candidate = best_;
        change(candidate.steps[index]);
        improves(std::move(candidate));
      };
      if (best_.steps[index].is_cut_short) try_to([](Script::Step& step) { step.is_cut_short = false; });
      if (!best_.steps[index].finish_pods.empty())
        try_to([](Script::Step& step) { step.finish_pods.clear(); });
      index = std::min(index, best_.steps.size());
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
