#pragma once

#include "runtime/controller/plan/driver.h"
#include "runtime/controller/plan/pod_group.h"

namespace kueuec::controller {

/// For pods that wait behind a gate. One is started by opening that, and can be stopped only by deleting it.
class PodDriver final : public Driver {
 public:
  PodDriver(const ObservedState& observed, const Policy& policy);

  std::expected<Value, std::string> wanted_workload() const override;
  std::vector<std::int32_t> reclaimable_pods() const override;
  std::optional<Write> tidy() const override;
  bool is_at_rest() const override;
  bool is_started() const override;
  std::optional<Write> stop(std::string why) const override;
  std::expected<std::optional<Write>, std::string> start() const override;

 private:
  bool is_plain_group() const { return observed_->is_group && observed_->kind->is_pod(); }
  bool is_done_with(const Pod& pod) const;
  bool must_end(const Pod& pod) const;
  bool lacks_fence(const Pod& pod) const;
  std::expected<Value, std::string> wanted_for_group() const;
  std::optional<Write> take_in_members() const;
  std::optional<Write> show_need_for_pods() const;

  const ObservedState* observed_;
  const Policy* policy_;
  /// Only of a plain group.
  Membership membership_;
  std::string fence_;
};

/// For pods whose group has the name of a Workload that is something else's: lets those go that are lost.
std::optional<Write> release_foreign_pods(const ObservedState& observed);

}  // namespace kueuec::controller
