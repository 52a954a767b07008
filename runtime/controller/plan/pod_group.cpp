#include "runtime/controller/plan/pod_group.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "compiler/jobs/pod_group.h"

namespace kueuec::controller {
namespace {

bool has_succeeded(const SharedPod& pod) { return pod->phase == Pod::Phase::Succeeded; }

std::int64_t size_of(const ObservedState& observed) {
  if (!observed.workload) return pod_group_size(*observed.job).value_or(std::ssize(observed.pods));
  std::int64_t size = 0;
  for (const PodSet& pod_set : observed.object.workload.pod_sets) size += pod_set.count;
  return size;
}

std::optional<JobState::End> end_of_group(const ObservedState& observed) {
  if (!observed.workload || kube::annotation_of(*observed.job, api::serving_annotation) == "true")
    return std::nullopt;
  const std::int64_t size = size_of(observed);
  const std::int64_t succeeded = std::ranges::count_if(observed.pods, has_succeeded);
  const auto is_over = [](const SharedPod& pod) { return pod->has_ended() || pod->is_lost(); };
  const bool has_given_up =
      !std::ranges::all_of(observed.pods, &Pod::is_retriable) && std::ranges::all_of(observed.pods, is_over);
  if (succeeded < size && !has_given_up) return std::nullopt;
  return JobState::End{succeeded >= size, fmt::format("{} of its {} pods succeeded", succeeded, size)};
}

bool wants_no_pods(const ObservedState& observed) {
  const std::int64_t replicas = (*observed.job)["spec"]["replicas"].integer().value_or(1);
  // An update can surge beyond the number of replicas.
  return observed.replica ? *observed.replica >= replicas && observed.pods.empty() : replicas == 0;
}

}  // namespace

JobState state_of_pods(const ObservedState& observed) {
  JobState state{.suspended = true};
  std::int64_t ready = 0;
  for (const SharedPod& pod : observed.pods) {
    const bool is_free = pod->is_live() && !pod->awaits_admission;
    const bool is_ending = pod->ownership != Ownership::Single && pod->phase == Pod::Phase::Running &&
                           pod->overdue_at > observed.now;
    state.suspended &= !is_free;
    state.has_pods |= is_free || is_ending;
    if (is_ending) state.holds_until = std::max(state.holds_until, pod->overdue_at);
    // A gated pod is ready if its copy on a MultiKueue worker is.
    ready += (pod->is_live() && pod->is_ready) || has_succeeded(pod) ? 1 : 0;
  }
  state.is_ready = ready >= size_of(observed);

  if (!observed.kind->is_pod()) {
    state.is_being_deleted = kube::is_being_deleted(*observed.job);
    state.is_on_hold = wants_no_pods(observed);
  } else if (observed.is_group) {
    state.end = end_of_group(observed);
  } else if (const SharedPod& pod = observed.pods.front(); pod->has_ended()) {
    state.end = {has_succeeded(pod), std::string((*observed.job)["status"]["message"].text())};
  } else {
    state.is_being_deleted = pod->is_being_deleted();
  }
  return state;
}

Membership membership_of(const ObservedState& observed) {
  std::map<std::string_view, std::int64_t> vacancies;
  if (!observed.workload) vacancies[""] = size_of(observed);
  for (const PodSet& pod_set : observed.object.workload.pod_sets) vacancies[pod_set.name] = pod_set.count;

  // Those that have started keep their places. After them the oldest, and last the lost.
  std::vector<SharedPod> pods = observed.pods;
  std::ranges::stable_sort(pods, {}, [](const SharedPod& pod) {
    return std::tuple(pod->is_lost(), !pod->has_finalizer, pod->awaits_admission);
  });
  Membership membership;
  for (const SharedPod& pod : pods) {
    const bool has_place = vacancies[observed.workload ? std::string_view(pod->pod_set) : ""]-- > 0;
    if (pod->is_lost()) {
      if (!has_place) membership.replaced.push_back(pod.get());
      continue;
    }
    (has_place ? membership.members : membership.excess).push_back(pod.get());
  }
  membership.is_short =
      std::ssize(membership.members) < (asks_for_fast_admission(*observed.job) ? 1 : size_of(observed));
  return membership;
}

}  // namespace kueuec::controller
