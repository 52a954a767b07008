#pragma once

// Kueue's Workload objects, in and out.

#include <optional>
#include <string>

#include "compiler/base/diagnostic.h"
#include "compiler/base/field.h"
#include "compiler/base/value.h"
#include "compiler/base/workload.h"
#include "compiler/jobs/topology_fields.h"
#include "compiler/policy/workload.h"

namespace kueuec {

inline constexpr std::string_view replacement_annotation = "kueue.x-k8s.io/workload-slice-replacement-for";

/// A Workload, with what its status says has happened to it.
struct WorkloadObject {
  Workload workload;
  std::string uid;
  /// When it was created or, after some kinds of eviction, when it was evicted.
  std::optional<Instant> queued;
  bool active = true;
  bool finished = false;
  /// Something else must happen before it is queued: a gate must open, or a failed check be reset.
  bool held = false;
  /// Set exactly when it holds quota.
  std::optional<Admission> admission;
  Instant reserved_at;
  bool evicted = false;
  /// The `namespace/name` of the running slice that it is a larger or smaller version of.
  std::string replaces;
  /// How often it has been preempted.
  std::int32_t evictions = 0;
};

bool is_workload_object(const Value& manifest);

WorkloadObject read_workload_object(const Value& manifest, Diagnostics& diagnostics);

/// A pending v1beta2 Workload that asks for what `workload` does. Its containers have no image.
Value write_workload_object(const Workload& workload, Instant created);

/// A Workload's `status.admission`.
Admission read_admission(const Field& field, const Workload& workload);
Value write_admission(const Admission& admission);

}  // namespace kueuec
