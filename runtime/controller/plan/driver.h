#pragma once

#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/policy/policy.h"
#include "runtime/controller/api/write.h"
#include "runtime/controller/plan/observed_state.h"

namespace kueuec::controller {

/// The writes that start and stop one job, which must exist.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  /// The Workload that it should have. The error says why there can be none.
  virtual std::expected<Value, std::string> wanted_workload() const = 0;
  /// For each pod set, how many of its pods will not be needed again. Empty if that is never known.
  virtual std::vector<std::int32_t> reclaimable_pods() const = 0;
  /// What is due whatever becomes of its Workload, and so comes first.
  virtual std::optional<Write> tidy() const { return std::nullopt; }

  /// Nothing of it runs, it is as its user wrote it, and it will stay so.
  virtual bool is_at_rest() const = 0;
  /// It runs with what its admission says.
  virtual bool is_started() const = 0;
  /// The next write towards rest, or nothing while its pods end.
  virtual std::optional<Write> stop(std::string why) const = 0;
  /// The next write towards running. The policy must have its flavors. The error is why it never can.
  virtual std::expected<std::optional<Write>, std::string> start() const = 0;
};

std::unique_ptr<Driver> make_driver(const ObservedState& observed, const Policy& policy);

/// Names the admission that is ending, if one is. A write that starts the job may still be on its way, from
/// us or from a predecessor, so its quota is not released before the job has been changed to say this.
std::string fence_of(const ObservedState& observed);

}  // namespace kueuec::controller
