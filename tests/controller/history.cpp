#include "tests/controller/history.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/base/owners.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/names.h"

namespace kueuec::testing {

using controller::is_true;

void History::note_job(kube::Change change, const Value& job) {
  const bool may_run = change == kube::Change::Stored && !job["spec"]["suspend"].is_true() &&
                       !is_true(job, "Complete") && !is_true(job, "Failed");
  ++versions_[std::string(kube::uid_of(job))];
  facts_[std::stoull(std::string(kube::version_of(job)))] = {std::string(kube::name_of(job)), true, may_run};
}

void History::note_pod(kube::Change change, const Value& pod) {
  const std::string_view phase = pod["status"]["phase"].text();
  const bool is_free = change == kube::Change::Stored && !kube::is_being_deleted(pod) &&
                       pod["spec"]["schedulingGates"].items().empty() && phase != "Succeeded" &&
                       phase != "Failed";
  const std::string name(kube::name_of(pod));
  free_pods_.erase(name);
  if (is_free) free_pods_.insert(name);
  peak_free_pods_ = std::max(peak_free_pods_, free_pods_.size());
  if (kube::label_of(pod, controller::api::managed_key).empty() &&
      kube::annotation_of(pod, controller::api::parent_annotation).empty())
    return;
  pod_facts_[std::stoull(std::string(kube::version_of(pod)))] = {
      name, true, is_free, std::string(kube::annotation_of(pod, controller::api::workload_annotation))};
}

void History::note_workload(kube::Change change, const Value& workload) {
  const std::string uid(kube::uid_of(workload));
  const bool is_live = change == kube::Change::Stored && !is_true(workload, "Finished");
  ++versions_[uid];
  if (change == kube::Change::Stored) {
    facts_[std::stoull(std::string(kube::version_of(workload)))] = {
        std::string(controller_of(workload)["name"].text()), false, is_live && is_true(workload, "Admitted"),
        std::string(kube::name_of(workload))};
  }
  std::int64_t& pods = reserved_pods_[uid] = 0;
  for (const Value& assignment : workload["status"]["admission"]["podSetAssignments"].items())
    pods += is_live ? assignment["count"].integer().value_or(0) : 0;
  peak_reserved_pods_ = std::max(
      peak_reserved_pods_, std::ranges::fold_left(reserved_pods_ | std::views::values, 0L, std::plus()));
}

std::vector<std::string> History::unadmitted_runs() const {
  std::map<std::string, bool> runs;
  std::map<std::string, bool> is_admitted;
  std::set<std::string> found;
  for (const Fact& fact : facts_ | std::views::values) {
    (fact.is_of_job ? runs : is_admitted)[fact.job] = fact.holds;
    if (runs[fact.job] && !is_admitted[fact.job]) found.insert(fact.job);
  }
  return {found.begin(), found.end()};
}

std::vector<std::string> History::unadmitted_pods() const {
  std::map<std::uint64_t, Fact> all = pod_facts_;
  std::ranges::copy_if(facts_, std::inserter(all, all.end()),
                       [](const auto& entry) { return !entry.second.is_of_job; });
  std::map<std::string, Fact> pods;
  std::map<std::string, bool> is_admitted;
  std::set<std::string> found;
  for (const Fact& fact : all | std::views::values) {
    if (fact.is_of_job) {
      pods[fact.job] = fact;
    } else {
      is_admitted[fact.workload] = fact.holds;
    }
    for (const auto& [name, pod] : pods) {
      if (pod.holds && !is_admitted[pod.workload]) found.insert(name);
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace kueuec::testing
