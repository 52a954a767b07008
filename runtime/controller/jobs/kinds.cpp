#include "runtime/controller/jobs/kinds.h"

#include <map>

namespace kueuec::controller {

SharedKind make_job_kind(KindDescription description) {
  static const std::map<std::string, SharedKind (*)(KindDescription)> by_resource = {
      {"appwrappers.workload.codeflare.dev", make_app_wrapper},
      {"deployments.apps", make_deployment},
      {"jobs.batch", make_batch_job},
      {"jobsets.jobset.x-k8s.io", make_job_set},
      {"leaderworkersets.leaderworkerset.x-k8s.io", make_leader_worker_set},
      {"mpijobs.kubeflow.org", make_mpi_job},
      {"pods", make_pod},
      {"rayservices.ray.io", make_ray_service},
      {"statefulsets.apps", make_stateful_set},
      {"trainjobs.trainer.kubeflow.org", make_train_job},
  };
  const auto found = by_resource.find(as_resource(description.resource).str());
  return found == by_resource.end() ? std::make_shared<const JobKind>(std::move(description))
                                    : found->second(std::move(description));
}

}  // namespace kueuec::controller
