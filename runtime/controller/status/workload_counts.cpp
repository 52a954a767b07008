#include "runtime/controller/status/workload_counts.h"

#include <algorithm>

#include "runtime/controller/api/conditions.h"

namespace kueuec::controller {
namespace {

using Stage = WorkloadPhase::Stage;

Stage stage_of(const ObservedState& observed, bool is_withdrawn) {
  if (observed.object.finished || observed.slice == SliceRole::Superseded) return Stage::Finished;
  if (observed.object.admission)
    return is_true(*observed.workload, "Admitted") ? Stage::Admitted : Stage::Reserved;
  return is_withdrawn ? Stage::Withdrawn : Stage::Pending;
}

/// What is left of an assignment's usage once its finished pods have given theirs back.
Amount still_held(Amount usage, const PodSetAssignment& assignment, const Workload& workload) {
  const auto pod_set = std::ranges::find(workload.pod_sets, assignment.name, &PodSet::name);
  if (pod_set == workload.pod_sets.end()) return usage;
  const std::int32_t needed = std::max(pod_set->count - pod_set->reclaimable, 0);
  return needed < assignment.count ? Amount(usage.units() / assignment.count).times(needed) : usage;
}

const QueueCounts& or_none(const std::map<std::string, QueueCounts, std::less<>>& all,
                           std::string_view name) {
  static const QueueCounts none;
  const auto known = all.find(name);
  return known == all.end() ? none : known->second;
}

}  // namespace

QueueCounts::Use QueueCounts::use_of(const std::string& flavor, const std::string& resource) const {
  const auto known = uses.find({flavor, resource});
  return known == uses.end() ? Use() : known->second;
}

std::pair<WorkloadPhase, WorkloadPhase> WorkloadCounts::observe(const std::string& key,
                                                                const ObservedState& observed,
                                                                bool is_withdrawn) {
  Entry entry = entry_of(observed, is_withdrawn);
  const auto known = entries_.try_emplace(key).first;
  const std::pair change(known->second.phase, entry.phase);
  if (known->second != entry) {
    add(entry, 1);
    add(std::exchange(known->second, std::move(entry)), -1);
  }
  if (!observed.workload) entries_.erase(known);
  return change;
}

const QueueCounts& WorkloadCounts::of_queue(std::string_view name) const { return or_none(queues_, name); }

const QueueCounts& WorkloadCounts::of_local_queue(std::string_view key) const {
  return or_none(local_queues_, key);
}

WorkloadCounts::Entry WorkloadCounts::entry_of(const ObservedState& observed, bool is_withdrawn) {
  if (!observed.workload) return {};
  const Value& workload = *observed.workload;
  const WorkloadObject& object = observed.object;
  Entry entry{{stage_of(observed, is_withdrawn), object.evicted, is_true(workload, "PodsReady")},
              kube::key_of(kube::namespace_of(workload), workload["spec"]["queueName"].text())};
  if (object.admission) entry.queue = object.admission->queue;
  if (!entry.phase.holds_quota()) return entry;
  for (const PodSetAssignment& assignment : object.admission->pod_sets) {
    for (const auto& [resource, usage] : assignment.usage) {
      if (const auto flavor = assignment.flavors.find(resource); flavor != assignment.flavors.end())
        entry.charges.emplace_back(flavor->second, resource, still_held(usage, assignment, object.workload));
    }
  }
  return entry;
}

void WorkloadCounts::add(const Entry& entry, std::int64_t sign) {
  if (entry.phase.stage <= Stage::Withdrawn) return;
  if (entry.phase.holds_quota() && !entry.phase.is_ready) unready_ += sign;
  add(entry, sign, entry.local_queue, local_queues_);
  changed_local_queues_.insert(entry.local_queue);
  if (entry.queue.empty()) return;
  add(entry, sign, entry.queue, queues_);
  changed_queues_.insert(entry.queue);
}

void WorkloadCounts::add(const Entry& entry, std::int64_t sign, const std::string& name, FiguresByName& all) {
  QueueCounts& counts = all[name];
  const Stage stage = entry.phase.stage;
  if (stage == Stage::Pending) counts.pending += sign;
  if (entry.phase.holds_quota()) counts.reserving += sign;
  if (stage == Stage::Admitted) counts.admitted += sign;
  if (stage == Stage::Finished) counts.finished += sign;
  for (const Charge& charge : entry.charges) {
    QueueCounts::Use& use = counts.uses[{charge.flavor, charge.resource}];
    const Amount change = sign > 0 ? charge.amount : Amount() - charge.amount;
    use.reserved += change;
    if (stage == Stage::Admitted) use.admitted += change;
  }
  if (counts.pending == 0 && counts.reserving == 0 && counts.finished == 0) all.erase(name);
}

}  // namespace kueuec::controller
