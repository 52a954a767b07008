#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/spelling.h"

namespace kueuec {

using Labels = std::map<std::string, std::string, std::less<>>;

/// Kubernetes puts this label on every namespace, with the namespace's name.
inline constexpr std::string_view namespace_name_label = "kubernetes.io/metadata.name";
inline constexpr std::string_view hostname_label = "kubernetes.io/hostname";

/// Whether `labels` has every key of `wanted`, with the same value.
bool has_all(const Labels& labels, const Labels& wanted);

enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };
constexpr auto spellings(Operator) { return spelled_as("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"); }

/// One test of one label.
struct Requirement {
  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  bool matches(const Labels& labels) const;
  std::string str() const;
  bool operator==(const Requirement&) const = default;
};

/// A label selector. An empty one matches everything.
struct Selector {
  Labels match_labels;
  std::vector<Requirement> requirements;

  bool matches(const Labels& labels) const;
  std::string str() const;
  bool operator==(const Selector&) const = default;
};

enum class TaintEffect : std::uint8_t { NoSchedule, PreferNoSchedule, NoExecute };
constexpr auto spellings(TaintEffect) { return spelled_as("NoSchedule", "PreferNoSchedule", "NoExecute"); }

struct Taint {
  std::string key;
  std::string value;
  TaintEffect effect = TaintEffect::NoSchedule;

  /// As `kubectl taint` spells it: `key=value:Effect`.
  std::string str() const;
  bool operator==(const Taint&) const = default;
};

enum class TolerationOperator : std::uint8_t { Equal, Exists, Gt, Lt };
constexpr auto spellings(TolerationOperator) { return spelled_as("Equal", "Exists", "Gt", "Lt"); }

struct Toleration {
  /// Empty matches every key.
  std::string key;
  TolerationOperator op = TolerationOperator::Equal;
  std::string value;
  /// Unset matches every effect.
  std::optional<TaintEffect> effect;
  std::optional<std::int64_t> seconds;

  /// The toleration of exactly this taint.
  static Toleration of(const Taint& taint);
  bool tolerates(const Taint& taint) const;
  bool operator==(const Toleration&) const = default;
};

/// The first taint that keeps out a pod with these two lists of tolerations, if any does.
const Taint* find_untolerated(std::span<const Taint> taints, std::span<const Toleration> tolerations,
                              std::span<const Toleration> more_tolerations);

/// One alternative of a required node affinity. All of its tests must pass.
struct NodeSelectorTerm {
  std::vector<Requirement> expressions;
  /// Tests of the node's name.
  std::vector<Requirement> fields;

  bool operator==(const NodeSelectorTerm&) const = default;
};

/// Where a pod is willing to run.
struct NodeConstraints {
  Labels selector;
  /// Alternatives, of which one must hold. With none, there is no constraint.
  std::vector<NodeSelectorTerm> affinity;
  std::vector<Toleration> tolerations;

  bool selects_node(std::string_view name, const Labels& labels) const;
  /// Like `selects_node`, but a test of a label that the flavor does not have passes: some node may have it.
  bool selects_flavor(const Labels& labels) const;
  bool operator==(const NodeConstraints&) const = default;
};

}  // namespace kueuec
