#include <algorithm>

#include "runtime/controller/jobs/kinds.h"

namespace kueuec::controller {
namespace {

bool run_the_same(const Value& a, const Value& b) {
  return std::ranges::equal(a["spec"]["containers"].items(), b["spec"]["containers"].items(),
                            [](const Value& one, const Value& other) {
                              return one["image"] == other["image"] && one["command"] == other["command"] &&
                                     one["args"] == other["args"];
                            });
}

class RayService final : public JobKind {
 public:
  using JobKind::JobKind;

  /// KubeRay upgrades a service by starting a second cluster beside the first.
  bool starts_new_pods(const Value& before, const Value& after) const override {
    return !run_the_same(before, after);
  }
};

}  // namespace

SharedKind make_ray_service(KindDescription description) {
  return std::make_shared<const RayService>(std::move(description));
}

}  // namespace kueuec::controller
