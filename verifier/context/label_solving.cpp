#include "verifier/context/label_solving.h"

#include <algorithm>
#include <limits>

namespace kueuec::verifier {

std::optional<Labels> extend_to_match(Labels fixed, const Labels& wanted,
                                      std::span<const Requirement> requirements) {
  Labels labels = std::move(fixed);
  labels.insert(wanted.begin(), wanted.end());
  if (!has_all(labels, wanted)) return std::nullopt;

  for (const Requirement& requirement : requirements) {
    const std::string& key = requirement.key;
    const auto passes = [&] {
      return std::ranges::all_of(
          requirements, [&](const Requirement& other) { return other.key != key || other.matches(labels); });
    };
    if (passes()) continue;
    if (labels.contains(key)) return std::nullopt;
    // A value that some test lists, one that none does, or a number beyond any bound.
    std::vector<std::string> candidates = {"assumed", "0",
                                           std::to_string(std::numeric_limits<std::int64_t>::max())};
    for (const Requirement& other : requirements)
      candidates.insert(candidates.begin(), other.values.begin(), other.values.end());
    const auto works = [&](const std::string& value) {
      labels[key] = value;
      return passes();
    };
    if (std::ranges::none_of(candidates, works)) return std::nullopt;
  }
  return labels;
}

}  // namespace kueuec::verifier
