#include "verifier/clusters.h"

#include <map>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/text.h"

namespace kueuec::verifier {

Report merge(std::vector<ClusterReport> reports) {
  Report merged;
  for (const auto list : {&Report::notes, &Report::assumptions}) {
    std::map<std::string, std::vector<std::string>> clusters_with;
    for (const auto& [cluster, report] : reports) {
      for (const std::string& line : report.*list) {
        if (!clusters_with.contains(line)) (merged.*list).push_back(line);
        clusters_with[line].push_back(ticked(cluster));
      }
    }
    for (std::string& line : merged.*list) {
      if (const auto& clusters = clusters_with[line]; clusters.size() < reports.size())
        line += fmt::format(" (in {})", join_words(clusters));
    }
  }
  for (ClusterReport& each : reports) {
    merged.results.append_range(std::views::as_rvalue(each.report.results));
    merged.cycles_explored += each.report.cycles_explored;
  }
  return merged;
}

}  // namespace kueuec::verifier
