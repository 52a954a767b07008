#include "verifier/rehearsal.h"

#include <fmt/format.h>

#include "compiler/jobs/requests.h"
#include "runtime/scenario/replay.h"

namespace kueuec::verifier {
namespace {

/// Shrinking stops once it has submitted this many jobs in all.
constexpr std::size_t shrinking_budget = 30'000;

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

/// A cell that the job was given and was not meant to have.
std::optional<Cell> find_stray_cell(const Table& table, const Admission& admission,
                                    std::span<const FlavorId> wanted) {
  for (const PodSetAssignment& pod_set : admission.pod_sets) {
    for (const auto& [resource, flavor] : pod_set.flavors) {
      const Cell cell{table.find_flavor(flavor), table.find_resource(resource)};
      if (cell.resource != table.pods && !std::ranges::contains(wanted, cell.flavor)) return cell;
    }
  }
  return std::nullopt;
}

/// Takes all that is free of a cell, in jobs of halving size.
void fill(Rehearsal& rehearsal, const Job& like, Cell cell, std::vector<JobId>& fillers) {
  const World& world = rehearsal.world();
  const Table& table = world.table();
  Amount size = std::min(table.slots[table.find_slot(table.queues[like.queue].holder, cell)].ceiling,
                         Amount::largest_request());
  for (; size.is_positive(); size = Amount(size == Amount(1) ? 0 : (size.units() + 1) / 2)) {
    const JobId job =
        rehearsal.step({make_job(world, like.queue, {{cell, size}}, *like.workload().priority)}).front();
    const std::optional<Admission> admission = rehearsal.admission(job);
    if (admission && !find_stray_cell(table, *admission, {&cell.flavor, 1})) {
      fillers.push_back(job);
    } else {
      rehearsal.step({}, {job});
    }
  }
}

}  // namespace

void Rehearsal::reset() {
  // Building a cluster costs as much as the policy is large, so one is reused unless it remembers past usage.
  if (!cluster_ || world_.table().usage_accounting) cluster_.emplace(world_.policy(), world_.shared_table());
  for (const WorkloadSpec& job : specs_) cluster_->finish(job.key());
  script_ = {};
  specs_ = {};
  moments_.clear();
  clock_ = default_scenario_start;
}

std::vector<JobId> Rehearsal::step(std::vector<Job> submit, std::vector<JobId> finish) {
  for (const JobId job : finish) cluster_->finish(spec(job).key());
  Script::Step& step = script_.steps.emplace_back(std::move(finish));
  for (Job& job : submit) {
    WorkloadSpec submitted = job.sample ? job.sample->spec : to_spec(job.made_up, world_.policy());
    submitted.name += fmt::format("-{}", specs_.size() + 1);
    submitted.uid = fmt::format("{:012}", specs_.size());
    submitted.queued = clock_ = clock_.plus_seconds(1);
    cluster_->submit(submitted);
    specs_.add(std::move(submitted));
    step.submit.push_back(script_.jobs.add(std::move(job)));
  }
  clock_ = clock_.plus_seconds(60 - clock_.unix_seconds % 60);
  Moment& moment = moments_.emplace_back(clock_);
  cluster_->settle(clock_, moment.outcome);
  note_borrowing(moment);
  return step.submit;
}

void Rehearsal::note_borrowing(Moment& moment) {
  const Table& table = world_.table();
  for (const auto& [key, admission] : moment.outcome.admitted) {
    const QueueId queue = table.find_queue(admission.queue);
    for (const PodSetAssignment& pod_set : admission.pod_sets) {
      for (const auto& [resource, flavor] : pod_set.flavors) {
        const Cell cell{table.find_flavor(flavor), table.find_resource(resource)};
        const Amount excess =
            usage(queue, cell) - table.find_quota(table.queues[queue].holder, cell)->nominal.value;
        if (excess.is_positive()) moment.borrowed[{queue, cell}] = excess;
      }
    }
  }
}

void Rehearsal::play(Script script) {
  reset();
  Store<JobId, JobId> renumbered(script.jobs.size(), no_id<JobId>);
  for (Script::Step& written : script.steps) {
    if (written.submit.empty() && written.finish.empty()) continue;
    std::vector<Job> jobs;
    jobs.reserve(written.submit.size());
    for (const JobId job : written.submit) jobs.push_back(std::move(script.jobs[job]));
    for (JobId& job : written.finish) job = renumbered[job];
    const std::vector<JobId> ids = step(std::move(jobs), std::move(written.finish));
    for (std::size_t index = 0; index < ids.size(); ++index) renumbered[written.submit[index]] = ids[index];
  }
}

void Rehearsal::shrink(const std::function<bool()>& is_shown) {
  Script best = script_;
  std::size_t spent = 0;
  const auto improves = [&](std::optional<Script> candidate) {
    if (!candidate) return false;
    spent += candidate->jobs.size();
    play(std::move(*candidate));
    if (!is_shown()) return false;
    best = script_;
    return true;
  };
  for (std::size_t count = std::max<std::size_t>(best.jobs.size() / 2, 1); count > 0; count /= 2) {
    for (std::size_t first = 0; first < best.jobs.size() && spent < shrinking_budget;) {
      if (!improves(without_jobs(best, first, count))) first += count;
    }
  }
  spent = 0;
  for (std::size_t index = 0; index + 1 < best.steps.size() && spent < shrinking_budget;) {
    if (!improves(with_steps_joined(best, index))) ++index;
  }
  play(std::move(best));
}

Amount Rehearsal::usage(QueueId queue, Cell cell) {
  const Table& table = world_.table();
  return cluster_->engine().usage(table.name_of(queue), table.flavors[cell.flavor].name,
                                  table.resources[cell.resource]);
}

void move_in(Rehearsal& rehearsal, const Tenant& tenant) {
  std::vector<JobId> to_finish;
  bool is_stuck = false;
  for (std::size_t missing = tenant.copies, round = 0; missing > 0 && !is_stuck && round < 64; ++round) {
    if (rehearsal.script().jobs.size() + missing > max_jobs) break;
    std::optional<Cell> stray;
    for (const JobId job : rehearsal.step(std::vector(missing, tenant.job))) {
      const std::optional<Admission> admission = rehearsal.admission(job);
      const std::optional<Cell> cell =
          admission ? find_stray_cell(rehearsal.world().table(), *admission, tenant.flavors) : std::nullopt;
      is_stuck |= !admission;
      if (cell) stray = cell;
      if (admission && !cell) {
        --missing;
      } else {
        to_finish.push_back(job);
      }
    }
    if (stray && !tenant.job.sample) fill(rehearsal, tenant.job, *stray, to_finish);
  }
  if (!to_finish.empty()) rehearsal.step({}, std::move(to_finish));
}

}  // namespace kueuec::verifier
