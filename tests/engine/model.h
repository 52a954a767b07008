#pragma once

// A random policy, and its limits worked out plainly, with none of the table's or the engine's code.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "compiler/base/workload.h"

namespace kueuec::testing {

/// Gives the same numbers with every standard library.
class Random {
 public:
  explicit Random(unsigned seed) : random_(seed) {}

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  bool one_in(int chances) { return below(chances) == 0; }
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (int left = static_cast<int>(items.size()); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::mt19937 random_;
};

/// By queue, flavor and resource.
using Usage = std::map<std::tuple<std::string, std::string, std::string>, std::int64_t>;

class Model {
 public:
  static constexpr std::array<const char*, 2> flavors = {"x", "y"};
  static constexpr std::array<const char*, 2> resources = {"gpu", "memory"};
  static constexpr int queue_count = 5;
  /// What each host has of each resource.
  static constexpr int host_size = 6;

  /// With topology, both flavors lead to the same hosts.
  Model(Random& random, bool has_topology);

  /// Draws one queue or cohort afresh: its parent, its quota and its rules.
  void change(Random& random);
  /// The policy, with its declarations in an order that `random` chooses.
  std::string text(Random& random) const;
  WorkloadSpec draw_workload(Random& random, int number) const;

  /// The first queue or cohort that `after` takes above its limit, or further above it than `before`.
  std::optional<std::string> find_excess(const Usage& before, const Usage& after) const;

 private:
  struct Quota {
    std::int64_t nominal = 0;
    std::optional<std::int64_t> borrow;
    std::optional<std::int64_t> lend;
  };
  using FlavorResourceName = std::pair<std::string, std::string>;
  struct QuotaNodeSketch {
    std::string name;
    /// A cohort's name, or empty.
    std::string parent;
    std::map<FlavorResourceName, Quota> quotas;
    std::string rules;
  };

  QuotaNodeSketch draw_holder(Random& random, int index) const;
  std::int64_t total(const QuotaNodeSketch& holder, const FlavorResourceName& cell) const;
  std::int64_t kept(const QuotaNodeSketch& holder, const FlavorResourceName& cell) const;
  std::int64_t used(const QuotaNodeSketch& holder, const FlavorResourceName& cell, const Usage& usage) const;

  bool has_topology_;
  /// The cohorts, and then the queues.
  std::vector<QuotaNodeSketch> holders_;
};

}  // namespace kueuec::testing
