#pragma once

// What a queue can count on, in the figures that a reviewer asks for.

#include "verifier/context/context.h"

namespace kueuec::verifier {

/// Of one resource of one flavor.
struct Entitlement {
  Amount nominal;
  /// All of its nominal quota if `guarantee` is proved. Otherwise the part that no other queue can hold.
  Amount guaranteed;
  /// The most that it can hold while nothing else runs.
  Amount potential_available;
  /// It may be guaranteed more, which was neither proved nor refuted.
  bool is_in_doubt = false;

  /// "8", "4 or more", "unknown"
  std::string show_guaranteed(std::string_view resource) const;
  bool operator==(const Entitlement&) const = default;
};

class Entitlements {
 public:
  Entitlements(const VerificationContext& context, const Report& report);

  /// For a flavor resource that the queue declares. One that admits nothing has only a nominal quota.
  Entitlement of(QueueId queue, FlavorResource flavor_resource) const;

 private:
  Amount never_taken(QueueId queue, SlotId id) const;
  Amount out_of_others_reach(SlotId id, Amount held_below) const;

  const VerificationContext& context_;
  /// On `guarantee`.
  Store<QueueId, Verdict> verdicts_;
  /// The queues of each tree whose waiting workloads can keep quota from others for good.
  std::map<QuotaNodeId, std::vector<QueueId>> blockers_;
};

}  // namespace kueuec::verifier
