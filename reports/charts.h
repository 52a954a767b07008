#pragma once

// Charts as SVG. Those that take the figures of one run or of two draw the last in front.

#include <span>
#include <string>

#include "simulator/figures.h"

namespace kueuec::reports {

/// Usage against quota over so many seconds.
std::string usage_chart(std::span<const simulator::Usage> runs, std::string_view resource,
                        std::int64_t seconds);
/// What part of the jobs waited how long.
std::string waiting_chart(std::span<const simulator::JobCounts* const> runs);
/// Mean usage against quota, on a scale that ends at `most`.
std::string gauge(const simulator::Usage& usage, double most);

struct ChangeBar {
  std::string name;
  double change = 0;
  std::string text;
};
/// A row for each, with gains to the right and losses to the left.
std::string change_chart(std::span<const ChangeBar> bars);

}  // namespace kueuec::reports
