#pragma once

// Which jobs Kueue queues. The verifier and the controller both ask here.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/base/labels.h"
#include "compiler/base/source.h"

namespace kueuec {

inline constexpr std::string_view default_local_queue = "default";

/// The part of a Configuration that says so.
struct ManagedJobs {
  /// `integrations.frameworks`. Empty if the input does not say.
  std::vector<Reference> frameworks;
  /// `integrations.externalFrameworks`, each like `AppWrapper.v1beta2.workload.codeflare.dev`.
  std::vector<std::string> external_frameworks;
  /// `managedJobsNamespaceSelector`. Unset for all but `kube-system` and Kueue's own.
  std::optional<Spanned<Selector>> namespaces;
  std::string own_namespace = "kueue-system";
  /// `manageJobsWithoutQueueName`
  bool includes_unlabelled = false;

  /// True too if either list is empty, and so not known.
  bool enables_any(std::span<const std::string> wanted) const;
  /// The labels include the one with the namespace's name.
  bool covers_namespace(const Labels& labels) const;
  /// For one whose labels are not known: whether its name allows it.
  bool may_cover_namespace(std::string_view name) const;
};

/// An external framework as `group/kind` in lower case, or empty if it is malformed.
std::string framework_of_external(std::string_view external);

/// About a job that no queued job has made.
struct JobFacts {
  bool has_integration = true;
  bool is_in_managed_namespace = true;
  bool names_queue = false;
  /// Its namespace has the LocalQueue `default`.
  bool has_default_queue = false;
};

/// What Kueue does with a job.
enum class Management : std::uint8_t {
  Queued,
  QueuedByDefault,
  SuspendedWithoutQueue,
  // It runs outside all quota.
  NoIntegration,
  NamespaceNotManaged,
  Unlabelled,
};

Management management_of(const JobFacts& job, const ManagedJobs& rules);

constexpr bool is_managed(Management management) { return management <= Management::SuspendedWithoutQueue; }

}  // namespace kueuec
