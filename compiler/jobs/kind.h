#pragma once

// What differs between kinds of job, as data. docs/reference/job-kinds.md gives the format.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/jobs/path.h"

namespace kueuec {

class PodSetAdapter;

inline constexpr std::string_view batch_job_framework = "batch/job";
inline constexpr std::string_view pod_framework = "pod";

/// Something that may be so of an object. With no tests it never is.
struct Criterion {
  struct Test {
    /// A type in `status.conditions` that is True. Otherwise some value `at` is one of `among` or, without
    /// those, is anything but absent, false, zero or empty.
    std::string condition;
    Path at;
    std::vector<std::string> among;
    bool is_negated = false;
  };

  std::vector<Test> tests;

  bool holds_for(const Value& object) const;
};

/// How to find some of a job's pod sets.
struct PodSetRule {
  /// One of the numbers whose product is a count.
  struct Factor {
    Path at;
    std::int32_t fallback = 1;
    std::int32_t floor = 0;
    Path at_least;
    Path at_most;
  };

  /// What the other paths start from. If it is absent, so are the pod sets.
  Path within;
  /// There is one pod set for each item of `within`, or for each of these members of it, or else just one.
  bool is_for_each = false;
  std::vector<std::string> roles;

  std::string name = "main";
  Path name_at;
  Path pod_template;
  std::vector<Factor> count;
  std::string rank_label;
  std::string subgroup_label;
  std::vector<Factor> subgroups;
};

struct ResourceName {
  /// Empty for the core group.
  std::string group;
  std::string version;
  std::string kind;
  std::string plural;

  /// Whether an object, or an owner reference, is of this kind and version.
  bool is_type_of(const Value& object) const;
};

struct KindDescription {
  struct Refusal {
    Criterion when;
    std::string because;
  };

  /// As in Kueue's `integrations.frameworks`.
  std::string name;
  ResourceName resource;
  /// Never null.
  std::shared_ptr<const PodSetAdapter> adapter;
  /// The kinds of the one other object that a job's pod sets may depend on.
  std::vector<ResourceName> companions;

  Path suspend;
  Path priority_class;
  /// The field that tells its operator to leave it to MultiKueue, and what it holds otherwise, if anything.
  Path managed_by;
  std::string operator_name;
  std::vector<PodSetRule> pod_sets;
  /// The annotation with the fewest pods of the first pod set, under partial admission.
  Path min_count;
  bool can_be_elastic = false;

  /// Such a job is not queued.
  Criterion ignored;
  std::vector<Refusal> refusals;
  /// It may have pods.
  Criterion active;
  Criterion ready;
  Criterion succeeded;
  Criterion failed;
  Path message;

  /// Its pods wait behind scheduling gates, since it cannot be suspended.
  bool is_gated() const { return suspend.empty(); }
};

bool is_kind_description(const Value& document);
/// Reads an administrator's `JobKind`.
KindDescription read_kind_description(const Value& document, Diagnostics& diagnostics);

std::span<const KindDescription> built_in_kinds();
/// By its name in `integrations.frameworks`. It must be built in.
const KindDescription& built_in_kind(std::string_view name);
/// Null if the object is of none of them.
const KindDescription* find_kind(std::span<const KindDescription> kinds, const Value& object);

}  // namespace kueuec
