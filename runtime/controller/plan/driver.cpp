#include "runtime/controller/plan/driver.h"

#include <fmt/format.h>

#include "runtime/controller/api/workload_status.h"
#include "runtime/controller/plan/job_driver.h"
#include "runtime/controller/plan/pod_driver.h"

namespace kueuec::controller {

std::unique_ptr<Driver> make_driver(const ObservedState& observed, const Policy& policy) {
  if (observed.kind->is_gated()) return std::make_unique<PodDriver>(observed, policy);
  return std::make_unique<JobDriver>(observed, policy);
}

std::string fence_of(const ObservedState& observed) {
  if (!observed.is_admitted() || observed.object.finished) return "";
  const Value& workload = *observed.workload;
  if (!observed.object.evicted && !kube::is_being_deleted(workload) && !observed.state.is_on_hold) return "";
  std::int64_t evictions = 0;
  for (const Value& counts : workload["status"]["schedulingStats"]["evictions"].items())
    evictions += bounded_count(counts["count"]);
  return fmt::format("{}/{}", kube::uid_of(workload), evictions);
}

}  // namespace kueuec::controller
