#pragma once

// The switches of the copies that CMakeLists.txt makes of the engine and the model.

#include <optional>
#include <string_view>

#include "verifier/model/contract.h"

namespace kueuec::testing {

/// The name of the one fault that the engine has, if any.
inline std::string_view engine_fault;
/// The one contract that the model does not assume, if any.
inline std::optional<verifier::Contract> dropped_contract;

}  // namespace kueuec::testing
