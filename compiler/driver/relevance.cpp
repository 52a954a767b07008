#include "compiler/driver/relevance.h"

#include <algorithm>

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include "compiler/base/spelling.h"

namespace kueuec {

bool mentions_kueue(std::string_view text) {
  constexpr auto words =
      spelled_as("kueue", "Kueue", "KUEUE", "ClusterQueue", "LocalQueue", "ResourceFlavor");
  return std::ranges::any_of(words,
                             [&](llvm::StringRef word) { return llvm::StringRef(text).contains(word); });
}

bool may_hold_cluster_objects(std::string_view text) {
  constexpr auto kinds = spelled_as("Namespace", "Node", "LimitRange", "Class", "Resource", "Job",
                                    "DaemonSet", "Pod", "Cohort", "Topology", "Runtime");
  const auto has = [&](llvm::StringRef word) { return llvm::StringRef(text).contains(word); };
  return has("apiVersion") && std::ranges::any_of(kinds, has);
}

bool may_hold_queues_or_nodes(std::string_view text) {
  static const llvm::Regex pattern(
      R"(apiVersion"?: *["']?kueue[.]x-k8s[.]io/|kind"?: *["']?Node(List)?[^A-Za-z])");
  return pattern.match(text);
}

bool is_large_and_unrelated(std::string_view text) {
  constexpr std::size_t large = std::size_t{1} << 20U;
  // The zeros are those of UTF-16.
  return text.size() > large && !text.starts_with("kueuec-table") && !text.substr(0, 8).contains('\0') &&
         !llvm::StringRef(text).contains("apiVersion");
}

}  // namespace kueuec
