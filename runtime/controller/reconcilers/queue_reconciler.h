#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "runtime/controller/informers/informers.h"
#include "runtime/controller/plan/mirror.h"
#include "runtime/controller/status/queue_status.h"
#include "runtime/controller/writer/retrying_writer.h"
#include "runtime/kube/work_queue.h"

namespace kueuec::controller {

/// Looks after the cluster's policy objects: the mirror of a table, finalizers, what is said of an invalid
/// object, and status. Every write to one starts here.
class QueueReconciler {
 public:
  QueueReconciler(kube::Client& client, PolicyInformer& source, const SchedulerCache& scheduler,
                  Informers& informers, WorkloadCounts& counts, const QueueStatusBuilder& queue_status,
                  kube::EventRecorder& events, kube::RateLimiter rate_limiter);
  QueueReconciler(const QueueReconciler&) = delete;
  QueueReconciler& operator=(const QueueReconciler&) = delete;
  ~QueueReconciler() { source_->set_listener({}); }

  /// The scheduler cache has a new policy.
  void review_all();
  void review(const kube::Resource& kind);
  /// A namespace has appeared, in which the table may have LocalQueues.
  void review_namespace(std::string_view name);

  /// Returns how long it will have nothing to do, unless the cluster changes.
  kube::Clock::duration advance();

 private:
  /// Objects of `api::policy_kinds`, each at most once.
  class ObjectQueue {
   public:
    void push(const kube::Resource& kind, const std::string& key);
    bool empty() const { return queue_.empty(); }
    std::pair<const kube::Resource*, std::string> pop();

   private:
    kube::WorkQueue queue_;
  };

  void follow_counts();
  void reconcile(const kube::Resource& kind, const std::string& key);
  std::optional<Write> note_defect(const kube::Resource& kind, const Value& object) const;
  std::optional<Write> follow_use(const kube::Resource& kind, const Value& object) const;
  bool is_in_use(const kube::Resource& kind, const std::string& key) const;
  void write_status(const kube::Resource& kind, const std::string& key);

  PolicyInformer* source_;
  const SchedulerCache* scheduler_;
  Informers* informers_;
  WorkloadCounts* counts_;
  const QueueStatusBuilder* queue_status_;
  kube::RateLimiter rate_limiter_;
  RetryingWriter writer_;

  std::optional<Mirror> mirror_;
  /// The flavors, checks and topologies that the policy names.
  std::set<std::pair<const kube::Resource*, std::string>> named_;
  /// The kinds that the cluster has been found to define.
  std::set<const kube::Resource*> defined_;
  ObjectQueue to_reconcile_;
  ObjectQueue to_describe_;
};

}  // namespace kueuec::controller
