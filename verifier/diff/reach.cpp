// What each queue can get and whom it can evict, before and after.

#include <ranges>

#include "verifier/context/jobs.h"
#include "verifier/context/priorities.h"
#include "verifier/diff/objects.h"
#include "verifier/proofs/evictability.h"

namespace kueuec::diff {
namespace {

using Changes = std::map<std::string, ObjectChange, std::less<>>;
/// By flavor and resource.
using Quotas = std::map<std::pair<std::string_view, std::string_view>, QuotaChange>;

void add_quotas(const Side& side, std::string_view name, auto which, Quotas& quotas) {
  const Table& table = side.table();
  const QueueId queue = table.find_queue(name);
  if (!is_set(queue)) return;
  for (const Table::Quota& quota : table.quota_node_of(queue).quotas) {
    const std::string& flavor = table.flavors[quota.flavor_resource.flavor].name;
    const std::string& resource = table.resources[quota.flavor_resource.resource];
    QuotaChange& change = quotas.try_emplace({flavor, resource}, flavor, resource).first->second;
    change.entitlement.*which = side.entitlements.of(queue, quota.flavor_resource);
    if (change.entitlement.after) change.span = quota.nominal.span;
  }
}

void compare_quotas(const Side& before, const Side& after, ObjectChange& change) {
  using Both = decltype(QuotaChange::entitlement);
  Quotas quotas;
  add_quotas(before, change.name, &Both::before, quotas);
  add_quotas(after, change.name, &Both::after, quotas);
  for (auto& [flavor_resource, quota] : quotas) {
    const auto& [was, is] = quota.entitlement;
    // Whether a search finds a story is no change to the queue.
    const auto amounts_of = [](const verifier::Entitlement& it) {
      return std::tie(it.nominal, it.guaranteed, it.potential_available);
    };
    if (was.has_value() == is.has_value() && amounts_of(*was) == amounts_of(*is)) continue;
    if (change.fate == ChangeKind::Affected && (!was || !is || was->nominal != is->nominal))
      change.fate = ChangeKind::Changed;
    change.quotas.push_back(std::move(quota));
  }
  std::ranges::stable_sort(change.quotas, std::greater(),
                           [](const QuotaChange& quota) { return verifier::interest_in(quota.resource); });
}

std::set<QueueId> preemptors_of(const verifier::VerificationContext& context, QueueId victim) {
  std::set<QueueId> queues;
  const QuotaNodeId root = context.table().quota_node_of(victim).root;
  if (context.doubt_about(root).empty()) {
    for (const auto& preemptor :
         find_preemptors(context, victim, nullptr, std::numeric_limits<std::size_t>::max()))
      queues.insert(preemptor.queue);
  } else if (context.traffic(victim).is_live) {
    // With quota that is not known, only the rules can tell.
    for (const QueueId queue : context.live_queues(root)) {
      if (may_evict(context, queue, victim)) queues.insert(queue);
    }
  }
  return queues;
}

void add_evictions(const Side& side, const std::set<std::string_view>& names, auto which, Changes& changes) {
  const Table& table = side.table();
  Store<QueueId, ObjectChange*> by_id;
  for (const QueueId queue : table.queues.ids()) by_id.add(&changes.at(table.name_of(queue)));
  for (const QueueId victim : table.queues.ids()) {
    if (!names.contains(table.name_of(victim))) continue;
    for (const QueueId preemptor : preemptors_of(side.context, victim)) {
      (by_id[preemptor]->preempts.*which).push_back(table.name_of(victim));
      (by_id[victim]->preempted_by.*which).push_back(table.name_of(preemptor));
    }
  }
}

/// The queues that share a tree with one that differs, in either policy.
std::set<std::string_view> find_concerned(const Side& before, const Side& after, const Changes& changes) {
  std::set<std::string_view> names;
  for (const auto& [name, change] : changes) {
    if (change.fate != ChangeKind::Affected || !change.quotas.empty()) names.insert(name);
  }
  for (std::size_t count = 0; std::exchange(count, names.size()) != names.size();) {
    for (const Table* table : {&before.table(), &after.table()}) {
      std::set<QuotaNodeId> roots;
      for (const Table::QuotaNode& quota_node : table->quota_nodes) {
        if (is_set(quota_node.queue) && names.contains(quota_node.name)) roots.insert(quota_node.root);
      }
      for (const Table::QuotaNode& quota_node : table->quota_nodes) {
        if (is_set(quota_node.queue) && roots.contains(quota_node.root)) names.insert(quota_node.name);
      }
    }
  }
  return names;
}

}  // namespace

void compare_reach(const Side& before, const Side& after, std::vector<ObjectChange>& changes) {
  const auto others =
      std::ranges::find_if(changes, [](const ObjectChange& change) { return change.kind != "queue"; });
  Changes queues;
  for (const Queue& queue : after.context.given().queues)
    queues[queue.meta.name] = {"queue", queue.meta.name, ChangeKind::Affected, queue.meta.span};
  for (const ObjectChange& change : std::ranges::subrange(changes.begin(), others))
    queues[change.name] = change;
  changes.erase(changes.begin(), others);
  for (auto& [name, change] : queues) compare_quotas(before, after, change);

  // An object of another kind can matter to any tree.
  const std::set<std::string_view> concerned =
      changes.empty() ? find_concerned(before, after, queues)
                      : std::views::keys(queues) | std::ranges::to<std::set<std::string_view>>();
  add_evictions(before, concerned, &Pair<std::vector<std::string>>::before, queues);
  add_evictions(after, concerned, &Pair<std::vector<std::string>>::after, queues);

  std::vector<ObjectChange> all;
  for (auto& [name, change] : queues) {
    // What is guaranteed can also change with the premises of its proof.
    change.is_behaviour = change.fate != ChangeKind::Affected;
    if (change.is_behaviour || !change.quotas.empty() || change.preempts.differs() ||
        change.preempted_by.differs())
      all.push_back(std::move(change));
  }
  std::ranges::stable_partition(all, &ObjectChange::is_behaviour);
  changes.insert_range(changes.begin(), std::views::as_rvalue(all));
}

}  // namespace kueuec::diff
