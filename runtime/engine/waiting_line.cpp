#include "runtime/engine/waiting_line.h"

#include <llvm/ADT/Hashing.h>

namespace kueuec::engine {
namespace {

/// Moves the smaller set into the larger, so that going back and forth costs nothing.
template <class Set>
void move_all(Set& from, Set& to) {
  if (from.size() > to.size()) from.swap(to);
  if (!from.empty()) to.merge(from);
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

void WaitingLine::list_front(Buckets::value_type& bucket) {
  auto& [key, tickets] = bucket;
  if (tickets.ready.empty()) return;
  const Front front{lane_of(key), *tickets.ready.begin()};
  if (tickets.spare.empty()) {
    tickets.front = fronts_.insert(front).first;
    return;
  }
  tickets.spare.value() = front;
  tickets.front = fronts_.insert(fronts_.end(), std::move(tickets.spare));
}

void WaitingLine::edit(Buckets::iterator bucket, auto change) {
  Bucket& tickets = bucket->second;
  if (!tickets.ready.empty()) tickets.spare = fronts_.extract(tickets.front);
  const bool had_inadmissible = !tickets.inadmissible.empty();
  change(tickets);
  list_front(*bucket);
  if (had_inadmissible && tickets.inadmissible.empty()) {
    with_inadmissible_.back()->second.position = tickets.position;
    with_inadmissible_[tickets.position] = with_inadmissible_.back();
    with_inadmissible_.pop_back();
  } else if (!had_inadmissible && !tickets.inadmissible.empty()) {
    tickets.position = with_inadmissible_.size();
    with_inadmissible_.push_back(bucket);
  }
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
  // From the back, since one that leaves gives its place to the last.
  for (std::size_t position = with_inadmissible_.size(); position-- > 0;) {
    if (const auto bucket = with_inadmissible_[position]; may_requeue(bucket->first.second))
      edit(bucket, [](Bucket& tickets) { move_all(tickets.inadmissible, tickets.ready); });
  }
}

void WaitingLine::set_orders_by_usage(bool on) {
  if (std::exchange(orders_by_usage_, on) == on) return;
  fronts_.clear();
  for (auto& bucket : buckets_) list_front(bucket);
}

bool WaitingLine::is_ready(WorkloadId workload) const {
  const auto bucket = buckets_.find(key_of(workload));
  return bucket != buckets_.end() && bucket->second.ready.contains(ticket_of(workload));
}

WorkloadId WaitingLine::head(llvm::function_ref<double(LocalQueueStateId)> usage_of) const {
  const auto usage_in = [&](LocalQueueStateId lane) { return orders_by_usage_ ? usage_of(lane) : 0; };
  assert(has_ready());
  const QueueEntry* first = &fronts_.begin()->entry;
  double least = usage_in(fronts_.begin()->lane);
  for (auto front = fronts_.begin(); orders_by_usage_ && front != fronts_.end();
       front = fronts_.upper_bound(front->lane)) {
    const double usage = usage_in(front->lane);
    if (usage < least || (usage == least && order_(front->entry, *first))) {
      first = &front->entry;
      least = usage;
    }
  }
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
