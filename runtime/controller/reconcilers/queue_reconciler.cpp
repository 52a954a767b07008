#include "runtime/controller/reconcilers/queue_reconciler.h"

#include <algorithm>

#include "compiler/base/text.h"
#include "runtime/controller/api/names.h"

namespace kueuec::controller {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_queue_requests = 8;
/// The least time between two writes of one object's status.
constexpr kube::Clock::duration status_interval = 1s;
constexpr kube::Clock::duration queue_time_slice = 5ms;
constexpr std::size_t max_cause_bytes = 4096;
/// All annotations of an object together can have 256 KiB.
constexpr std::size_t max_remembered_bytes = 100'000;

bool has_status(const kube::Resource& kind) {
  return &kind == &api::cluster_queues || &kind == &api::local_queues || &kind == &api::cohorts;
}

bool takes_finalizer(const kube::Resource& kind) {
  return &kind == &api::cluster_queues || &kind == &api::flavors || &kind == &api::checks ||
         &kind == &api::topologies;
}

void annotate(Value& object, std::string_view key, std::string_view text) {
  if (kube::annotation_of(object, key) == text) return;
  Value& annotations = object.at("metadata").at("annotations");
  annotations.erase(key);
  if (!text.empty()) annotations.at(key) = text;
}

}  // namespace

void QueueReconciler::ObjectQueue::push(const kube::Resource& kind, const std::string& key) {
  const auto index = std::ranges::find(api::policy_kinds, &kind) - api::policy_kinds.begin();
  queue_.push(static_cast<char>(index) + key);
}

std::pair<const kube::Resource*, std::string> QueueReconciler::ObjectQueue::pop() {
  const std::string entry = queue_.pop();
  return {api::policy_kinds.at(static_cast<unsigned char>(entry.front())), entry.substr(1)};
}

QueueReconciler::QueueReconciler(kube::Client& client, PolicyInformer& source,
                                 const SchedulerCache& scheduler, Informers& informers,
                                 WorkloadCounts& counts, const QueueStatusBuilder& queue_status,
                                 kube::EventRecorder& events, kube::RateLimiter rate_limiter)
    : source_(&source),
      scheduler_(&scheduler),
      informers_(&informers),
      counts_(&counts),
      queue_status_(&queue_status),
      rate_limiter_(rate_limiter),
      writer_(client, &events, std::bind_front(&ObjectQueue::push, &to_reconcile_)) {
  source.set_listener(std::bind_front(&ObjectQueue::push, &to_reconcile_));
}

void QueueReconciler::review_all() {
  if (source_->table() && (!mirror_ || &mirror_->table() != source_->table().get()))
    mirror_.emplace(source_->table());
  const Policy& policy = scheduler_->policy();
  named_.clear();
  for (const Queue& queue : policy.queues) {
    for (const ResourceGroup& group : queue.groups) {
      for (const FlavorQuota& quota : group.flavors) named_.emplace(&api::flavors, quota.flavor.value);
    }
    for (const CheckUse& use : queue.checks) named_.emplace(&api::checks, use.check.value);
  }
  for (const Flavor& flavor : policy.flavors) {
    if (flavor.topology) named_.emplace(&api::topologies, flavor.topology->value);
  }
  for (const kube::Resource* kind : api::policy_kinds) review(*kind);
}

void QueueReconciler::review(const kube::Resource& kind) {
  for (const std::string& key : source_->cache_of(kind).keys()) to_reconcile_.push(kind, key);
  if (!mirror_) return;
  for (const std::string& key : mirror_->keys_of(kind)) to_reconcile_.push(kind, key);
}

void QueueReconciler::review_namespace(std::string_view name) {
  if (!mirror_) return;
  const auto namespace_of = [](const LocalQueue& queue) -> std::string_view {
    return queue.meta.namespace_name;
  };
  for (const LocalQueue& queue :
       std::ranges::equal_range(mirror_->table().local_queues, name, {}, namespace_of))
    to_reconcile_.push(api::local_queues, queue.meta.key());
}

kube::Clock::duration QueueReconciler::advance() {
  for (const kube::Resource* kind : api::policy_kinds) {
    if (source_->cache_of(*kind).is_filled() && defined_.insert(kind).second) review(*kind);
  }
  if (informers_->take_change_of_checks()) review(api::checks);
  follow_counts();
  const kube::Clock::time_point deadline = kube::Clock::now() + queue_time_slice;
  while (writer_.requests_in_flight() < max_queue_requests &&
         !(to_reconcile_.empty() && to_describe_.empty())) {
    if (kube::Clock::now() >= deadline) return 0s;
    const bool is_tending = !to_reconcile_.empty();
    if (const kube::Clock::duration delay = rate_limiter_.delay(); !is_tending && delay > 0s) return delay;
    const auto [kind, key] = (is_tending ? to_reconcile_ : to_describe_).pop();
    if (!writer_.is_busy_with(*kind, key)) is_tending ? reconcile(*kind, key) : write_status(*kind, key);
  }
  return kube::until_woken;
}

void QueueReconciler::follow_counts() {
  const Table& table = scheduler_->table();
  // One that has become idle may have waited for that in order to go.
  const auto note = [&](const kube::Resource& kind, const std::string& key, const QueueCounts& counts,
                        bool is_open) {
    (counts.reserving == 0 && !is_open ? to_reconcile_ : to_describe_).push(kind, key);
  };
  for (const std::string& key : counts_->take_changed_local_queues()) {
    const LocalQueueId local_queue = table.find_local_queue(kube::namespace_in(key), kube::name_in(key));
    note(api::local_queues, key, counts_->of_local_queue(key), is_set(local_queue));
    if (is_set(local_queue))
      to_describe_.push(api::cluster_queues, table.local_queues[local_queue].queue_name.value);
  }
  for (const std::string& name : counts_->take_changed_queues()) {
    const QueueId queue = table.find_queue(name);
    note(api::cluster_queues, name, counts_->of_queue(name),
         is_set(queue) && table.queues[queue].is_active());
    if (!is_set(queue) || !table.has_fair_sharing()) continue;
    for (QuotaNodeId above = table.quota_node_of(queue).parent; is_set(above);
         above = table.quota_nodes[above].parent)
      to_describe_.push(api::cohorts, table.quota_nodes[above].name);
  }
}

void QueueReconciler::reconcile(const kube::Resource& kind, const std::string& key) {
  kube::Cache& cache = source_->cache_of(kind);
  const kube::Object object = cache.find(key);
  const std::string_view space = kube::namespace_in(key);
  if (!object && (!cache.is_filled() || (!space.empty() && !source_->has_namespace(space)))) return;

  std::optional<Write> write;
  if (mirror_) write = mirror_->next_write(kind, key, object.get(), is_in_use(kind, key));
  if (!write && object) write = note_defect(kind, *object);
  if (!write && object) write = follow_use(kind, *object);
  if (!write && object && &kind == &api::checks) write = informers_->describe_check(*object);
  if (write) {
    writer_.send(std::move(*write), cache);
  } else if (object && has_status(kind)) {
    to_describe_.push(kind, key);
  }
}

std::optional<Write> QueueReconciler::note_defect(const kube::Resource& kind, const Value& object) const {
  const std::optional<PolicyInformer::Defect> defect = source_->defect_of(kind, kube::key_of(object));
  if (!defect && kube::annotation_of(object, api::invalid_annotation).empty()) return std::nullopt;
  const std::string cause = defect ? shortened(defect->cause, max_cause_bytes) : "";
  Value noted = object;
  annotate(noted, api::invalid_annotation, cause);
  annotate(noted, api::last_valid_annotation,
           defect && defect->last_valid.size() <= max_remembered_bytes ? defect->last_valid : "");
  if (noted == object) return std::nullopt;
  Write write{Write::Verb::Update, &kind, std::move(noted),
              defect ? "note that it is invalid" : "note that it is valid again"};
  if (defect) write.events.push_back(kube::Event::warning(object, "Invalid", cause));
  return write;
}

std::optional<Write> QueueReconciler::follow_use(const kube::Resource& kind, const Value& object) const {
  if (!takes_finalizer(kind)) return std::nullopt;
  const std::string key = kube::key_of(object);
  // What a table defines does not depend on its object, which is simply made again.
  const bool is_in_table = mirror_ && mention_of(kind, key, mirror_->table()) == Mention::Defined;
  if (kube::is_being_deleted(object))
    return is_in_table || !is_in_use(kind, key) ? set_finalizer(kind, object, false) : std::nullopt;
  if (is_in_table || mention_of(kind, key, scheduler_->policy()) == Mention::None) return std::nullopt;
  return set_finalizer(kind, object, true);
}

bool QueueReconciler::is_in_use(const kube::Resource& kind, const std::string& key) const {
  if (&kind == &api::cluster_queues) return counts_->of_queue(key).reserving > 0;
  if (&kind == &api::local_queues) return counts_->of_local_queue(key).reserving > 0;
  return named_.contains({&kind, key});
}

void QueueReconciler::write_status(const kube::Resource& kind, const std::string& key) {
  kube::Cache& cache = source_->cache_of(kind);
  const kube::Object object = cache.find(key);
  if (!object) return;
  Value status = queue_status_->status_of(kind, *object, kube::wall_time());
  if (status == (*object)["status"]) return;
  Value described = *object;
  described.at("status") = std::move(status);
  rate_limiter_.note_write();
  writer_.send({Write::Verb::UpdateStatus, &kind, std::move(described)}, cache, status_interval);
}

}  // namespace kueuec::controller
