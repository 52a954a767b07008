#include "runtime/engine/ready_queues.h"

#include <algorithm>

namespace kueuec::engine {

ReadyQueues::ReadyQueues(const Table& table) : table_(&table), inadmissible_(table.quota_nodes.size()) {
  zones_.add({});
  Store<QuotaNodeId, ZoneId> zone_of_root(table.quota_nodes.size(), no_id<ZoneId>);
  for (const QueueId queue : table.queues.ids()) {
    if (table.queues[queue].some_flavor_has_topology)
      zone_of_root[table.quota_node_of(queue).root] = on_nodes;
  }
  for (const QueueId queue : table.queues.ids()) {
    ZoneId& zone = zone_of_root[table.quota_node_of(queue).root];
    if (!is_set(zone)) zone = zones_.add({});
    zones_[zone].queues.push_back(queue);
    zone_of_.add(zone);
  }
}

void ReadyQueues::stir(QueueId queue) {
  Zone& zone = zones_[zone_of(queue)];
  zone.seen.clear();
  if (zone.has_turns()) busy_.insert(zone_of(queue));
}

void ReadyQueues::set_ready(QueueId queue, bool has_head) {
  std::flat_set<QueueId>& ready = zones_[zone_of(queue)].ready;
  if (has_head) {
    ready.insert(queue);
  } else {
    ready.erase(queue);
  }
  stir(queue);
}

void ReadyQueues::set_reserved(QueueId queue, bool is_reserved) {
  zones_[zone_of(queue)].is_reserved = is_reserved;
  stir(queue);
}

void ReadyQueues::note_inadmissible(QueueId queue) {
  inadmissible_[table_->quota_node_of(queue).root].insert(queue);
}

llvm::SmallVector<QueueId, 16> ReadyQueues::take_requeues() {
  llvm::SmallVector<QueueId, 16> queues;
  for (const QuotaNodeId root : trees_to_requeue_) {
    queues.append(inadmissible_[root].begin(), inadmissible_[root].end());
    inadmissible_[root].clear();
  }
  trees_to_requeue_.clear();
  return queues;
}

bool ReadyQueues::is_at_rest() const {
  const auto has_nobody = [&](QuotaNodeId root) { return inadmissible_[root].empty(); };
  return busy_.empty() && (are_requeues_delayed_ || std::ranges::all_of(trees_to_requeue_, has_nobody));
}

void ReadyQueues::end_cycle(ZoneId zone, llvm::function_ref<std::uint64_t()> heads) {
  const std::vector<std::uint64_t>& seen = zones_[zone].seen;
  if (!zones_[zone].has_turns() || (!seen.empty() && std::ranges::contains(seen, heads()))) busy_.erase(zone);
}

}  // namespace kueuec::engine
