// The operators that set a choice. Those that set a quota are in quota_operators.cpp.

#include "verifier/fixes/operators.h"

#include "compiler/jobs/requests.h"

namespace kueuec::fixes {
namespace {

using verifier::Sample;

/// One switch in each queue for which `is_needed`.
RepairOperators switches(const RepairScope& scope, const QuotaNodes& quota_nodes,
                         const Change::Action& action, const std::function<bool(const Queue&)>& is_needed) {
  RepairOperators repair_operators;
  for (const QuotaNodeId quota_node : quota_nodes) {
    const Target target = scope.target(quota_node);
    if (target.kind == Target::Kind::Queue &&
        is_needed(*find_named(scope.context().given().queues, target.name)))
      repair_operators.emplace_back(Change{target, action});
  }
  return repair_operators;
}

bool evicts(const Queue& queue, PreemptionScope scope, Victims victims) {
  return equivalent(preemption_condition(queue, scope), condition_for(victims));
}

bool lacks_reclaim(const Queue& queue) {
  return queue.parent && !evicts(queue, PreemptionScope::Borrowers, Victims::Anyone);
}

RepairOperators set_victims(const RepairScope& scope, const QuotaNodes& quota_nodes, PreemptionScope whose,
                            Victims victims) {
  return switches(scope, quota_nodes, SetVictims{whose, victims},
                  [&](const Queue& queue) { return !evicts(queue, whose, victims); });
}

RepairOperators set_strategy(const RepairScope& scope, const QuotaNodes& quota_nodes,
                             QueueingStrategy strategy) {
  return switches(scope, quota_nodes, strategy,
                  [&](const Queue& queue) { return queue.strategy.value != strategy; });
}

RepairOperators scan_past(const RepairScope& scope, const QuotaNodes& quota_nodes, bool when_borrowing) {
  return switches(scope, quota_nodes, SetScan{when_borrowing, ScanChoice::TryNext}, [&](const Queue& queue) {
    return (when_borrowing ? queue.when_borrowing : queue.when_preempting).value == ScanChoice::Stop &&
           std::ranges::any_of(queue.groups,
                               [](const ResourceGroup& group) { return group.flavors.size() > 1; });
  });
}

/// The namespaces that a selector lists. Nothing if it tests anything but their names.
std::optional<std::vector<std::string>> listed_in(const Selector& selector) {
  if (selector.match_labels.size() + selector.requirements.size() != 1) return std::nullopt;
  if (const auto name = selector.match_labels.find(namespace_name_label); name != selector.match_labels.end())
    return {{name->second}};
  for (const Requirement& test : selector.requirements) {
    if (test.key == namespace_name_label && test.op == Operator::In) return test.values;
  }
  return std::nullopt;
}

Selector selector_of(std::vector<std::string> names) {
  const std::string key(namespace_name_label);
  if (names.empty()) return {};
  if (names.size() == 1) return {.match_labels = {{key, names.front()}}};
  return {.requirements = {{key, Operator::In, std::move(names)}}};
}

/// Such a taint says that a node is not for workloads, or not for now.
bool is_of_kubernetes(const Taint& taint) {
  return taint.key.contains("kubernetes.io/") || taint.key == "CriticalAddonsOnly";
}

}  // namespace

RepairOperators reclaim(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return switches(scope, quota_nodes, SetVictims{PreemptionScope::Borrowers, Victims::Anyone}, lacks_reclaim);
}

RepairOperators reclaim_if_strict(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return switches(scope, quota_nodes, SetVictims{PreemptionScope::Borrowers, Victims::Anyone},
                  [](const Queue& queue) {
                    return queue.strategy.value == QueueingStrategy::StrictFifo && lacks_reclaim(queue);
                  });
}

RepairOperators reclaim_from_anyone(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return switches(
      scope, quota_nodes, SetVictims{PreemptionScope::Borrowers, Victims::Anyone}, [](const Queue& queue) {
        return lacks_reclaim(queue) && !evicts(queue, PreemptionScope::Borrowers, Victims::Nobody);
      });
}

RepairOperators reclaim_only_from_lower(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return switches(
      scope, quota_nodes, SetVictims{PreemptionScope::Borrowers, Victims::LowerPriority},
      [](const Queue& queue) { return evicts(queue, PreemptionScope::Borrowers, Victims::Anyone); });
}

RepairOperators stop_reclaiming(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return set_victims(scope, quota_nodes, PreemptionScope::Borrowers, Victims::Nobody);
}

RepairOperators stop_preempting_to_borrow(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return set_victims(scope, quota_nodes, PreemptionScope::BorrowersWhileBorrowing, Victims::Nobody);
}

RepairOperators preempt_own_lower(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return set_victims(scope, quota_nodes, PreemptionScope::Own, Victims::LowerPriority);
}

RepairOperators stop_preempting_equals(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return switches(scope, quota_nodes, SetVictims{PreemptionScope::Own, Victims::LowerPriority},
                  [](const Queue& queue) {
                    return !evicts(queue, PreemptionScope::Own, Victims::Nobody) &&
                           !evicts(queue, PreemptionScope::Own, Victims::LowerPriority);
                  });
}

RepairOperators stop_preempting_own(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return set_victims(scope, quota_nodes, PreemptionScope::Own, Victims::Nobody);
}

RepairOperators serve_strictly(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return set_strategy(scope, quota_nodes, QueueingStrategy::StrictFifo);
}

RepairOperators serve_best_effort(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return set_strategy(scope, quota_nodes, QueueingStrategy::BestEffortFifo);
}

RepairOperators scan_past_borrowing(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return scan_past(scope, quota_nodes, true);
}
RepairOperators scan_past_preempting(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return scan_past(scope, quota_nodes, false);
}

RepairOperators weigh_more(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  if (!scope.table().has_fair_sharing()) return {};
  const auto whole_weight = [&](QuotaNodeId quota_node) {
    return Amount(scope.table().quota_nodes[quota_node].weight.nanos() / Quantity::whole(1).nanos());
  };
  Amount heaviest(1);
  for (const QuotaNodeId quota_node : scope[Selection::Everyone])
    heaviest = std::max(heaviest, whole_weight(quota_node));
  constexpr std::int32_t most_times_as_heavy = 64;
  RepairOperators repair_operators;
  for (const QuotaNodeId quota_node : quota_nodes) {
    repair_operators.emplace_back(Amount(1)).add(
        {scope.target(quota_node), SetWeight{heaviest.times(most_times_as_heavy)}}, whole_weight(quota_node));
  }
  return repair_operators;
}

RepairOperators level_priorities(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  const Policy& policy = scope.context().given();
  // A rule may name the class, and would then change with it.
  if (std::ranges::any_of(policy.queues, [](const Queue& queue) {
        return std::ranges::any_of(
            queue.preemption, [](const PreemptionRule& rule) { return !rule.when.priority_cuts().empty(); });
      }))
    return {};
  RepairOperators repair_operators;
  for (const QuotaNodeId quota_node : quota_nodes) {
    const QueueId queue = scope.table().quota_nodes[quota_node].queue;
    if (!is_set(queue)) continue;
    std::int32_t highest = std::numeric_limits<std::int32_t>::min();
    for (const Sample* sample : scope.context().traffic(queue).samples)
      highest = std::max(highest, sample->spec.priority);
    for (const Sample* sample : scope.samples_of(queue)) {
      if (const auto& name = sample->workload.priority_class; name && sample->spec.priority < highest)
        repair_operators.emplace_back(Change{{Target::Kind::Priority, name->value}, SetPriority{highest}});
    }
  }
  return repair_operators;
}

RepairOperators select_namespaces(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  std::map<QueueId, std::vector<std::string>> routed;
  for (const LocalQueue& route : scope.context().given().local_queues)
    routed[scope.table().find_queue(route.queue.value)].push_back(route.meta.namespace_name);
  RepairOperators repair_operators;
  for (const QuotaNodeId quota_node : quota_nodes) {
    const QueueId queue = scope.table().quota_nodes[quota_node].queue;
    if (!is_set(queue)) continue;
    const auto& selector = scope.table().queues[queue].namespaces;
    std::optional<std::vector<std::string>> names =
        selector ? listed_in(selector->value) : std::vector<std::string>();
    if (!names) continue;
    const std::size_t listed = names->size();
    for (const std::string& name : routed[queue]) {
      if (!std::ranges::contains(*names, name)) names->push_back(name);
    }
    if (!selector || names->size() > listed)
      repair_operators.emplace_back(Change{scope.target(quota_node), selector_of(*names)});
  }
  return repair_operators;
}

RepairOperators resume(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  return switches(scope, quota_nodes, StopPolicy::None,
                  [](const Queue& queue) { return queue.stop.value != StopPolicy::None; });
}

RepairOperators tolerate_nodes(const RepairScope& scope, const QuotaNodes& quota_nodes) {
  std::set<FlavorId> flavors;
  for (const QuotaNodeId quota_node : quota_nodes) {
    for (const Table::Quota& quota : scope.table().quota_nodes[quota_node].quotas) {
      if (scope.concerns(quota.flavor_resource)) flavors.insert(quota.flavor_resource.flavor);
    }
  }
  RepairOperators repair_operators;
  for (const FlavorId id : flavors) {
    const Table::Flavor& flavor = scope.table().flavors[id];
    // Pods must tolerate the flavor's own taints by themselves, which is the point of those.
    std::vector<Toleration> seen;
    std::ranges::transform(flavor.taints, std::back_inserter(seen), Toleration::of);
    for (const NodePool& pool : scope.context().given().nodes) {
      if (!pool.schedulable || !has_all(pool.meta.labels, flavor.labels)) continue;
      while (const Taint* taint = find_untolerated(pool.taints, flavor.tolerations, seen)) {
        seen.push_back(Toleration::of(*taint));
        if (!is_of_kubernetes(*taint))
          repair_operators.emplace_back(Change{{Target::Kind::Flavor, flavor.name}, seen.back()});
      }
    }
  }
  return repair_operators;
}

}  // namespace kueuec::fixes
