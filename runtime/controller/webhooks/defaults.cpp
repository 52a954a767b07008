#include "runtime/controller/webhooks/defaults.h"

#include "compiler/base/owners.h"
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

/// Whether a parent is queued takes a look at it, which is left to the leader. That is too late for a pod,
/// but the pods of a job that was started say so.
bool is_left_to_parent(const JobKind& kind, const Value& job, const ManagedJobsFilter& managed_jobs) {
  if (!kind.is_pod()) {
    const std::string_view holder = kube::annotation_of(job["spec"]["template"], api::parent_annotation);
    return managed_jobs.may_be_part_of_another(job) ||
           (kind.is_gated() && !holder.empty() && holder != kind.description().name);
  }
  return !controller_of(job).is_null() &&
         (!kube::annotation_of(job, api::workload_annotation).empty() ||
          managed_jobs.is_part_of_foreign_job(job) ||
          (managed_jobs.may_be_part_of_another(job) && kube::label_of(job, queue_name_label).empty()));
}

}  // namespace

Value defaulted_job(const JobKind& kind, Value job, bool is_new, const Settings& settings,
                    const ManagedJobsFilter& managed_jobs) {
  const bool is_pod = kind.is_pod();
  if (is_pod && !kube::annotation_of(job, api::parent_annotation).empty() &&
      ownership_of(job, settings) > Ownership::Marked) {
    gate_pod(job);
    return job;
  }
  const std::string space(kube::namespace_of(job));
  if (!managed_jobs.covers_namespace(space) || (is_pod && !settings.queues_plain_pods) ||
      kind.description().ignored.holds_for(job) || is_left_to_parent(kind, job, managed_jobs))
    return job;
  if (is_new && kube::label_of(job, queue_name_label).empty() && managed_jobs.default_queue_since(space))
    job.at("metadata").at("labels").at(queue_name_label) = default_local_queue;
  if (!managed_jobs.covers(job)) return job;
  kind.hold(job);
  if (is_new && managed_jobs.is_for_workers(job)) leave_to_workers(kind.description(), job);
  return job;
}

}  // namespace kueuec::controller
