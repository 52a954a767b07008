#pragma once

#include "tuner/quota_space.h"

namespace kueuec::tuner {

/// One point of the search.
struct Settings {
  Allocation quotas;
  /// Limits, weights and rules. No two set the same thing.
  std::vector<fixes::Change> others;

  /// In place of an earlier change of the same thing.
  void set(fixes::Change change);
};

/// What turns the given policy into the one with these settings, and nothing that it has already.
std::vector<fixes::Change> changes_for(const Settings& settings, const QuotaSpace& space,
                                       const Policy& given);

}  // namespace kueuec::tuner
