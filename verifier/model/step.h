#pragma once

// A whole step, and the questions that are asked of one.

#include <memory>
#include <optional>
#include <string_view>

#include "verifier/model/phases.h"

namespace kueuec::verifier {

/// Any one step, in a formula of its own.
struct Step {
  enum class Size : std::uint8_t { Full, Any };

  Step(const VerificationContext& context, const PendingWorkload& pending, const ActivityOf& activity,
       SlowVictims slow_victims = SlowVictims::MayOverlap, Size size = Size::Full);

  /// That the workload has a home in each group that it asks anything of.
  Term has_home();
  /// That every scan starts at or before its home.
  Term sees_home(const State& at);
  /// That it asks for something, and at home fits what `owner` leaves unused of its nominal quota.
  Term has_claim(QuotaNodeId owner, const Holdings& held);
  Term is_tried_as_asked();
  bool may_renominate();
  /// All that is known of a late step of a run in which every step has `condition`.
  Term for_ever(Term condition);

  TreeModel model;
  Request request;
  State state;
  /// What it is nominated for, which under partial admission can be another size.
  Request tried;
  Nomination nomination;
  Cycle cycle;
};
using StepPtr = std::shared_ptr<Step>;

/// A step that a proof had to rule out, and could not.
struct Obligation {
  /// In words for the user.
  std::string_view reason;
  /// Null if the model does not cover the policy at all.
  StepPtr step;
  Term condition;
};

/// Nothing if the step cannot have the condition, and is known to its end.
std::optional<Obligation> rule_out(const StepPtr& step, Term condition, std::string_view reason);

/// What to do if an obligation stays open while the quotas are symbols.
enum class IfOpen : std::uint8_t { AskExactly, GiveUp };

/// Asks `find(pending)` first with the quotas as symbols, if the tree is so wide that many queues will ask
/// the same.
std::optional<Obligation> once_for_each_shape(
    const VerificationContext& context, const PendingWorkload& pending,
    const std::function<std::optional<Obligation>(const PendingWorkload&)>& find,
    IfOpen if_open = IfOpen::AskExactly);

}  // namespace kueuec::verifier
