// The levers that set a choice. Those that set a quota are in quota_levers.cpp.

#include "verifier/fixes/levers.h"

#include "compiler/jobs/requests.h"

namespace kueuec::fixes {
namespace {

using verifier::Sample;

/// One switch in each queue for which `is_needed`.
Dials switches(const Scene& scene, const Holders& holders, const Change::Action& action,
               const std::function<bool(const Queue&)>& is_needed) {
  Dials dials;
  for (const HolderId holder : holders) {
    const Target target = scene.target(holder);
    if (target.kind == Target::Kind::Queue &&
        is_needed(*find_named(scene.world().given().queues, target.name)))
      dials.emplace_back(Change{target, action});
  }
  return dials;
}

bool evicts(const Queue& queue, PreemptionScope scope, Victims victims) {
  return equivalent(preemption_condition(queue, scope), condition_for(victims));
}

bool lacks_reclaim(const Queue& queue) {
  return queue.parent && !evicts(queue, PreemptionScope::Borrowers, Victims::Anyone);
}

Dials set_victims(const Scene& scene, const Holders& holders, PreemptionScope scope, Victims victims) {
  return switches(scene, holders, SetVictims{scope, victims},
                  [&](const Queue& queue) { return !evicts(queue, scope, victims); });
}

Dials set_strategy(const Scene& scene, const Holders& holders, QueueingStrategy strategy) {
  return switches(scene, holders, strategy,
                  [&](const Queue& queue) { return queue.strategy.value != strategy; });
}

Dials scan_past(const Scene& scene, const Holders& holders, bool when_borrowing) {
  return switches(scene, holders, SetScan{when_borrowing, ScanChoice::TryNext}, [&](const Queue& queue) {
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

Dials reclaim(const Scene& scene, const Holders& holders) {
  return switches(scene, holders, SetVictims{PreemptionScope::Borrowers, Victims::Anyone}, lacks_reclaim);
}

Dials reclaim_if_strict(const Scene& scene, const Holders& holders) {
  return switches(scene, holders, SetVictims{PreemptionScope::Borrowers, Victims::Anyone},
                  [](const Queue& queue) {
                    return queue.strategy.value == QueueingStrategy::StrictFifo && lacks_reclaim(queue);
                  });
}

Dials reclaim_only_from_lower(const Scene& scene, const Holders& holders) {
  return switches(
      scene, holders, SetVictims{PreemptionScope::Borrowers, Victims::LowerPriority},
      [](const Queue& queue) { return evicts(queue, PreemptionScope::Borrowers, Victims::Anyone); });
}

Dials stop_reclaiming(const Scene& scene, const Holders& holders) {
  return set_victims(scene, holders, PreemptionScope::Borrowers, Victims::Nobody);
}

Dials stop_preempting_to_borrow(const Scene& scene, const Holders& holders) {
  return set_victims(scene, holders, PreemptionScope::BorrowersWhileBorrowing, Victims::Nobody);
}

Dials preempt_own_lower(const Scene& scene, const Holders& holders) {
  return set_victims(scene, holders, PreemptionScope::Own, Victims::LowerPriority);
}

Dials stop_preempting_own(const Scene& scene, const Holders& holders) {
  return set_victims(scene, holders, PreemptionScope::Own, Victims::Nobody);
}

Dials serve_strictly(const Scene& scene, const Holders& holders) {
  return set_strategy(scene, holders, QueueingStrategy::StrictFifo);
}

Dials serve_best_effort(const Scene& scene, const Holders& holders) {
  return set_strategy(scene, holders, QueueingStrategy::BestEffortFifo);
}

Dials scan_past_borrowing(const Scene& scene, const Holders& holders) {
  return scan_past(scene, holders, true);
}
Dials scan_past_preempting(const Scene& scene, const Holders& holders) {
  return scan_past(scene, holders, false);
}

Dials weigh_more(const Scene& scene, const Holders& holders) {
  if (!scene.table().has_fair_sharing()) return {};
  const auto whole_weight = [&](HolderId holder) {
    return Amount(scene.table().holders[holder].weight.nanos() / Quantity::whole(1).nanos());
  };
  Amount heaviest(1);
  for (const HolderId holder : scene[Whom::Everyone]) heaviest = std::max(heaviest, whole_weight(holder));
  constexpr std::int32_t most_times_as_heavy = 64;
  Dials dials;
  for (const HolderId holder : holders) {
    dials.emplace_back(Amount(1)).add({scene.target(holder), SetWeight{heaviest.times(most_times_as_heavy)}},
                                      whole_weight(holder));
  }
  return dials;
}

Dials level_priorities(const Scene& scene, const Holders& holders) {
  const Policy& policy = scene.world().given();
  // A rule may name the class, and would then change with it.
  if (std::ranges::any_of(policy.queues, [](const Queue& queue) {
        return std::ranges::any_of(
            queue.preemption, [](const PreemptionRule& rule) { return !rule.when.priority_cuts().empty(); });
      }))
    return {};
  Dials dials;
  for (const HolderId holder : holders) {
    const QueueId queue = scene.table().holders[holder].queue;
    if (!is_set(queue)) continue;
    std::int32_t highest = std::numeric_limits<std::int32_t>::min();
    for (const Sample* sample : scene.world().tenancy(queue).samples)
      highest = std::max(highest, sample->spec.priority);
    for (const Sample* sample : scene.samples_of(queue)) {
      if (const auto& name = sample->workload.priority_class; name && sample->spec.priority < highest)
        dials.emplace_back(Change{{Target::Kind::Priority, name->value}, SetPriority{highest}});
    }
  }
  return dials;
}

Dials select_namespaces(const Scene& scene, const Holders& holders) {
  std::map<QueueId, std::vector<std::string>> routed;
  for (const LocalQueue& route : scene.world().given().local_queues)
    routed[scene.table().find_queue(route.queue.value)].push_back(route.meta.namespace_name);
  Dials dials;
  for (const HolderId holder : holders) {
    const QueueId queue = scene.table().holders[holder].queue;
    if (!is_set(queue)) continue;
    const auto& selector = scene.table().queues[queue].namespaces;
    std::optional<std::vector<std::string>> names =
        selector ? listed_in(selector->value) : std::vector<std::string>();
    if (!names) continue;
    const std::size_t listed = names->size();
    for (const std::string& name : routed[queue]) {
      if (!std::ranges::contains(*names, name)) names->push_back(name);
    }
    if (!selector || names->size() > listed)
      dials.emplace_back(Change{scene.target(holder), selector_of(*names)});
  }
  return dials;
}

Dials resume(const Scene& scene, const Holders& holders) {
  return switches(scene, holders, StopPolicy::None,
                  [](const Queue& queue) { return queue.stop.value != StopPolicy::None; });
}

Dials tolerate_nodes(const Scene& scene, const Holders& holders) {
  std::set<FlavorId> flavors;
  for (const HolderId holder : holders) {
    for (const Table::Quota& quota : scene.table().holders[holder].quotas) {
      if (scene.concerns(quota.cell)) flavors.insert(quota.cell.flavor);
    }
  }
  Dials dials;
  for (const FlavorId id : flavors) {
    const Table::Flavor& flavor = scene.table().flavors[id];
    // Pods must tolerate the flavor's own taints by themselves, which is the point of those.
    std::vector<Toleration> seen;
    std::ranges::transform(flavor.taints, std::back_inserter(seen), Toleration::of);
    for (const NodePool& pool : scene.world().given().nodes) {
      if (!pool.schedulable || !has_all(pool.meta.labels, flavor.labels)) continue;
      while (const Taint* taint = find_untolerated(pool.taints, flavor.tolerations, seen)) {
        seen.push_back(Toleration::of(*taint));
        if (!is_of_kubernetes(*taint))
          dials.emplace_back(Change{{Target::Kind::Flavor, flavor.name}, seen.back()});
      }
    }
  }
  return dials;
}

}  // namespace kueuec::fixes
