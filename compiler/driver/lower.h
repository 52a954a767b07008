#pragma once

#include "compiler/policy/policy.h"
#include "compiler/table/table.h"

namespace kueuec {

/// The decision table of a valid, normalized policy. A name that dangles leaves its queue inactive, as in
/// Kueue.
Table lower(const Policy& policy);

Table::RequestRules request_rules_of(const Policy& policy);

}  // namespace kueuec
