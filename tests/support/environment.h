#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace kueuec::testing {

/// A number that a variable can set, such as how many policies to generate.
inline std::uint64_t from_environment(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::stoull(text);
}

}  // namespace kueuec::testing
