#include "runtime/controller/plan/pod_driver.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/jobs/pod_group.h"
#include "runtime/controller/api/workload_status.h"
#include "runtime/controller/plan/compose.h"
#include "runtime/controller/plan/gates.h"

namespace kueuec::controller {
namespace {

/// A write for each of the first pods that are `chosen`.
template <class Pods, class Chosen, class Make>
std::optional<Write> write_each(const ObservedState& observed, const Pods& pods, Chosen chosen, Make make) {
  std::vector<Write> writes;
  for (const auto& pod : pods) {
    if (writes.size() < max_pod_writes && chosen(*pod))
      writes.push_back(make(*pod, observed.object_of(*pod)));
  }
  return all_at_once(std::move(writes));
}

Write remove_finalizer(const Pod& pod, const Value& object) {
  Write write = set_finalizer(api::pods, object, false, api::managed_key).value();
  write.description = fmt::format("remove the finalizer of the pod {}", kube::name_in(pod.key));
  return write;
}

Write delete_pod(Value object, std::string reason, const std::string& why) {
  std::string description = fmt::format("delete the pod {}: {}", kube::name_of(object), why);
  kube::Event event = kube::Event::normal(object, std::move(reason), why);
  return {Write::Verb::Delete, &api::pods, std::move(object), std::move(description), {std::move(event)}};
}

std::string_view termination_reason(const ObservedState& observed) {
  if (!observed.workload) return "NoMatchingWorkload";
  if (kube::is_being_deleted(*observed.workload)) return "WorkloadDeleted";
  return observed.object.evicted ? "WorkloadEvicted" : "NotAdmitted";
}

}  // namespace

PodDriver::PodDriver(const ObservedState& observed, const Policy& policy)
    : observed_(&observed), policy_(&policy), fence_(fence_of(observed)) {
  if (is_plain_group()) membership_ = membership_of(observed);
}

std::expected<Value, std::string> PodDriver::wanted_workload() const {
  if (is_plain_group()) return wanted_for_group();
  const Value& job = *observed_->job;
  return compose_workload(*observed_, job, *policy_).transform([&](Value workload) {
    if (!observed_->is_group) return workload;
    share_with(*observed_->kind, kube::name_of(job), kube::uid_of(job), workload);
    Value& metadata = workload.at("metadata");
    metadata.at("labels").at(api::job_uid_label) = kube::uid_of(job);
    Value& annotations = metadata.at("annotations");
    annotations.at(api::owner_kind_annotation) =
        fmt::format("{}, Kind={}", job["apiVersion"].text(), job["kind"].text());
    annotations.at(api::owner_name_annotation) = kube::name_of(job);
    if (observed_->replica) annotations.at(api::replica_annotation) = std::to_string(*observed_->replica);
    return workload;
  });
}

std::expected<Value, std::string> PodDriver::wanted_for_group() const {
  if (observed_->workload) {
    // Its pods come and go, and its pod sets stay.
    Value wanted = compose_workload(*observed_, *observed_->job, *policy_).value_or(*observed_->workload);
    wanted.at("spec").at("podSets") = (*observed_->workload)["spec"]["podSets"];
    return wanted;
  }
  if (membership_.is_short) {
    return std::unexpected(fmt::format("its group `{}` has fewer pods than `{}` says", observed_->name,
                                       pod_group_size_annotation));
  }
  const std::vector<Value> objects(
      std::from_range, membership_.members |
                           std::views::transform([&](const Pod* pod) { return observed_->object_of(*pod); }));
  const std::vector<const Value*> pods(
      std::from_range, objects | std::views::transform([](const Value& pod) { return &pod; }));
  Diagnostics problems;
  std::vector<FoundPodSet> pod_sets = find_group_pod_sets(pods, problems);
  return compose_workload(*observed_, {objects.front(), "Pod", problems}, std::move(pod_sets), *policy_)
      .transform([&](Value workload) {
        for (const Pod* pod : membership_.members)
          share_with(*observed_->kind, kube::name_in(pod->key), pod->uid, workload);
        return workload;
      });
}

std::vector<std::int32_t> PodDriver::reclaimable_pods() const {
  if (!is_plain_group() || kube::annotation_of(*observed_->job, api::serving_annotation) == "true") return {};
  const auto succeeded_in = [&](const PodSet& pod_set) {
    return static_cast<std::int32_t>(std::ranges::count_if(membership_.members, [&](const Pod* pod) {
      return pod->phase == Pod::Phase::Succeeded && pod->pod_set == pod_set.name;
    }));
  };
  return {std::from_range, observed_->object.workload.pod_sets | std::views::transform(succeeded_in)};
}

/// The finalizer keeps a pod until its Workload has taken note of how it ended.
bool PodDriver::is_done_with(const Pod& pod) const {
  if (observed_->object.finished) return true;
  const bool has_workload = observed_->workload && !kube::is_being_deleted(*observed_->workload);
  if (!has_workload || !observed_->kind->is_pod()) return !pod.is_live();
  return std::ranges::contains(membership_.replaced, &pod) ||
         (!pod.is_live() && std::ranges::contains(membership_.excess, &pod));
}

std::optional<Write> PodDriver::tidy() const {
  const bool goes_on = is_plain_group() && !observed_->object.finished && !observed_->state.end &&
                       !kube::is_being_deleted(or_null(observed_->workload));
  // This comes first: a Workload whose last owner has gone is collected.
  if (std::optional<Write> write = goes_on ? take_in_members() : std::nullopt) return write;
  const auto can_go = [&](const Pod& pod) { return pod.has_finalizer && is_done_with(pod); };
  if (std::optional<Write> write = write_each(*observed_, observed_->pods, can_go, remove_finalizer);
      write || !goes_on)
    return write;
  const auto remove = [](const Pod&, Value object) {
    return delete_pod(std::move(object), "ExcessPodDeleted", "Its group has no place for it");
  };
  return write_each(*observed_, membership_.excess, std::mem_fn(&Pod::is_live), remove).or_else([&] {
    return show_need_for_pods();
  });
}

std::optional<Write> PodDriver::take_in_members() const {
  if (!observed_->workload) return std::nullopt;
  std::set<std::string_view> owners;
  for (const Value& owner : (*observed_->workload)["metadata"]["ownerReferences"].items())
    owners.insert(owner["uid"].text());
  const auto is_new = [&](const Pod* pod) { return !owners.contains(pod->uid); };
  if (std::ranges::none_of(membership_.members, is_new)) return std::nullopt;
  Value shared = *observed_->workload;
  for (const Pod* pod : membership_.members | std::views::filter(is_new))
    share_with(*observed_->kind, kube::name_in(pod->key), pod->uid, shared);
  return Write{Write::Verb::Update, &api::workloads, std::move(shared), "make its new pods its owners"};
}

std::optional<Write> PodDriver::show_need_for_pods() const {
  if (!observed_->workload) return std::nullopt;
  StatusEditor editor(*observed_->workload, observed_->now);
  editor.show_need_for_pods(membership_.is_short);
  return std::move(editor).write(membership_.is_short ? "say that it needs new pods"
                                                      : "say that it has its pods");
}

/// Deleting the Workload of plain pods is how their user ends them all.
bool PodDriver::must_end(const Pod& pod) const {
  const bool is_dismissed = observed_->workload && kube::is_being_deleted(*observed_->workload) &&
                            !observed_->object.finished && observed_->kind->is_pod();
  return pod.is_live() && (!pod.awaits_admission || is_dismissed);
}

bool PodDriver::lacks_fence(const Pod& pod) const {
  return !fence_.empty() && pod.is_live() && pod.fence != fence_;
}

bool PodDriver::is_at_rest() const {
  return !observed_->state.has_pods && std::ranges::none_of(observed_->pods, [&](const SharedPod& pod) {
    return must_end(*pod) || lacks_fence(*pod);
  });
}

bool PodDriver::is_started() const {
  return std::ranges::none_of(observed_->pods,
                              [](const SharedPod& pod) { return pod->is_live() && pod->awaits_admission; });
}

std::optional<Write> PodDriver::stop(std::string why) const {
  const auto is_due = [&](const Pod& pod) { return must_end(pod) || lacks_fence(pod); };
  return write_each(*observed_, observed_->pods, is_due, [&](const Pod& pod, Value object) -> Write {
    if (!must_end(pod)) {
      object.at("metadata").at("annotations").at(api::fence_annotation) = fence_;
      return {Write::Verb::Update, &api::pods, std::move(object),
              fmt::format("make sure that no earlier write can ungate the pod {}", kube::name_in(pod.key))};
    }
    if (pod.is_told_to_end) return delete_pod(std::move(object), "Stopped", why);
    return tell_pod(std::move(object), {termination_condition, true, termination_reason(*observed_), why},
                    observed_->now);
  });
}

std::expected<std::optional<Write>, std::string> PodDriver::start() const {
  return open_gates(*observed_, *policy_);
}

std::optional<Write> release_foreign_pods(const ObservedState& observed) {
  const auto can_go = [](const Pod& pod) { return pod.has_finalizer && !pod.is_live(); };
  return write_each(observed, observed.foreign_pods, can_go, remove_finalizer);
}

}  // namespace kueuec::controller
