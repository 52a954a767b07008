#pragma once

#include "runtime/controller/plan/driver.h"

namespace kueuec::controller {

/// For a job that can be suspended.
class JobDriver final : public Driver {
 public:
  JobDriver(const ObservedState& observed, const Policy& policy);

  std::expected<Value, std::string> wanted_workload() const override;
  std::vector<std::int32_t> reclaimable_pods() const override;
  std::optional<Write> tidy() const override;
  bool is_at_rest() const override { return observed_->state.is_stopped() && !is_injected_ && is_fenced(); }
  bool is_started() const override;
  std::optional<Write> stop(std::string why) const override;
  std::expected<std::optional<Write>, std::string> start() const override;

 private:
  const Value& job() const { return *observed_->job; }
  const JobKind& kind() const { return *observed_->kind; }
  bool is_fenced() const;
  bool matches_admission() const;
  std::vector<JobPodSet> original_pod_sets() const;
  /// With the pod sets that its user wrote.
  Value original() const;
  Write thaw() const;
  Write update(Value job, std::string description) const;

  const ObservedState* observed_;
  const Policy* policy_;
  std::vector<JobPodSet> pod_sets_;
  bool is_injected_ = false;
  std::string fence_;
};

}  // namespace kueuec::controller
