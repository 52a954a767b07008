#include "runtime/controller/jobs/kinds.h"
#include "runtime/controller/jobs/pod_maker.h"

namespace kueuec::controller {
namespace {

/// A change to its template restarts its pods, so they learn their queue only when they start.
class StatefulSet final : public PodMaker {
 public:
  using PodMaker::PodMaker;

  bool has_legacy_workload_name() const override { return true; }
  bool is_scaled_in_place() const override { return true; }
};

}  // namespace

SharedKind make_stateful_set(KindDescription description) {
  return std::make_shared<const StatefulSet>(std::move(description));
}

}  // namespace kueuec::controller
