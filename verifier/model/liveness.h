#pragma once

// What is proved of the step model. docs/model.md gives each argument.

#include <expected>
#include <memory>
#include <string_view>

#include "verifier/model/step.h"
#include "verifier/model/suspects.h"

namespace kueuec::verifier {

/// Any one step, in a formula of its own.
struct Step {
  enum class Size : std::uint8_t { Full, Any };

  Step(const VerificationContext& context, const PendingWorkload& pending, const ActivityOf& activity,
       SlowVictims slow_victims = SlowVictims::MayOverlap, Size size = Size::Full);

  /// That the workload asks for something, and fits what `owner` leaves unused of its nominal quota.
  Term has_claim(QuotaNodeId owner, const Holdings& held);
  Term is_tried_as_asked();

  TreeModel model;
  Request request;
  State state;
  /// What it is nominated for, which under partial admission can be another size.
  Request tried;
  Nomination nomination;
  Cycle cycle;
};

/// A step that a proof had to rule out, and could not.
struct Obligation {
  /// In words for the user.
  std::string_view reason;
  /// Null if the model does not cover the policy at all.
  std::shared_ptr<Step> step;
  Term condition;
};

/// A workload that is the only one to wait at or below `owner`, and has a claim on its quota.
struct Claimant {
  PendingWorkload pending;
  QuotaNodeId owner;
  /// Whether all else in its queue has ended.
  bool is_alone_in_queue = false;
};

/// What to do if an obligation stays open while the quotas are symbols.
enum class IfOpen : std::uint8_t { AskExactly, GiveUp };

/// Asks `find(pending)` first with the quotas as symbols, if the tree is so wide that many queues will ask
/// the same.
std::optional<Obligation> once_for_each_shape(const VerificationContext& context, PendingWorkload pending,
                                              auto find, IfOpen if_open = IfOpen::AskExactly) {
  constexpr std::size_t wide = 16;
  if (context.live_queues(context.table().quota_node_of(pending.queue).root).size() > wide) {
    PendingWorkload any = pending;
    any.numbers = smt::Solver::Numbers::Symbolic;
    if (std::optional<Obligation> open = find(any); !open || if_open == IfOpen::GiveUp) return open;
  }
  return find(pending);
}

/// What can leave it waiting in a cluster that has come to rest.
std::optional<Obligation> find_denial_at_rest(const VerificationContext& context, const Claimant& claimant);
/// What can keep it from running for good while the suspects go on preempting.
std::optional<Obligation> find_denial_in_loop(const VerificationContext& context, const Claimant& claimant,
                                              const Suspects& suspects);
/// Whether a head that cannot reclaim keeps others from borrowing its quota anew, so that it fits once the
/// workloads that run now have ended.
bool outwaits_borrowers(const VerificationContext& context, const Claimant& claimant);

/// What can have a workload preempt for ever, if it is never evicted and stays ahead of its queue's victims.
std::optional<Obligation> find_endless_preemption(const VerificationContext& context,
                                                  const PendingWorkload& pending, const ActivityOf& activity,
                                                  SlowVictims slow_victims);

/// That the workload is short of `resource` within its own quota, and may not evict for it just because it
/// also borrows something else that is free.
std::optional<Obligation> find_refusal_to_reclaim(const VerificationContext& context,
                                                  const PendingWorkload& pending, ResourceId resource);

}  // namespace kueuec::verifier
