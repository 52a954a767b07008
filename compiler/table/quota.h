#pragma once

// Kueue's quota arithmetic for one flavor resource. The engine does it on amounts, and the verifier on Z3's
// terms.

#include "compiler/table/table.h"

namespace kueuec {

// What a type of number must have, beside `+` and `-`.
inline Amount constant_like(Amount /*number*/, Amount value) { return value; }
inline Amount or_zero_if_negative(Amount number) { return number.or_zero_if_negative(); }
inline Amount min(Amount a, Amount b) { return b < a ? b : a; }

/// The part of a queue's or a cohort's usage that its local quota does not meet.
template <class Number>
Number usage_in_parent(const Table::Slot& slot, Number usage) {
  if (slot.local_quota.is_zero()) return usage;
  return or_zero_if_negative(usage - constant_like(usage, slot.local_quota));
}

/// How much more it can use, if so much is available to its parent. It is negative above a limit.
template <class Number>
Number available_quota(const Table::Slot& slot, Number usage, Number available_to_parent) {
  Number from_parent = available_to_parent;
  if (!slot.max_usage_in_parent.is_unlimited())
    from_parent =
        min(from_parent, constant_like(usage, slot.max_usage_in_parent) - usage_in_parent(slot, usage));
  if (slot.local_quota.is_zero()) return from_parent;
  return or_zero_if_negative(constant_like(usage, slot.local_quota) - usage) + from_parent;
}

/// The same for one that has no parent, or must not borrow.
template <class Number>
Number available_quota(const Table::Slot& slot, Number usage) {
  return constant_like(usage, slot.total) - usage;
}

}  // namespace kueuec
