#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/base/quantity.h"
#include "compiler/base/workload.h"
#include "compiler/policy/devices.h"
#include "compiler/policy/metadata.h"

namespace kueuec {

struct Container {
  ResourceList requests;
  ResourceList limits;
  /// An init container that keeps running beside the others.
  bool sidecar = false;
};

/// Whether a pod's node depends on which other pods run there.
enum class PodRelation : std::uint8_t {
  None,
  /// By anti-affinity, a spread constraint or a host port.
  Excludes,
  /// By affinity.
  Requires,
};
constexpr auto spellings(PodRelation) { return spelled_as("none", "excludes", "requires"); }

/// The parts of a pod that admission looks at, as they were written.
struct PodTemplate {
  std::vector<Container> containers;
  std::vector<Container> init_containers;
  /// Pod-level resources, which replace the containers' sum.
  std::optional<Container> whole_pod;
  ResourceList overhead;
  std::string runtime_class;
  std::optional<Reference> priority_class;
  NodeConstraints nodes;
  /// JSON of the scheduling fields that only decide whether two workloads are alike.
  std::string distinguishing;
  std::vector<DeviceClaim> claims;
  PodRelation other_pods = PodRelation::None;
};

struct PodSet {
  std::string name = "main";
  std::int32_t count = 1;
  std::optional<std::int32_t> min_count;
  std::int32_t reclaimable = 0;
  PodTemplate pod;
  TopologyRequest topology;
  Span span;
};

/// A job as it is submitted: a manifest, a Workload object, or a `workload` block.
struct Workload {
  Metadata meta;
  /// Where it is submitted. A `workload` block names the queue instead, and its namespace may be empty.
  std::optional<Reference> local_queue;
  std::optional<Reference> queue;
  /// A number wins over a WorkloadPriorityClass, which wins over the pods' PriorityClass.
  std::optional<std::int32_t> priority;
  std::optional<Reference> priority_class;
  std::vector<PodSet> pod_sets;
  /// Why what it asks for is not known, if it is not.
  std::string unmodelled;
  /// The longest that it may run.
  std::optional<std::int32_t> max_seconds;
  /// Kueue sees the job if any of these integrations is enabled. Empty if it needs none.
  std::vector<std::string> frameworks;
  /// It was written as a Workload, so no job's webhook has seen it.
  bool is_object = false;
  /// An upgrade starts all of its pods a second time, beside the first and outside its quota.
  bool doubles_on_upgrade = false;
};

}  // namespace kueuec
