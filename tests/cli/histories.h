#pragma once

#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

namespace kueuec::testing {

/// A CSV history in which a job of one cpu comes every five minutes or so, and runs for half an hour on
/// average: six cpu of demand. Each goes to one of `routes`, which are a queue, a comma and a priority.
inline std::string random_history(std::size_t jobs, const std::vector<std::string>& routes) {
  std::mt19937 random(static_cast<std::uint32_t>(jobs));
  std::string csv = "submitted,duration,queue,priority,cpu\n";
  for (std::size_t at = 0, job = 0; job < jobs; ++job) {
    at += random() % 600;
    const std::size_t seconds = 600 + random() % 2400;
    csv += fmt::format("{},{},{},1\n", at, seconds, routes[random() % routes.size()]);
  }
  return csv;
}

}  // namespace kueuec::testing
