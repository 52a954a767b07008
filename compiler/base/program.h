#pragma once

// Running another program for what it prints.

#include <chrono>
#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/files.h"

namespace kueuec {

/// It reads nothing from standard input.
struct Program {
  std::vector<std::string> command;
  /// `NAME=VALUE`, beyond our own environment.
  std::vector<std::string> variables;
  std::optional<std::chrono::seconds> timeout;
  std::size_t max_output_bytes = max_file_bytes;
  /// Where its standard error goes. Empty for ours.
  std::string error_file;
};

struct ProgramFailure {
  /// What follows the program's name in a sentence.
  std::string predicate;
  bool has_started = true;
};

std::expected<std::string, ProgramFailure> output_of(const Program& program);

}  // namespace kueuec
