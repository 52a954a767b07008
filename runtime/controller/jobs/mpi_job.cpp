#include "runtime/controller/jobs/kinds.h"

namespace kueuec::controller {
namespace {

class MpiJob final : public JobKind {
 public:
  using JobKind::JobKind;

  void hold(Value& job) const override {
    JobKind::hold(job);
    if (!job["spec"]["runLauncherAsWorker"].is_true()) return;
    std::vector<JobPodSet> ranked = pod_sets(job, Value());
    if (ranked.size() == 2) number_after_leader(ranked.back().pod_template);
    set_pod_sets(job, Value(), ranked);
  }
};

}  // namespace

SharedKind make_mpi_job(KindDescription description) {
  return std::make_shared<const MpiJob>(std::move(description));
}

}  // namespace kueuec::controller
