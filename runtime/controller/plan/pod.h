#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/controller/config/settings.h"

namespace kueuec::controller {

/// How a pod belongs to a Workload.
enum class Ownership : std::uint8_t {
  /// It does not, or there is nothing for us to do about it.
  None,
  /// A job made it after it was started, and it may wait for a domain or a slice.
  Marked,
  Single,
  Group,
  /// All the pods of what made it are one group, as in a StatefulSet.
  Maker,
  /// Each replica of what made it is a group, as in a LeaderWorkerSet.
  Replica,
};

/// All that planning needs of a pod. A job can have thousands, which are too many to read at every step.
struct Pod {
  enum class Phase : std::uint8_t { Pending, Running, Succeeded, Failed };

  std::string key;
  std::string uid;
  Ownership ownership = Ownership::None;
  /// The kind that its template names as its parent, if that is queued.
  const JobKind* maker = nullptr;
  /// Empty in a replica, where it depends on the Workload.
  std::string pod_set;
  Labels labels;
  Labels selector;
  std::string node;
  std::string fence;
  std::int32_t rank_offset = 0;

  Instant created;
  /// If it is being deleted: from when it is taken to be stuck rather than running.
  std::optional<Instant> overdue_at;
  Phase phase = Phase::Pending;
  bool is_ready = false;
  bool is_retriable = true;
  bool has_finalizer = false;
  bool is_told_to_end = false;

  bool awaits_admission = false;
  /// It has any gate of ours.
  bool is_gated = false;

  /// Empty if it lacks that one.
  std::string_view label(std::string_view name) const;
  bool has_ended() const { return phase == Phase::Succeeded || phase == Phase::Failed; }
  bool is_being_deleted() const { return overdue_at.has_value(); }
  bool is_live() const { return !has_ended() && !is_being_deleted(); }
  /// It has not succeeded and never will, so its place in its group is free.
  bool is_lost() const {
    return phase == Phase::Failed || (phase != Phase::Succeeded && is_being_deleted() && node.empty());
  }
};
constexpr auto spellings(Pod::Phase) { return spelled_as("Pending", "Running", "Succeeded", "Failed"); }

using SharedPod = std::shared_ptr<const Pod>;

inline constexpr std::string_view termination_condition = "TerminationTarget";

Ownership ownership_of(const Value& pod, const Settings& settings);
const JobKind* maker_of(const Value& pod, const Settings& settings);
Pod read_pod(const Value& object, Ownership ownership, const JobKind* maker = nullptr);

/// The name of its pod set in that Workload.
std::string_view pod_set_of(const Pod& pod, const Value& workload);

/// The number in a label or an annotation, unless it is negative or none.
std::optional<std::int32_t> as_index(std::string_view text);

}  // namespace kueuec::controller
