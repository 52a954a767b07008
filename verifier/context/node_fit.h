#pragma once

// Whether the input's nodes, when empty, can run all the pods of a workload at once.

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "verifier/context/bin_packing.h"
#include "verifier/context/context.h"

namespace kueuec::verifier {

/// So many pods of one pod set, with the labels and the tolerations of these flavors.
struct AdmittedPods {
  const PodSetSpec* pod_set = nullptr;
  std::int32_t count = 0;
  /// In the order of their ids.
  std::vector<FlavorId> flavors;
};

/// One for each pod set.
std::vector<AdmittedPods> pods_of(const Admission& admission, const WorkloadSpec& spec, const Table& table);

struct FitFailure {
  enum class Kind : std::uint8_t {
    /// Whatever nodes there are.
    ConflictingFlavors,
    NoNodeForPod,
    /// Each pod has a node, but not all at once.
    NoRoomForAll,
    /// No packing was found, and none was ruled out.
    Undecided,
  };

  Kind kind = Kind::NoNodeForPod;
  /// A clause about the nodes.
  std::string reason;
  std::vector<Label> causes;
  /// The input has no node of the kind at all, so its list may be partial or the pool scaled to zero.
  bool may_be_unlisted = false;
};

class NodeFit {
 public:
  explicit NodeFit(const VerificationContext& context);

  /// If the input has no nodes, only a conflict is found.
  std::optional<FitFailure> find_failure(std::span<const AdmittedPods> gang) const;

 private:
  std::optional<FitFailure> pack(std::span<const PodGroup> groups) const;
  bool has_nodes_for(FlavorId flavor) const;
  bool tests_unknown_label(const NodeConstraints& pod) const;
  FitFailure explain(const NodeConstraints& pod, const Amounts& requests, const Table::Flavor& given,
                     std::span<const FlavorId> flavors) const;

  const VerificationContext& context_;
  const Table& table_;
  std::span<const NodePool> pools_;
  std::set<std::string> label_keys_;
};

}  // namespace kueuec::verifier
