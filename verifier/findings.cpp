#include "verifier/findings.h"

#include <map>

namespace kueuec::verifier {

std::vector<SameCause> group_by_cause(std::span<const Result> results) {
  std::vector<SameCause> findings;
  std::map<std::tuple<Check, Verdict, Level, std::string_view, std::string_view>, std::size_t> positions;
  for (const Result& result : results) {
    if (!result.is_finding()) continue;
    std::size_t position = findings.size();
    if (!result.cause.empty())
      position =
          positions
              .try_emplace({result.check, result.verdict(), result.level, result.cause, result.cluster},
                           position)
              .first->second;
    if (position == findings.size()) findings.emplace_back();
    findings[position].push_back(&result);
  }
  std::ranges::stable_sort(findings, std::greater(),
                           [](const SameCause& finding) { return finding.front()->level; });
  return findings;
}

}  // namespace kueuec::verifier
