#include <algorithm>
#include <array>
#include <cassert>

#include "compiler/policy/metadata.h"
#include "runtime/controller/job_kind.h"

namespace kueuec::controller {
namespace {

constexpr kube::Resource jobs{"batch", "v1", "jobs", "Job"};

constexpr std::string_view equal_completions_annotation = "kueue.x-k8s.io/job-completions-equal-parallelism";

/// The API server puts these on the template, and the Job's selector needs them.
constexpr auto generated_labels =
    std::to_array<std::string_view>({"job-name", "controller-uid", "batch.kubernetes.io/controller-uid"});

std::int32_t pods_at_once(const Value& spec) {
  const std::int64_t parallelism = spec["parallelism"].integer().value_or(1);
  return static_cast<std::int32_t>(
      std::min(parallelism, spec["completions"].integer().value_or(parallelism)));
}

class BatchJob final : public JobKind {
 public:
  const kube::Resource& resource() const override { return jobs; }

  JobState state(const Value& job) const override {
    JobState state{
        .suspended = job["spec"]["suspend"].is_true(),
        .has_pods = job["status"]["active"].integer().value_or(0) > 0,
        .frozen = !job["status"]["startTime"].is_null(),
    };
    for (const std::string_view type : {"Complete", "Failed"}) {
      const Value& condition = find_condition(job, type);
      if (condition["status"].text() == "True") {
        state.end = {type == "Complete", std::string(condition["message"].text())};
      }
    }
    return state;
  }

  std::vector<JobPodSet> pod_sets(const Value& job) const override {
    Value pod_template = job["spec"]["template"];
    for (const std::string_view label : generated_labels)
      pod_template.at("metadata").at("labels").erase(label);
    return {{std::move(pod_template), pods_at_once(job["spec"])}};
  }

  void set_pod_sets(Value& job, std::span<const JobPodSet> pod_sets) const override {
    assert(pod_sets.size() == 1);
    const bool completions_follow = kube::annotation_of(job, equal_completions_annotation) == "true";
    Value& spec = job.at("spec");
    Value pod_template = pod_sets.front().pod_template;
    for (const std::string_view label : generated_labels) {
      const Value& value = spec["template"]["metadata"]["labels"][label];
      if (!value.is_null()) pod_template.at("metadata").at("labels").at(label) = value;
    }
    spec.at("template") = std::move(pod_template);

    const std::int32_t count = pod_sets.front().count;
    if (count == pods_at_once(spec)) return;
    spec.at("parallelism") = count;
    // Only an indexed Job lets its completions change.
    if (completions_follow && spec["completionMode"].text() == "Indexed") spec.at("completions") = count;
  }

  void set_suspended(Value& job, bool suspended) const override { job.at("spec").at("suspend") = suspended; }

  void thaw(Value& job) const override { job.at("status").erase("startTime"); }
};

}  // namespace

const JobKind& batch_job_kind() {
  static const BatchJob kind;
  return kind;
}

}  // namespace kueuec::controller
