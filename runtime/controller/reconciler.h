#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/controller/bookkeeper.h"
#include "runtime/controller/lifecycle.h"
#include "runtime/controller/watches.h"
#include "runtime/controller/work_queue.h"
#include "runtime/kube/backoff.h"

namespace kueuec::controller {

/// Drives Workloads and their jobs towards what the engine decides. Every write to the cluster starts here.
///
/// A job and its Workload are one unit, known by the Workload's key, with at most one request in flight. An
/// event says only which unit to look at. What is remembered of a unit paces the work and can be lost.
class Reconciler {
 public:
  Reconciler(kube::Client& client, Watches& watches);
  Reconciler(const Reconciler&) = delete;
  Reconciler& operator=(const Reconciler&) = delete;
  ~Reconciler() = default;

  void set_policy(Policy policy);
  void set_namespace(std::string_view name, Labels labels) {
    bookkeeper_.set_namespace(name, std::move(labels));
  }

  /// Takes in what has changed, lets the engine decide for a moment, and starts the writes that follow.
  void advance();
  /// How long `advance` will have nothing to do, unless the cluster changes.
  kube::Clock::duration time_to_rest() const;
  bool is_writing() const { return requests_in_flight_ > 0; }

 private:
  struct Owner {
    const JobKind* kind;
    std::string name;
    std::string uid;
    /// We have seen the job, or asked for it. Until then, its absence may be only the cache lagging.
    bool is_confirmed = false;
  };

  struct Unit {
    std::optional<Owner> owner;
    bool has_request_in_flight = false;

    kube::Backoff backoff{std::chrono::milliseconds(100), std::chrono::seconds(30)};
    /// After a failure, nothing is tried before this.
    kube::Clock::time_point paused_until;
    /// The pause is only for the cache to catch up, so an event ends it.
    bool awaits_event = false;
    /// A write of its grant was refused, so it gives way to others during the pause.
    bool has_lost_grant = false;
    /// Until then, a write that got no answer may yet take effect.
    kube::Clock::time_point in_doubt_until;
    kube::Clock::time_point alarm;
    std::string start_refusal;

    /// Why it was last said to wait. Unset if that has to be said again.
    std::optional<Explanation::Cause> explained;
    bool awaits_explanation = false;
    std::vector<std::string> warnings;
  };

  /// What is kept of a write while it is in flight.
  struct Attempt {
    const kube::Resource* resource;
    std::string target;
    /// The version that it was made from. Empty for a new object.
    std::string version;
    std::string description;
    Write::Purpose purpose;
  };

  void on_workload(const Value& workload);
  void on_job(const JobKind& kind, const Value& job);
  Unit& note_event(const std::string& key);
  void wake(const std::string& key, Unit& unit, kube::Clock::duration delay);
  void sample_usage();
  void report_limits() const;

  kube::Cache& cache_of(const kube::Resource& resource) const;
  /// `object` receives what the situation points to.
  Situation situation_of(const std::string& key, const Unit& unit, WorkloadObject& object) const;
  void observe(const std::string& key);
  void act(const std::string& key);
  void explain_soon(const std::string& key);
  void explain(const std::string& key);

  void confirm_owner(const std::string& key, Unit& unit);
  void send(const std::string& key, Unit& unit, const Write& write);
  /// Marks a unit as busy until the callback that is returned has run `handle`, and then looks at it again.
  kube::Client::Done begin_request(const std::string& key, Unit& unit,
                                   std::function<void(Unit&, kube::Reply)> handle);
  void on_reply(const std::string& key, Unit& unit, const Attempt& attempt, kube::Reply reply);

  kube::Client* client_;
  /// Of Workloads and of each kind of job.
  std::map<const kube::Resource*, kube::Cache*> caches_;
  Bookkeeper bookkeeper_;
  /// The namespaces that have a default LocalQueue, and since when we know.
  std::map<std::string, Instant, std::less<>> default_queues_;
  bool is_sampling_usage_ = false;

  std::map<std::string, Unit, std::less<>> units_;
  WorkQueue to_observe_;
  WorkQueue to_act_;
  WorkQueue to_explain_;
  std::size_t requests_in_flight_ = 0;
};

}  // namespace kueuec::controller
