#pragma once

#include "cli/commands.h"

namespace kueuec::cli {

struct FixArguments {
  PolicyArguments policy;
  GateArguments gate;
  bool applies = false;
  /// The exit status says whether anything would change.
  bool only_checks = false;
  bool accepts_trades = false;
  /// From 1.
  std::optional<std::size_t> choice;
  Format format = Format::Text;
  std::string output = "-";
};
ExitStatus fix_command(const FixArguments& arguments);

}  // namespace kueuec::cli
