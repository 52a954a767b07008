#pragma once

// Finding the pod sets of a job of any kind.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/jobs/kind.h"

namespace kueuec {

/// The labels that number a pod set's pods. With subgroups, the pods of each are numbered from 0.
struct Ranking {
  std::string label;
  std::string subgroup_label;
  std::int32_t subgroups = 1;
};

struct FoundPodSet {
  std::string name = "main";
  std::int32_t count = 1;
  /// With the containers that the job's operator adds.
  Value pod_template;
  /// Where the job has the template, or could have it.
  Path path;
  Ranking ranking;
  /// The key under which the template is written.
  Span span;
};

/// The other object that a job's pod sets depend on: a TrainJob's runtime, or the RayCluster whose size an
/// autoscaler changes.
struct CompanionName {
  const ResourceName* resource;
  /// Empty for a kind that has no namespace.
  std::string namespace_name;
  std::string name;
};

/// Only what the kind's description says, without what its adapter adds.
std::vector<FoundPodSet> find_described_pod_sets(const KindDescription& kind, const Field& job);

/// Reads and edits the pod templates of a job, by its kind's description. A kind that is built in overrides
/// what a description cannot say.
class PodSetAdapter {
 public:
  PodSetAdapter() = default;
  PodSetAdapter(const PodSetAdapter&) = delete;
  PodSetAdapter& operator=(const PodSetAdapter&) = delete;
  virtual ~PodSetAdapter() = default;

  /// In the order that Kueue gives them. `companion` is null if the job has none, or it does not exist.
  virtual std::vector<FoundPodSet> find(const KindDescription& kind, const Field& job,
                                        const Value& companion) const;
  /// Gives one of those the `adjustable_parts` of `wanted`.
  virtual void adjust(Value& job, const FoundPodSet& found, const Value& wanted) const;
  /// Why the job will have pods that are in none of its pod sets, if it will.
  virtual std::string find_uncounted_part(const Value& /*job*/) const { return ""; }

  virtual std::optional<CompanionName> companion_of(const KindDescription& /*kind*/,
                                                    const Value& /*job*/) const {
    return std::nullopt;
  }
  /// Whether a job has no pod sets without its companion, which many jobs may share.
  virtual bool takes_templates_from_companion() const { return false; }
  virtual bool doubles_on_upgrade(const KindDescription& /*kind*/, const Value& /*job*/) const {
    return false;
  }
};

/// What one file in `kinds` defines.
struct BuiltInKinds {
  /// JobKinds, in YAML.
  std::string_view descriptions;
  std::shared_ptr<const PodSetAdapter> adapter = std::make_shared<PodSetAdapter>();
};

inline std::vector<FoundPodSet> find_pod_sets(const KindDescription& kind, const Field& job,
                                              const Value& companion) {
  return kind.adapter->find(kind, job, companion);
}

inline std::optional<CompanionName> companion_of(const KindDescription& kind, const Value& job) {
  return kind.adapter->companion_of(kind, job);
}

}  // namespace kueuec
