#pragma once

// The kinds whose jobs the controller cannot handle by their description alone.

#include "runtime/controller/jobs/job_kind.h"

namespace kueuec::controller {

SharedKind make_app_wrapper(KindDescription description);
SharedKind make_batch_job(KindDescription description);
SharedKind make_deployment(KindDescription description);
SharedKind make_job_set(KindDescription description);
SharedKind make_leader_worker_set(KindDescription description);
SharedKind make_mpi_job(KindDescription description);
SharedKind make_pod(KindDescription description);
SharedKind make_ray_service(KindDescription description);
SharedKind make_stateful_set(KindDescription description);
SharedKind make_train_job(KindDescription description);

}  // namespace kueuec::controller
