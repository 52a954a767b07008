#pragma once

#include <expected>
#include <string>

#include "compiler/policy/policy.h"

namespace kueuec {

/// A `.kq` file that declares Kueue's objects, the Configuration and the namespaces of a policy, apart from
/// its context. It has been compiled, and found to give the same objects; the error says how it did not.
std::expected<std::string, std::string> import_policy(const Policy& policy);

}  // namespace kueuec
