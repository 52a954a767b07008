#pragma once

// The files of stdlib/policies, which are part of the program.

#include <span>
#include <string_view>

#include "compiler/policy/policy.h"

namespace kueuec {

struct StandardModule {
  std::string_view path;
  std::string_view text;
};

std::span<const StandardModule> standard_modules();

/// The path of the module that has a policy, or nothing.
std::string_view module_of(std::string_view policy);

/// A queue that says nothing but to use a standard policy, with its defaults. It has no spans.
Queue queue_using(std::string_view policy);

}  // namespace kueuec
