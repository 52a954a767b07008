#pragma once

// What can be said of a queue's head from the time that it preempts until its last victim has stopped.

#include <span>

#include "verifier/context/context.h"

namespace kueuec::verifier {

/// Whether a head of the queue that has victims is served among those that do not borrow.
bool preempts_only_as_owner(const VerificationContext& context, QueueId queue);
/// Whether any head of the queue can be.
bool may_be_served_as_owner(const VerificationContext& context, QueueId queue);

std::int32_t lowest_priority(const VerificationContext& context, QueueId queue);
std::int32_t highest_priority(const VerificationContext& context, QueueId queue);

/// Whether a head that found victims can fail to find any in a later cycle, though its room has not been
/// taken. Kueue looks for them afresh each time, and one that is still stopping is a candidate only while its
/// queue borrows.
bool may_lose_its_victims(const VerificationContext& context, QueueId queue,
                          std::span<const QueueId> neighbours);

}  // namespace kueuec::verifier
