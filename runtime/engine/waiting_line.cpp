#include "runtime/engine/waiting_line.h"

#include <llvm/ADT/Hashing.h>

namespace kueuec::engine {
namespace {

/// Moves the smaller set into the larger, so that going back and forth costs nothing.
template <class Set>
void move_all(Set& from, Set& to) {
  if (from.size() > to.size()) from.swap(to);
  to.merge(from);
}

}  // namespace

bool WaitingLine::Order::operator()(const QueueEntry& a, const QueueEntry& b) const {
  if (a.priority != b.priority) return a.priority > b.priority;
  if (a.queued != b.queued) return a.queued < b.queued;
  return has_smaller_identity(*records, a.workload, b.workload);
}

WaitingLine::QueueEntry WaitingLine::ticket_of(WorkloadId workload) const {
  return {record(workload).queued, (*shapes_)[record(workload).shape].priority + record(workload).boost,
          workload};
}

WaitingLine::Buckets::iterator WaitingLine::bucket_of(WorkloadId workload) {
  return buckets_.try_emplace(key_of(workload), QueueEntries(order_), QueueEntries(order_)).first;
}

void WaitingLine::list_front(const Buckets::value_type& bucket) {
  const QueueEntries& ready = bucket.second.ready;
  if (!ready.empty()) fronts_.try_emplace(lane_of(bucket.first), order_).first->second.insert(*ready.begin());
}

void WaitingLine::edit(Buckets::iterator bucket, llvm::function_ref<void(Bucket&)> change) {
  auto& [key, tickets] = *bucket;
  if (!tickets.ready.empty()) {
    const auto lane = fronts_.find(lane_of(key));
    lane->second.erase(*tickets.ready.begin());
    if (lane->second.empty()) fronts_.erase(lane);
  }
  const bool had_inadmissible = !tickets.inadmissible.empty();
  change(tickets);
  list_front(*bucket);
  if (had_inadmissible && tickets.inadmissible.empty()) with_inadmissible_.erase(key);
  if (!had_inadmissible && !tickets.inadmissible.empty()) with_inadmissible_.insert(key);
  if (tickets.ready.empty() && tickets.inadmissible.empty()) buckets_.erase(bucket);
}

void WaitingLine::add(WorkloadId workload) {
  const Shape& shape = (*shapes_)[record(workload).shape];
  const bool has_failed = failed_.contains(shape.serial) || failed_.contains(shape.serial_of_synonyms);
  edit(bucket_of(workload), [&](Bucket& bucket) {
    (has_failed ? bucket.inadmissible : bucket.ready).insert(ticket_of(workload));
  });
}

void WaitingLine::add_ready(WorkloadId workload) {
  edit(bucket_of(workload), [&](Bucket& bucket) { bucket.ready.insert(ticket_of(workload)); });
}

void WaitingLine::remove(WorkloadId workload) {
  edit(bucket_of(workload), [&](Bucket& bucket) {
    if (bucket.ready.erase(ticket_of(workload)) == 0) bucket.inadmissible.erase(ticket_of(workload));
  });
  unstick(workload);
}

void WaitingLine::reorder(WorkloadId workload, llvm::function_ref<void()> change) {
  edit(bucket_of(workload), [&](Bucket& bucket) {
    QueueEntries& tickets = bucket.ready.contains(ticket_of(workload)) ? bucket.ready : bucket.inadmissible;
    tickets.erase(ticket_of(workload));
    change();
    tickets.insert(ticket_of(workload));
  });
}

void WaitingLine::mark_inadmissible(WorkloadId workload) {
  edit(bucket_of(workload),
       [&](Bucket& bucket) { bucket.inadmissible.insert(bucket.ready.extract(ticket_of(workload))); });
}

void WaitingLine::fail(ShapeId shape, bool with_synonyms) {
  failed_.insert(with_synonyms ? (*shapes_)[shape].serial_of_synonyms : (*shapes_)[shape].serial);
  for (const ShapeId id :
       with_synonyms ? shapes_->synonyms_of(shape) : llvm::SmallVector<ShapeId, 1>{shape}) {
    for (auto bucket = buckets_.lower_bound({id, LocalQueueStateId{}});
         bucket != buckets_.end() && bucket->first.first == id; ++bucket) {
      edit(bucket, [](Bucket& tickets) { move_all(tickets.ready, tickets.inadmissible); });
    }
  }
}

void WaitingLine::requeue(llvm::function_ref<bool(LocalQueueStateId)> may_requeue) {
  failed_.clear();
  for (auto next = with_inadmissible_.begin(); next != with_inadmissible_.end();) {
    const Key key = *next++;
    if (may_requeue(key.second))
      edit(buckets_.find(key), [](Bucket& tickets) { move_all(tickets.inadmissible, tickets.ready); });
  }
}

void WaitingLine::set_orders_by_usage(bool on) {
  if (std::exchange(orders_by_usage_, on) == on) return;
  fronts_.clear();
  for (const auto& bucket : buckets_) list_front(bucket);
}

bool WaitingLine::is_ready(WorkloadId workload) const {
  const auto bucket = buckets_.find(key_of(workload));
  return bucket != buckets_.end() && bucket->second.ready.contains(ticket_of(workload));
}

WorkloadId WaitingLine::head(llvm::function_ref<double(LocalQueueStateId)> usage_of) const {
  const auto usage_in = [&](LocalQueueStateId lane) { return orders_by_usage_ ? usage_of(lane) : 0; };
  const QueueEntry* first = nullptr;
  double least = 0;
  for (const auto& [lane, tickets] : fronts_) {
    const double usage = usage_in(lane);
    if (first == nullptr || usage < least || (usage == least && order_(*tickets.begin(), *first))) {
      first = &*tickets.begin();
      least = usage;
    }
  }
  assert(first != nullptr);
  return is_set(sticky_) && is_ready(sticky_) && usage_in(record(sticky_).local_queue) == least
             ? sticky_
             : first->workload;
}

void WaitingLine::for_each(llvm::function_ref<void(WorkloadId, bool is_ready)> visit) const {
  for (const auto& [key, bucket] : buckets_) {
    for (const QueueEntry& entry : bucket.ready) visit(entry.workload, true);
    for (const QueueEntry& entry : bucket.inadmissible) visit(entry.workload, false);
  }
}

std::uint64_t WaitingLine::digest() const {
  llvm::hash_code hash = llvm::hash_combine(sticky_, llvm::hash_combine_range(failed_));
  for_each([&](WorkloadId workload, bool ready) {
    hash = llvm::hash_combine(hash, workload, ready,
                              llvm::hash_combine_range(record(workload).cursors.next_flavor));
  });
  return hash;
}

}  // namespace kueuec::engine
