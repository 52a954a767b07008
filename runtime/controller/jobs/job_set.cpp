// A JobSet, and a TrainJob, which becomes one.

#include <algorithm>
#include <ranges>

#include "compiler/jobs/pod_template.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/jobs/kinds.h"

namespace kueuec::controller {
namespace {

/// Each pod set is some Jobs, which are its subgroups, and the status counts those.
class JobSet : public JobKind {
 public:
  JobSet(KindDescription description, std::string_view status_key)
      : JobKind(std::move(description)), status_key_(status_key) {}

  JobState state(const Value& job, const Value& companion) const override {
    JobState state = JobKind::state(job, companion);
    state.is_ready =
        !state.suspended &&
        std::ranges::all_of(find_quietly(job, companion), [&](const FoundPodSet& pod_set) {
          return jobs_that_are("ready", job, pod_set) + jobs_that_are("succeeded", job, pod_set) >=
                 pod_set.ranking.subgroups;
        });
    return state;
  }

  std::vector<std::int32_t> reclaimable_pods(const Value& job, const Value& companion) const override {
    const auto finished_pods = [&](const FoundPodSet& pod_set) {
      const std::int32_t jobs = pod_set.ranking.subgroups;
      const std::int64_t done = jobs_that_are("succeeded", job, pod_set);
      return done > 0 && done <= jobs ? pod_set.count / jobs * static_cast<std::int32_t>(done) : 0;
    };
    return {std::from_range, find_quietly(job, companion) | std::views::transform(finished_pods)};
  }

 private:
  std::int64_t jobs_that_are(std::string_view state, const Value& job, const FoundPodSet& pod_set) const {
    return entry_named(job["status"][status_key_], pod_set.name)[state].integer().value_or(0);
  }

  std::string_view status_key_;
};

/// Its templates are its runtime's, and what admission adds goes into a patch of them.
class TrainJob final : public JobSet {
 public:
  explicit TrainJob(KindDescription description) : JobSet(std::move(description), "jobsStatus") {}

  /// Trainer's webhook lets the patches change only in a job that stays suspended.
  bool must_be_injected_first() const override { return true; }

  void set_pod_sets(Value& job, const Value& companion, std::span<const JobPodSet> pod_sets) const override {
    Value& patch = own_patch(job) = Value::object();
    if (!are_marked(pod_sets)) return;
    Value::Array parts;
    for (const auto& [plain, wanted] : std::views::zip(find_quietly(job, companion), pod_sets)) {
      Value added = additions_to(plain.pod_template, wanted.pod_template);
      // A patch replaces this list, where it merges the others.
      if (const auto [section, key] = template_tolerations; !added[section][key].is_null())
        added.at(section).at(key) = wanted.pod_template[section][key];
      parts.push_back(Value::object({{"name", plain.name}}));
      parts.back().at("template").at("spec").at("template") = std::move(added);
    }
    patch.at("replicatedJobs") = std::move(parts);
  }

 private:
  /// Under Kueue's name, so that either can go on where the other has stopped.
  static Value& own_patch(Value& job) {
    Value& patch = entry_in(job.at("spec").at("runtimePatches"), "manager", "kueue.x-k8s.io/manager");
    return patch.at("trainingRuntimeSpec").at("template").at("spec");
  }
};

}  // namespace

SharedKind make_job_set(KindDescription description) {
  return std::make_shared<const JobSet>(std::move(description), "replicatedJobsStatus");
}

SharedKind make_train_job(KindDescription description) {
  return std::make_shared<const TrainJob>(std::move(description));
}

}  // namespace kueuec::controller
