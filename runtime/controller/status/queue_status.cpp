#include "runtime/controller/status/queue_status.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/base/label_fields.h"
#include "runtime/controller/api/names.h"
#include "runtime/controller/plan/mirror.h"

namespace kueuec::controller {
namespace {

StatusCondition inactive(std::string_view reason, std::string message) {
  return {"Active", false, reason, std::move(message)};
}

void set_counts(Value& status, std::int64_t pending, const QueueCounts& counts) {
  status.at("pendingWorkloads") = pending;
  status.at("reservingWorkloads") = counts.reserving;
  status.at("admittedWorkloads") = counts.admitted;
}

struct CellUse {
  std::string flavor;
  std::string resource;
  /// Unset if nothing can be borrowed.
  std::optional<Amount> nominal;
};

/// Flavors in the queue's order, and resources by name. A queue that has left the table has what is still
/// held.
std::vector<CellUse> cells_of(QueueId queue, const QueueCounts& counts, const Table& table) {
  std::vector<CellUse> cells;
  if (!is_set(queue)) {
    for (const auto& [cell, use] : counts.uses) cells.emplace_back(cell.first, cell.second);
    return cells;
  }
  const QuotaNodeId quota_node = table.queues[queue].quota_node;
  for (const Table::Group& group : table.queues[queue].groups) {
    std::vector<ResourceId> resources = group.resources;
    std::ranges::sort(resources);
    for (const FlavorId flavor : group.flavors) {
      for (const ResourceId resource : resources) {
        CellUse& cell = cells.emplace_back(table.flavors[flavor].name, table.resources[resource]);
        const Table::Quota* quota = table.find_quota(quota_node, {flavor, resource});
        if (quota != nullptr && is_set(table.quota_nodes[quota_node].parent))
          cell.nominal = quota->nominal.value;
      }
    }
  }
  return cells;
}

}  // namespace

StatusCondition activity_of(const Table::LocalQueue& local_queue, const Table& table) {
  if (local_queue.stop.value != StopPolicy::None) return inactive("Stopped", "It is stopped");
  if (!is_set(local_queue.queue))
    return inactive("ClusterQueueDoesNotExist", "Its ClusterQueue does not exist");
  if (!table.queues[local_queue.queue].is_active())
    return inactive("ClusterQueueIsInactive", "Its ClusterQueue admits nothing");
  return {"Active", true, "Ready", "It takes workloads"};
}

void QueueStatusBuilder::follow_table() {
  local_queues_.clear();
  cohorts_.clear();
  for (const Table::LocalQueue& local_queue : table().local_queues) {
    if (local_queue.stop.value == StopPolicy::None)
      local_queues_[local_queue.queue_name.value].push_back(
          kube::key_of(local_queue.namespace_name, local_queue.name));
  }
  for (const QuotaNodeId id : table().quota_nodes.ids()) {
    if (!is_set(table().quota_nodes[id].queue)) cohorts_.emplace(table().quota_nodes[id].name, id);
  }
}

std::int64_t QueueStatusBuilder::pending_in(std::string_view queue) const {
  const auto local_queues = local_queues_.find(queue);
  if (local_queues == local_queues_.end()) return 0;
  std::int64_t pending = 0;
  for (const std::string& key : local_queues->second) pending += counts_->of_local_queue(key).pending;
  return pending;
}

bool QueueStatusBuilder::is_terminating(const std::string& queue) const {
  const QueueId id = table().find_queue(queue);
  if (is_set(id) && table().queues[id].is_active()) return false;
  const kube::Object object = source_->cache_of(api::cluster_queues).find(queue);
  return object &&
         (kube::is_being_deleted(*object) || (!is_set(id) && source_->table() && is_mirrored(*object)));
}

Value QueueStatusBuilder::status_of(const kube::Resource& kind, const Value& object, Instant now) const {
  Value status = object["status"];
  if (&kind == &api::cluster_queues) describe_queue(object, status, now);
  if (&kind == &api::local_queues) describe_local_queue(object, status, now);
  if (const auto cohort = cohorts_.find(kube::name_of(object));
      &kind == &api::cohorts && cohort != cohorts_.end())
    describe_share(cohort->second, status);
  return status;
}

StatusCondition QueueStatusBuilder::activity_of_queue(const Value& object) const {
  const std::string name(kube::name_of(object));
  if (is_terminating(name))
    return inactive("Terminating", "It admits nothing, and goes once its workloads have ended");
  const QueueId id = table().find_queue(name);
  if (!is_set(id)) {
    const std::optional<PolicyInformer::Defect> defect = source_->defect_of(api::cluster_queues, name);
    return defect ? inactive("Invalid", defect->cause)
                  : inactive("NotInTable",
                             "The controller's table neither defines it nor declares it `external`");
  }
  const Table::Queue& queue = table().queues[id];
  if (queue.stop.value != StopPolicy::None) return inactive("Stopped", "It admits nothing: it is stopped");
  if (queue.faults.empty()) return {"Active", true, "Ready", "It admits workloads"};
  const Table::Fault& first = *std::ranges::min_element(queue.faults, {}, &Table::Fault::kind);
  return inactive(spell(first.kind), "It admits nothing: " + describe(first));
}

void QueueStatusBuilder::describe_queue(const Value& object, Value& status, Instant now) const {
  const std::string_view name = kube::name_of(object);
  const QueueId id = table().find_queue(name);
  set_condition(status, object, activity_of_queue(object), now);
  set_counts(status, pending_in(name), counts_->of_queue(name));
  describe_use(id, counts_->of_queue(name), /*shows_borrowing=*/true, status);
  if (is_set(id)) describe_share(table().queues[id].quota_node, status);
}

void QueueStatusBuilder::describe_local_queue(const Value& object, Value& status, Instant now) const {
  const std::string key = kube::key_of(object);
  const LocalQueueId local_queue =
      table().find_local_queue(kube::namespace_of(object), kube::name_of(object));
  if (is_set(local_queue)) {
    set_condition(status, object, activity_of(table().local_queues[local_queue], table()), now);
  } else if (const auto defect = source_->defect_of(api::local_queues, key)) {
    set_condition(status, object, inactive("Invalid", defect->cause), now);
  } else {
    set_condition(status, object,
                  inactive("Terminating", "It has left the table, and goes once its workloads have ended"),
                  now);
  }
  const QueueCounts& counts = counts_->of_local_queue(key);
  set_counts(status, counts.pending, counts);
  describe_use(is_set(local_queue) ? table().local_queues[local_queue].queue : no_id<QueueId>, counts,
               /*shows_borrowing=*/false, status);

  if (!table().usage_accounting || !sampled_at_ || !is_set(local_queue)) return;
  Value used =
      write_resources(scheduler_->engine().past_usage(kube::namespace_of(object), kube::name_of(object)));
  const QueueId queue = table().local_queues[local_queue].queue;
  if (is_set(queue) && table().queues[queue].orders_by_usage) {
    for (const CellUse& cell : cells_of(queue, counts, table())) {
      if (used[cell.resource].is_null()) used.at(cell.resource) = "0";
    }
  }
  if (used.is_null() && status["fairSharing"].is_null()) return;
  // Kueue's schema requires a share, which a LocalQueue does not have.
  status.at("fairSharing").at("weightedShare") = 0;
  status.at("fairSharing").at("admissionFairSharingStatus") =
      Value::object({{"consumedResources", used.is_null() ? Value::object() : std::move(used)},
                     {"lastUpdate", sampled_at_->str()}});
}

void QueueStatusBuilder::describe_use(QueueId queue, const QueueCounts& counts, bool shows_borrowing,
                                      Value& status) const {
  const std::vector<CellUse> cells = cells_of(queue, counts, table());
  for (const auto& [field, part] : {std::pair("flavorsReservation", &QueueCounts::Use::reserved),
                                    {"flavorsUsage", &QueueCounts::Use::admitted}}) {
    Value flavors;
    for (const CellUse& cell : cells) {
      const auto text_of = [&](Amount amount) { return Quantity::from_amount(amount, cell.resource).str(); };
      const Amount total = counts.use_of(cell.flavor, cell.resource).*part;
      Value entry = Value::object({{"name", cell.resource}, {"total", text_of(total)}});
      if (shows_borrowing)
        entry.at("borrowed") = text_of(total - std::min(total, cell.nominal.value_or(total)));
      entry_in(flavors, "name", cell.flavor).at("resources").mutable_items().push_back(std::move(entry));
    }
    status.erase(field);
    if (!flavors.is_null()) status.at(field) = std::move(flavors);
  }
}

void QueueStatusBuilder::describe_share(QuotaNodeId quota_node, Value& status) const {
  if (!table().has_fair_sharing()) {
    status.erase("fairSharing");
    return;
  }
  const double share = std::ceil(scheduler_->engine().weighted_share(quota_node));
  status.at("fairSharing").at("weightedShare") =
      share < 0x1p63 ? static_cast<std::int64_t>(share) : std::numeric_limits<std::int64_t>::max();
}

}  // namespace kueuec::controller
