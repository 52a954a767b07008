#include "runtime/controller/plan/limits.h"

#include "compiler/jobs/job.h"
#include "runtime/controller/plan/remote_copies.h"

namespace kueuec::controller {

std::vector<std::string> limits_met_by(const ObservedState& observed) {
  const Workload& workload = observed.object.workload;
  std::vector<std::string> limits;
  if (!(*observed.workload)["spec"]["preemptionGates"].items().empty())
    limits.emplace_back("its preemption gates are not honoured");
  if (!observed.object.replaces.empty() && observed.kind == nullptr)
    limits.emplace_back("it is a slice of another controller's job, and needs quota for all of its pods");
  if (observed.job && kube::annotation_of(*observed.job, elastic_annotation) == "true" &&
      !observed.kind->description().can_be_elastic)
    limits.emplace_back("its kind cannot be elastic: a change of size stops the job and queues it again");
  if (observed.job && observed.kind->is_scaled_in_place() && observed.object.admission &&
      !workload.pod_sets.empty() &&
      (*observed.job)["spec"]["replicas"].integer() > workload.pod_sets.front().count)
    limits.emplace_back(
        "its StatefulSet has grown, and the new pods stay gated until it is scaled to zero and back");
  if (const std::string part =
          observed.job ? observed.kind->description().adapter->find_uncounted_part(*observed.job) : "";
      !part.empty())
    limits.push_back("it is not charged for all that it asks for: " + part);
  if (std::string obstacle = worker_of(*observed.workload).empty() ? "" : why_not_dispatched(observed);
      !obstacle.empty())
    limits.push_back("it runs on a MultiKueue worker, and " + obstacle);
  return limits;
}

}  // namespace kueuec::controller
