#include "runtime/controller/api/slices.h"

#include <algorithm>

#include "compiler/jobs/workload_object.h"
#include "runtime/controller/api/workload_status.h"

namespace kueuec::controller {
namespace {

bool is_finished(const Value& workload) { return is_true(workload, "Finished"); }
bool has_admission(const Value& workload) { return !workload["status"]["admission"].is_null(); }

/// The name of a first slice is used again when its job starts afresh, and what is left of the earlier run
/// still names it.
bool replaces(const Value& later, const Value& earlier) {
  const auto creation_of = [](const Value& slice) { return slice["metadata"]["creationTimestamp"].text(); };
  return creation_of(later) >= creation_of(earlier) &&
         kube::annotation_of(later, replacement_annotation) == kube::key_of(earlier) &&
         kube::name_of(later) != kube::name_of(earlier);
}

}  // namespace

Slices::Slices(std::vector<kube::Object> all) : all_(std::move(all)) {
  std::vector<kube::Object> candidates = all_;
  std::erase_if(candidates, [&](const kube::Object& slice) { return !is_candidate(*slice); });
  if (candidates.empty()) return;
  current_ = std::ranges::max(candidates, {}, [&](const kube::Object& slice) {
    const bool follows_another =
        std::ranges::any_of(candidates, [&](const kube::Object& other) { return replaces(*slice, *other); });
    return std::tuple(!follows_another, !is_finished(*slice), has_admission(*slice));
  });
  if (!has_admission(*current_) || is_finished(*current_) || is_true(*current_, "Evicted") ||
      kube::is_being_deleted(*current_))
    return;
  const auto next = std::ranges::find_if(candidates, [&](const kube::Object& slice) {
    return !is_finished(*slice) && replaces(*slice, *current_);
  });
  if (next != candidates.end()) successor_ = *next;
}

bool Slices::is_superseded(const Value& workload) const {
  return std::ranges::any_of(all_, [&](const kube::Object& other) {
    return (has_admission(*other) || !find_condition(*other, "Admitted").is_null()) &&
           replaces(*other, workload);
  });
}

bool Slices::is_candidate(const Value& workload) const {
  const std::string_view end = is_finished(workload) ? reason_of(workload, "Finished") : "";
  return end != spell(FinishReason::Replaced) && end != spell(FinishReason::OutOfSync) &&
         !is_superseded(workload);
}

SliceRole Slices::role_of(const Value& workload) const {
  if (current_ && kube::name_of(*current_) == kube::name_of(workload)) return SliceRole::Current;
  if (successor_ && kube::name_of(*successor_) == kube::name_of(workload)) return SliceRole::Successor;
  if (!current_ && is_finished(workload)) return SliceRole::Last;
  return is_superseded(workload) ? SliceRole::Superseded : SliceRole::Stale;
}

}  // namespace kueuec::controller
