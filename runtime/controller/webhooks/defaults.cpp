#include "runtime/controller/webhooks/defaults.h"

#include "compiler/jobs/job.h"
#include "compiler/jobs/pod_group.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/plan/pod.h"

namespace kueuec::controller {
namespace {

/// A job that names some third controller is left to that one.
void leave_to_workers(const KindDescription& kind, Value& job) {
  if (kind.managed_by.empty()) return;
  if (const std::string_view manager = kind.managed_by.in(job).text();
      manager.empty() || manager == kind.operator_name)
    kind.managed_by.make_in(job) = multikueue_controller;
}

}  // namespace

std::expected<Value, std::string> JobDefaulter::defaulted(const JobKind& kind, Value job,
                                                          const Value& old) const {
  const bool is_new = old.is_null();
  if (kind.is_pod() && is_new && !kube::annotation_of(job, api::parent_annotation).empty() &&
      ownership_of(job, *settings_) > Ownership::Marked) {
    gate_pod(job);
    return job;
  }

  const bool is_resumed = !is_new && !kind.is_gated() && kind.is_suspended(old) && !kind.is_suspended(job);
  const bool is_remarked = kind.is_gated() && !kind.is_pod();
  if ((!is_new && !is_resumed && !is_remarked) || !is_ours(kind, job)) return job;
  const Management management = management_of(
      {.names_queue = !kube::label_of(job, queue_name_label).empty(),
       .has_default_queue = is_new && managed_jobs_->default_queue_since(kube::namespace_of(job))},
      settings_->managed_jobs);
  if (!is_managed(management)) return job;

  const std::expected<bool, std::string> is_queued = is_queued_itself(job);
  if (!is_queued) return std::unexpected(is_queued.error());
  if (!*is_queued) return job;
  if (is_resumed) return held_unless_admitted(kind, std::move(job));
  if (management == Management::QueuedByDefault)
    job.at("metadata").at("labels").at(queue_name_label) = default_local_queue;
  kind.hold(job);
  if (is_new && managed_jobs_->is_for_workers(job)) leave_to_workers(kind.description(), job);
  return job;
}

std::expected<bool, std::string> JobDefaulter::is_queued_itself(const Value& job) const {
  if (!managed_jobs_->covers_namespace(kube::namespace_of(job))) {
    // The API server has the same selector, and may know labels that we have not seen yet.
    const std::expected<bool, std::string> is_managed =
        settings_->managed_jobs.namespaces ? lookup_.is_in_managed_namespace(job) : false;
    if (is_managed != true) return is_managed;
  }
  return lookup_.has_queued_ancestor(job).transform(std::logical_not());
}

bool JobDefaulter::is_ours(const JobKind& kind, const Value& job) const {
  // As with the StatefulSets of a LeaderWorkerSet, another kind may have marked its pods already.
  const JobKind* holder = kind.is_gated() ? maker_of(job["spec"]["template"], *settings_) : nullptr;
  return (!kind.is_pod() || settings_->queues_plain_pods) && !kind.description().ignored.holds_for(job) &&
         (holder == nullptr || holder == &kind || !holder->makes_pod_groups());
}

/// Kueue resumes jobs too, while it still leads beside our webhooks.
std::expected<Value, std::string> JobDefaulter::held_unless_admitted(const JobKind& kind, Value job) const {
  return lookup_.is_admitted(job).transform([&](bool is_admitted) {
    if (!is_admitted) kind.set_suspended(job, true);
    return std::move(job);
  });
}

}  // namespace kueuec::controller
