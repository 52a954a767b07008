#include "runtime/controller/plan/job_driver.h"

#include <algorithm>

#include "compiler/jobs/job.h"
#include "runtime/controller/api/names.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/plan/compose.h"

namespace kueuec::controller {

JobDriver::JobDriver(const ObservedState& observed, const Policy& policy)
    : observed_(&observed),
      policy_(&policy),
      pod_sets_(kind().pod_sets(job(), or_null(observed.companion))),
      fence_(fence_of(observed)) {
  if (!observed.workload) {
    const bool has_slices = is_elastic(kind().description(), job());
    is_injected_ = has_slices ? are_marked(pod_sets_) : are_injected(pod_sets_, observed.name);
    return;
  }
  const Value& workload = *observed.workload;
  // Under some of its settings Kueue leaves no mark on the templates of a job that it starts.
  is_injected_ =
      are_injected(pod_sets_, observed.name, first_slice_of(workload)) ||
      (observed.is_admitted() &&
       (observed.state.frozen || !observed.state.suspended || observed.object.evicted) &&
       !std::ranges::equal(pod_sets_, restore_pod_sets(pod_sets_, workload), agree_in_size_and_injection) &&
       matches_admission());
}

std::expected<Value, std::string> JobDriver::wanted_workload() const {
  return compose_workload(*observed_, original(), *policy_);
}

std::vector<std::int32_t> JobDriver::reclaimable_pods() const {
  // Its quota follows its size instead.
  if (is_elastic(kind().description(), job())) return {};
  return kind().reclaimable_pods(job(), or_null(observed_->companion));
}

std::optional<Write> JobDriver::tidy() const {
  for (const kube::Object& dependent : observed_->dependents) {
    if (std::optional<Write> write = kind().steer(job(), *dependent)) return write;
  }
  return std::nullopt;
}

bool JobDriver::is_fenced() const {
  return fence_.empty() || kube::annotation_of(job(), api::fence_annotation) == fence_;
}

bool JobDriver::is_started() const {
  return !observed_->state.suspended && (is_injected_ || matches_admission());
}

bool JobDriver::matches_admission() const {
  const Value& workload = *observed_->workload;
  if (!missing_flavor(*observed_->object.admission, *policy_).empty() ||
      workload["spec"]["podSets"].items().size() != pod_sets_.size())
    return false;
  const auto injected =
      inject(restore_pod_sets(pod_sets_, workload), workload, *observed_->object.admission, *policy_);
  return injected && agree_but_for_marks(*injected, pod_sets_);
}

Value JobDriver::original() const {
  Value written = job();
  if (is_injected_) kind().set_pod_sets(written, or_null(observed_->companion), original_pod_sets());
  return written;
}

std::vector<JobPodSet> JobDriver::original_pod_sets() const {
  if (!is_injected_) return pod_sets_;
  return observed_->workload ? restore_pod_sets(pod_sets_, *observed_->workload)
                             : restore_pod_sets(pod_sets_, Value());
}

std::optional<Write> JobDriver::stop(std::string why) const {
  const JobState& state = observed_->state;
  if (!state.suspended) {
    Value suspended = job();
    kind().set_suspended(suspended, true);
    Write write = update(std::move(suspended), "suspend the job");
    write.events.push_back(
        kube::Event::normal(job(), observed_->workload ? "Stopped" : "Suspended", std::move(why)));
    return write;
  }
  if (state.has_pods) return std::nullopt;
  if (is_injected_) return state.frozen ? thaw() : update(original(), "restore the job's pod templates");
  return update(job(), "make sure that no earlier write can start the job");
}

std::expected<std::optional<Write>, std::string> JobDriver::start() const {
  const Admission& admission = *observed_->object.admission;
  const auto injected = inject(original_pod_sets(), *observed_->workload, admission, *policy_);
  if (!injected) return std::unexpected(injected.error());
  if (observed_->state.frozen && *injected != pod_sets_) return thaw();

  Value started = job();
  kind().set_pod_sets(started, or_null(observed_->companion), *injected);
  if (kind().must_be_injected_first() &&
      !std::ranges::equal(*injected, pod_sets_, agree_in_size_and_injection)) {
    Write write = update(std::move(started), "send the job's pods to their flavors' nodes");
    write.purpose = Write::Purpose::Start;
    return write;
  }
  kind().set_suspended(started, false);
  Write write = update(std::move(started), "start the job");
  write.events.push_back(
      kube::Event::normal(job(), "Started", "Admitted by ClusterQueue " + admission.queue));
  write.purpose = Write::Purpose::Start;
  return write;
}

Write JobDriver::thaw() const {
  Value thawed = job();
  kind().thaw(thawed);
  return {Write::Verb::UpdateStatus, &kind().resource(), std::move(thawed),
          "let the job's pod templates be changed"};
}

Write JobDriver::update(Value job, std::string description) const {
  // Kueue leaves its own on a job that it was stopping when it handed over.
  for (const std::string_view key : {api::stopping_annotation, api::fence_annotation}) {
    if (!kube::annotation_of(job, key).empty()) job.at("metadata").at("annotations").erase(key);
  }
  if (!fence_.empty()) job.at("metadata").at("annotations").at(api::fence_annotation) = fence_;
  return {Write::Verb::Update, &kind().resource(), std::move(job), std::move(description)};
}

}  // namespace kueuec::controller
