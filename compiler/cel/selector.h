#pragma once

// Device selectors, in the part of the Common Expression Language that docs/how-to/devices.md lists.

#include <expected>
#include <span>
#include <string>
#include <vector>

#include "compiler/cel/functions.h"
#include "compiler/cel/syntax.h"
#include "compiler/policy/devices.h"

namespace kueuec::cel {

class Selector {
 public:
  /// All of `expressions` must hold, and they are tried in order. The error completes "the selector ...".
  static std::expected<Selector, std::string> parse(std::span<const std::string> expressions);

  std::expected<bool, Failure> matches(const Device& device, std::string_view driver) const;

 private:
  std::vector<Expression> tests_;
};

}  // namespace kueuec::cel
