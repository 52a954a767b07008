#include "runtime/controller/plan/topology_ungater.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "runtime/controller/api/conditions.h"

namespace kueuec::controller {
namespace {

std::vector<std::string> domain_of(const Pod& pod, const PodSetAssignment& assignment) {
  const auto selected = [&](const std::string& level) {
    const auto found = pod.selector.find(level);
    return found == pod.selector.end() ? "" : found->second;
  };
  return {std::from_range, assignment.levels | std::views::transform(selected)};
}

/// Assigns the pods of one pod set to its domains.
class DomainAssigner {
 public:
  DomainAssigner(const ObservedState& observed, const PodSetAssignment& assignment)
      : observed_(&observed),
        assignment_(&assignment),
        pod_set_(&entry_named((*observed.workload)["spec"]["podSets"], assignment.name)),
        // An elastic job that has shrunk keeps its admission, and holds only what its pod sets say.
        room_(std::min<std::int64_t>(assignment.count, (*pod_set_)["count"].integer().value_or(1))) {
    std::map<std::vector<std::string>, std::int64_t> assigned;
    for (const SharedPod& pod : observed.pods) {
      if (!pod->is_live() || pod_set_of(*pod, *observed.workload) != assignment.name) continue;
      if (pod->is_gated) {
        waiting_.push_back(pod.get());
      } else {
        --room_;
        ++assigned[domain_of(*pod, assignment)];
      }
    }
    std::int64_t slots = 0;
    for (const DomainAssignment& domain : assignment.domains) {
      slot_ends_.push_back(slots += domain.count);
      free_.push_back(domain.count - assigned[domain.values]);
    }
  }

  std::vector<Ungating> run() && {
    std::erase_if(waiting_, [&](const Pod* pod) { return ungating_by_rank(*pod); });
    std::size_t domain = 0;
    for (const Pod* pod : waiting_) {
      while (domain < free_.size() && free_[domain] <= 0) ++domain;
      if (free_.empty() || domain < free_.size()) ungating(*pod, domain);
    }
    return std::move(ungatings_);
  }

 private:
  /// Two pod sets that are placed together are numbered together, from the smaller.
  std::int64_t first_rank() const {
    const Value& group = (*pod_set_)["topologyRequest"]["podSetGroupName"];
    if (group.is_null()) return 0;
    for (const Value& other : (*observed_->workload)["spec"]["podSets"].items()) {
      const std::int64_t count = other["count"].integer().value_or(1);
      if (other["topologyRequest"]["podSetGroupName"] == group &&
          std::pair(count, &other) < std::pair<std::int64_t, const Value*>(assignment_->count, pod_set_))
        return count;
    }
    return 0;
  }

  std::optional<std::int64_t> rank_of(const Pod& pod) const {
    const Value& request = (*pod_set_)["topologyRequest"];
    const std::optional<std::int32_t> index = as_index(pod.label(request["podIndexLabel"].text()));
    if (!index) return std::nullopt;
    const std::int64_t rank = *index - first_rank() - pod.rank_offset;
    if (request["subGroupIndexLabel"].is_null()) return rank;
    const std::int64_t subgroups = std::max<std::int64_t>(request["subGroupCount"].integer().value_or(1), 1);
    return as_index(pod.label(request["subGroupIndexLabel"].text())).transform([&](std::int32_t subgroup) {
      return rank + (subgroup * (assignment_->count / subgroups));
    });
  }

  /// Returns whether the pod is dealt with.
  bool ungating_by_rank(const Pod& pod) {
    const std::int64_t rank = rank_of(pod).value_or(-1);
    const std::size_t domain = std::ranges::upper_bound(slot_ends_, rank) - slot_ends_.begin();
    if (rank < 0 || domain == free_.size() || free_[domain] <= 0) return false;
    ungating(pod, domain);
    return true;
  }

  void ungating(const Pod& pod, std::size_t domain) {
    Labels labels;
    if (!free_.empty()) {
      --free_[domain];
      const std::vector<std::string>& values = assignment_->domains[domain].values;
      // It keeps the slot, and waits for the host that takes this one's place.
      if (std::ranges::contains(observed_->failed_hosts, values.back())) return;
      for (const auto& [level, value] : std::views::zip(assignment_->levels, values)) labels[level] = value;
    }
    if (room_-- > 0) ungatings_.push_back({&pod, std::move(labels)});
  }

  const ObservedState* observed_;
  const PodSetAssignment* assignment_;
  const Value* pod_set_;
  std::int64_t room_;
  std::vector<const Pod*> waiting_;
  // For each domain.
  std::vector<std::int64_t> slot_ends_;
  std::vector<std::int64_t> free_;
  std::vector<Ungating> ungatings_;
};

}  // namespace

std::vector<Ungating> pods_to_ungate(const ObservedState& observed) {
  std::vector<Ungating> ungatings;
  if (std::ranges::none_of(observed.pods, &Pod::is_gated)) return ungatings;
  for (const PodSetAssignment& assignment : observed.object.admission->pod_sets)
    ungatings.append_range(DomainAssigner(observed, assignment).run());
  return ungatings;
}

std::vector<const Pod*> stranded_pods(const ObservedState& observed) {
  std::vector<const Pod*> stranded;
  for (const PodSetAssignment& assignment : observed.object.admission->pod_sets) {
    if (assignment.levels.empty() || assignment.levels.back() != hostname_label) continue;
    for (const SharedPod& pod : observed.pods) {
      if (!pod->is_live() || pod->is_gated || !pod->node.empty() ||
          pod_set_of(*pod, *observed.workload) != assignment.name)
        continue;
      const std::vector<std::string> domain = domain_of(*pod, assignment);
      if (!domain.back().empty() &&
          !std::ranges::contains(assignment.domains, domain, &DomainAssignment::values))
        stranded.push_back(pod.get());
    }
  }
  return stranded;
}

}  // namespace kueuec::controller
