#pragma once

// What admission is told about a workload, and what it answers.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/amount.h"
#include "compiler/base/labels.h"
#include "compiler/base/time.h"

namespace kueuec {

inline constexpr std::string_view priority_class_label = "kueue.x-k8s.io/priority-class";

using Amounts = std::map<std::string, Amount, std::less<>>;

/// Pods that must be placed in groups of `size`, each group inside one domain of `level`.
struct SliceConstraint {
  std::string level;
  std::int32_t size = 1;

  bool operator==(const SliceConstraint&) const = default;
};

/// How close together a pod set wants to be. The default asks for nothing.
struct TopologyRequest {
  /// A level (a node label) of which one domain must hold every pod.
  std::string required;
  /// A level to try first.
  std::string preferred;
  bool unconstrained = false;
  /// From the coarsest level to the finest.
  std::vector<SliceConstraint> slices;
  /// Pod sets of one group get the same flavors and are placed together.
  std::string group;

  bool asks_for_placement() const {
    return !required.empty() || !preferred.empty() || unconstrained || !slices.empty();
  }
  bool operator==(const TopologyRequest&) const = default;
};

/// Some identical pods.
struct PodSetSpec {
  std::string name = "main";
  std::int32_t count = 1;
  /// The fewest pods that it can start with, if it accepts partial admission.
  std::optional<std::int32_t> min_count;
  /// Pods that have finished and will not be replaced, and so need no quota.
  std::int32_t reclaimable = 0;
  /// What quota is charged for one pod.
  Amounts requests;
  /// What one pod takes of its node, where exclusions or transformations make that differ from `requests`.
  std::optional<Amounts> node_requests;
  NodeConstraints nodes;
  TopologyRequest topology;
  /// A digest of whatever else tells two pod templates apart. Workloads that are alike are marked
  /// inadmissible together.
  std::uint64_t fingerprint = 0;

  const Amounts& room_requests() const { return node_requests ? *node_requests : requests; }
  bool operator==(const PodSetSpec&) const = default;
};

inline bool differ_at_most_in_names(const std::vector<PodSetSpec>& some,
                                    const std::vector<PodSetSpec>& others) {
  return std::ranges::equal(some, others, [](PodSetSpec one, const PodSetSpec& other) {
    one.name = other.name;
    return one == other;
  });
}

struct WorkloadSpec {
  std::string namespace_name = "default";
  std::string name;
  /// Breaks ties between workloads. Where it is equal too, the namespace and the name do.
  std::string uid;
  std::string local_queue;
  std::int32_t priority = 0;
  /// Its place in the queue: normally, when it was created.
  Instant queued;
  std::vector<PodSetSpec> pod_sets;
  /// Why it must not be admitted whatever the quota, such as a request that a LimitRange forbids.
  std::string invalid;
  /// Whether that is about its devices, which Kueue reports under another reason.
  bool are_devices_refused = false;

  // Only the rules that Kueue lacks look at these.
  Labels labels;
  /// The longest that it may run.
  std::optional<std::int32_t> max_seconds;
  /// How often it has been preempted before.
  std::int32_t evictions = 0;

  std::string key() const { return namespace_name + '/' + name; }
  bool operator==(const WorkloadSpec&) const = default;
};

/// Some pods in one domain of a topology.
struct DomainAssignment {
  /// The domain's label at each of the assignment's levels.
  std::vector<std::string> values;
  std::int32_t count = 0;

  auto operator<=>(const DomainAssignment&) const = default;
};

struct PodSetAssignment {
  std::string name;
  std::int32_t count = 0;
  /// The flavor of each resource.
  std::map<std::string, std::string, std::less<>> flavors;
  /// The quota that all of its pods hold.
  Amounts usage;
  /// For a pod set placed by topology: the node labels that name a domain, and the domains, in order.
  std::vector<std::string> levels;
  std::vector<DomainAssignment> domains;

  bool operator==(const PodSetAssignment&) const = default;
};

/// The quota that a workload holds.
struct Admission {
  std::string queue;
  std::vector<PodSetAssignment> pod_sets;

  bool operator==(const Admission&) const = default;
};

enum class PreemptionReason : std::uint8_t { InQueue, Reclamation, ReclaimWhileBorrowing, FairSharing };
constexpr auto spellings(PreemptionReason) {
  return spelled_as("InClusterQueue", "InCohortReclamation", "InCohortReclaimWhileBorrowing",
                    "InCohortFairSharing");
}

}  // namespace kueuec
