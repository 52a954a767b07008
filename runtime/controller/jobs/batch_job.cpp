#include <algorithm>
#include <array>
#include <cassert>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/jobs/job.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/names.h"
#include "runtime/controller/jobs/kinds.h"

namespace kueuec::controller {
namespace {

/// The API server puts these on the template, and the Job's selector needs them.
constexpr auto generated_labels =
    std::to_array<std::string_view>({"job-name", "controller-uid", "batch.kubernetes.io/controller-uid"});

/// It adds this one too, which Kueue keeps in a Workload. A prebuilt Workload may lack it.
constexpr std::string_view name_label = "batch.kubernetes.io/job-name";

std::int32_t pods_at_once(const Value& spec) {
  const std::int64_t parallelism = spec["parallelism"].integer().value_or(1);
  return static_cast<std::int32_t>(
      std::min(parallelism, spec["completions"].integer().value_or(parallelism)));
}

bool is_indexed(const Value& job) { return job["spec"]["completionMode"].text() == "Indexed"; }

bool do_completions_follow(const Value& job) {
  return std::ranges::contains(spelled_as("true", "True", "TRUE", "t", "T", "1"),
                               kube::annotation_of(job, api::equal_completions_annotation));
}

/// How many of the indexes in a list like `1,3-5` are below `limit`.
std::int64_t count_indexes(std::string_view list, std::int64_t limit) {
  std::int64_t count = 0;
  for (const llvm::StringRef range : llvm::split(list, ',')) {
    const auto [first_text, last_text] = range.split('-');
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    if (llvm::to_integer(first_text, first, 10) &&
        llvm::to_integer(last_text.empty() ? first_text : last_text, last, 10))
      count += std::max<std::int64_t>(std::min<std::int64_t>(last, limit - 1) - first + 1, 0);
  }
  return count;
}

std::string objection_to_minimum(const Value& job, const Value& old) {
  const std::string_view text = kube::annotation_of(job, min_parallelism_annotation);
  const std::string_view old_text = kube::annotation_of(old, min_parallelism_annotation);
  if (!old_text.empty() && !old["spec"]["suspend"].is_true() &&
      old["spec"]["parallelism"] != job["spec"]["parallelism"])
    return "the parallelism of a Job that accepts partial admission cannot change while it runs";
  if (text.empty() || text == old_text) return "";
  const std::int32_t count = pods_at_once(job["spec"]);
  if (std::int32_t least = 0; llvm::to_integer(text, least, 10) && least > 0 && least < count) return "";
  return fmt::format("`{}` must be a whole number above 0 and below the Job's {} pods",
                     min_parallelism_annotation, count);
}

/// The worker's API server makes these afresh from the copy's UID.
void drop_selector(Value& job) {
  if (job["spec"]["manualSelector"].is_true()) return;
  job.at("spec").erase("selector");
  for (const std::string_view label : {"controller-uid", "batch.kubernetes.io/controller-uid"}) {
    job.at("metadata").at("labels").erase(label);
    job.at("spec").at("template").at("metadata").at("labels").erase(label);
  }
}

class BatchJob final : public JobKind {
 public:
  using JobKind::JobKind;

  JobState state(const Value& job, const Value& companion) const override {
    JobState state = JobKind::state(job, companion);
    const Value& status = job["status"];
    state.frozen = !status["startTime"].is_null();
    state.is_ready = status["ready"].integer().value_or(0) + status["succeeded"].integer().value_or(0) +
                         std::ssize(status["uncountedTerminatedPods"]["succeeded"].items()) >=
                     pods_at_once(job["spec"]);
    return state;
  }

  std::vector<FoundPodSet> find_pod_sets(const Field& job, const Value& companion) const override {
    std::vector<FoundPodSet> pod_sets = JobKind::find_pod_sets(job, companion);
    for (const std::string_view label : generated_labels)
      pod_sets.front().pod_template.at("metadata").at("labels").erase(label);
    return pod_sets;
  }

  std::vector<std::int32_t> reclaimable_pods(const Value& job, const Value& /*companion*/) const override {
    const Value& status = job["status"];
    const std::int64_t parallelism = job["spec"]["parallelism"].integer().value_or(1);
    const std::int64_t completions = job["spec"]["completions"].integer().value_or(parallelism);
    const std::int64_t done = is_indexed(job)
                                  ? count_indexes(status["completedIndexes"].text(), completions) +
                                        count_indexes(status["failedIndexes"].text(), completions)
                                  : status["succeeded"].integer().value_or(0);
    if (parallelism <= 1 || done == 0) return {0};
    // Counted from the pods that it has quota for, which are fewer than its parallelism if its completions
    // are.
    const std::int64_t still_needed = std::max<std::int64_t>(completions - done, 0);
    return {static_cast<std::int32_t>(std::max<std::int64_t>(pods_at_once(job["spec"]) - still_needed, 0))};
  }

  std::string objection_to(const Value& job, const Value& old) const override {
    const Value& spec = job["spec"];
    if (do_completions_follow(job) && (!is_indexed(job) || spec["parallelism"].integer().value_or(1) !=
                                                               spec["completions"].integer().value_or(1))) {
      return fmt::format("`{}` needs an Indexed Job whose completions equal its parallelism",
                         api::equal_completions_annotation);
    }
    const bool is_running = !old.is_null() && !old["spec"]["suspend"].is_true() && !spec["suspend"].is_true();
    if (is_running && do_completions_follow(job) != do_completions_follow(old))
      return fmt::format("`{}` cannot change while the Job runs", api::equal_completions_annotation);
    if (is_elastic(description(), job) && !kube::annotation_of(job, min_parallelism_annotation).empty())
      return fmt::format("an elastic Job cannot have `{}`", min_parallelism_annotation);
    return objection_to_minimum(job, old);
  }

  void set_pod_sets(Value& job, const Value& /*companion*/,
                    std::span<const JobPodSet> pod_sets) const override {
    assert(pod_sets.size() == 1);
    const bool completions_follow = do_completions_follow(job);
    const bool can_change_completions = is_indexed(job);
    Value& spec = job.at("spec");
    Value pod_template = pod_sets.front().pod_template;
    const auto keep = [&](std::string_view label) {
      const Value& value = spec["template"]["metadata"]["labels"][label];
      if (!value.is_null()) pod_template.at("metadata").at("labels").at(label) = value;
    };
    std::ranges::for_each(generated_labels, keep);
    keep(name_label);
    spec.at("template") = std::move(pod_template);

    const std::int32_t count = pod_sets.front().count;
    if (count == pods_at_once(spec)) return;
    spec.at("parallelism") = count;
    if (completions_follow && can_change_completions) spec.at("completions") = count;
  }

  bool is_validated_as_a_part() const override { return true; }
  /// The API server has better words for what is wrong with them.
  std::string objection_to_pod_sets(const Value& /*job*/) const override { return ""; }

  void adapt_for_worker(Value& copy) const override {
    JobKind::adapt_for_worker(copy);
    drop_selector(copy);
  }

  /// A Job that has moved to another worker counts from the start there, and the API server lets neither its
  /// counts fall nor its start change.
  Value status_like(const Value& job, const Value& copy) const override {
    const Value& own = job["status"];
    Value status = copy["status"];
    if (!own["startTime"].is_null()) status.at("startTime") = own["startTime"];
    for (const std::string_view count : {"succeeded", "failed"}) {
      if (own[count].integer() > status[count].integer()) status.at(count) = own[count];
    }
    return status;
  }

  Value status_at_rest(const Value& job) const override {
    Value status = job["status"];
    for (const std::string_view count : {"active", "ready", "terminating"}) status.erase(count);
    // Later versions of Kubernetes let a Job's pod template change only while it says this.
    Value& suspended = entry_in(status.at("conditions"), "type", "Suspended");
    suspended.at("status") = "True";
    suspended.at("reason") = "JobSuspended";
    suspended.at("message") = "No worker runs it";
    return status;
  }

  void thaw(Value& job) const override { job.at("status").erase("startTime"); }
};

}  // namespace

SharedKind make_batch_job(KindDescription description) {
  return std::make_shared<const BatchJob>(std::move(description));
}

}  // namespace kueuec::controller
