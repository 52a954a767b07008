#include "verifier/simulation/simulator.h"

#include <charconv>

#include <fmt/format.h>

#include "compiler/jobs/requests.h"
#include "runtime/scenario/replay.h"

namespace kueuec::verifier {
namespace {

/// A flavor resource that the job was given and was not meant to have.
std::optional<FlavorResource> find_stray_flavor_resource(const Table& table, const Admission& admission,
                                                         std::span<const FlavorId> wanted) {
  for (const PodSetAssignment& pod_set : admission.pod_sets) {
    for (const auto& [resource, flavor] : pod_set.flavors) {
      const FlavorResource flavor_resource{table.find_flavor(flavor), table.find_resource(resource)};
      if (flavor_resource.resource != table.pods && !std::ranges::contains(wanted, flavor_resource.flavor))
        return flavor_resource;
    }
  }
  return std::nullopt;
}

/// Takes all that is free of a flavor resource, in jobs of halving size.
void fill(Simulator& simulator, const Job& like, FlavorResource flavor_resource,
          std::vector<JobId>& fillers) {
  const VerificationContext& context = simulator.context();
  const Table& table = context.table();
  Amount size = std::min(
      table.slots[table.find_slot(table.queues[like.queue].quota_node, flavor_resource)].potential_available,
      Amount::largest_request());
  for (; size.is_positive(); size = Amount(size == Amount(1) ? 0 : (size.units() + 1) / 2)) {
    const JobId job =
        simulator.step({make_job(context, like.queue, {{flavor_resource, size}}, *like.workload().priority)})
            .front();
    const std::optional<Admission> admission = simulator.admission(job);
    if (admission && !find_stray_flavor_resource(table, *admission, {&flavor_resource.flavor, 1})) {
      fillers.push_back(job);
    } else {
      simulator.step({}, {job});
    }
  }
}

}  // namespace

Clock::Clock() : now_(default_scenario_start) {}

void Clock::stamp(WorkloadSpec& spec, std::size_t number) {
  spec.uid.assign(12, '0');
  for (auto digit = spec.uid.rbegin(); number > 0; number /= 10)
    *digit++ = static_cast<char>('0' + number % 10);
  spec.queued = now_ = now_.plus_seconds(1);
}

void Simulator::reset() {
  // Building a cluster costs as much as the policy is large, so one is reused unless it remembers past usage.
  if (!cluster_ || context_.table().usage_accounting)
    cluster_.emplace(context_.policy(), context_.shared_table());
  for (const WorkloadSpec& job : specs_) cluster_->finish(job.key());
  earlier_ = nullptr;
  script_ = {};
  specs_ = {};
  records_.clear();
  clock_ = {};
}

void Simulator::take_over(const Simulator& earlier) {
  reset();
  earlier_ = &earlier;
  clock_ = earlier.clock_;
  specs_ = earlier.specs_;
  script_.jobs = earlier.script_.jobs;
  for (const JobId job : specs_.ids()) {
    QueueId& queue = script_.jobs[job].queue;
    queue = context_.table().find_queue(earlier.context_.table().name_of(queue));
    if (const std::optional<Admission> held = earlier.admission(job))
      cluster_->restore(spec(job), *held, spec(job).queued, false);
  }
}

std::vector<JobId> Simulator::step(std::vector<Job> submit, std::vector<JobId> finish) {
  for (const JobId job : finish) cluster_->finish(spec(job).key());
  Script::Step& step = script_.steps.emplace_back(std::move(finish));
  for (Job& job : submit) {
    WorkloadSpec submitted = job.sample ? job.sample->spec : to_spec(job.made_up, context_.policy());
    submitted.name += fmt::format("-{}", specs_.size() + 1);
    clock_.stamp(submitted, specs_.size());
    cluster_->submit(submitted);
    specs_.add(std::move(submitted));
    step.submit.push_back(script_.jobs.add(std::move(job)));
  }
  StepRecord& record = records_.emplace_back(clock_.next_minute());
  go_on(record.outcome);
  note_borrowing(record);
  return step.submit;
}

void Simulator::note_borrowing(StepRecord& record) {
  const Table& table = context_.table();
  for (const auto& [key, admission] : record.outcome.admitted) {
    const QueueId queue = table.find_queue(admission.queue);
    for (const PodSetAssignment& pod_set : admission.pod_sets) {
      for (const auto& [resource, flavor] : pod_set.flavors) {
        const FlavorResource flavor_resource{table.find_flavor(flavor), table.find_resource(resource)};
        const Amount excess =
            usage(queue, flavor_resource) -
            table.find_quota(table.queues[queue].quota_node, flavor_resource)->nominal.value;
        if (excess.is_positive()) record.borrowed[{queue, flavor_resource}] = excess;
      }
    }
  }
}

void Simulator::play(Script script) {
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

JobId Simulator::job_named(std::string_view key) const {
  // A name ends in the job's number, from 1.
  std::uint32_t number = 0;
  std::from_chars(key.data() + key.rfind('-') + 1, key.data() + key.size(), number);
  assert(spec(static_cast<JobId>(number - 1)).key() == key);
  return static_cast<JobId>(number - 1);
}

Amount Simulator::usage(QueueId queue, FlavorResource flavor_resource) {
  const Table& table = context_.table();
  const SlotId slot = table.find_slot(table.queues[queue].quota_node, flavor_resource);
  return is_set(slot) ? cluster_->engine().usage(slot) : Amount();
}

bool is_admitted_alone(Simulator& simulator, Job job) {
  simulator.reset();
  return simulator.admission(simulator.step({std::move(job)}).front()).has_value();
}

std::vector<JobGroup> jobs_holding(const VerificationContext& context, QueueId queue,
                                   std::map<FlavorResource, Amount> amounts, std::int32_t priority) {
  const std::vector flavors = {amounts.begin()->first.flavor};
  std::vector<JobGroup> job_groups;
  for (auto& [flavor_resource, amount] : amounts) {
    const Amount most = context.traffic(queue).largest_request(flavor_resource.resource);
    if (amount <= most || most.is_zero()) continue;
    const Int128 copies = std::min<Int128>((amount.units() - 1) / most.units(), max_jobs);
    job_groups.push_back({make_job(context, queue, {{flavor_resource, most}}, priority),
                          static_cast<std::size_t>(copies), flavors});
    amount -= Amount(copies * most.units());
  }
  job_groups.push_back({make_job(context, queue, amounts, priority), 1, flavors});
  return job_groups;
}

void admit_group(Simulator& simulator, const JobGroup& job_group) {
  std::vector<JobId> to_finish;
  bool is_stuck = false;
  for (std::size_t missing = job_group.copies, round = 0; missing > 0 && !is_stuck && round < 64; ++round) {
    if (simulator.script().jobs.size() + missing > max_jobs) break;
    std::optional<FlavorResource> stray;
    for (const JobId job : simulator.step(std::vector(missing, job_group.job))) {
      const std::optional<Admission> admission = simulator.admission(job);
      const std::optional<FlavorResource> flavor_resource =
          admission ? find_stray_flavor_resource(simulator.context().table(), *admission, job_group.flavors)
                    : std::nullopt;
      is_stuck |= !admission;
      if (flavor_resource) stray = flavor_resource;
      if (admission && !flavor_resource) {
        --missing;
      } else {
        to_finish.push_back(job);
      }
    }
    if (stray && !job_group.job.sample) fill(simulator, job_group.job, *stray, to_finish);
  }
  if (!to_finish.empty()) simulator.step({}, std::move(to_finish));
}

}  // namespace kueuec::verifier
