#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "runtime/controller/config/settings.h"
#include "runtime/controller/plan/observed_state.h"
#include "runtime/controller/writer/send.h"
#include "runtime/kube/backoff.h"
#include "runtime/kube/cache.h"
#include "runtime/kube/work_queue.h"

namespace kueuec::controller {

/// One connection to a MultiKueue worker, with what this manager has there. After any failure it is good only
/// to be replaced, so what it shows was all read since the worker was last out of reach.
class RemoteClient {
 public:
  /// It is given the key of a Workload.
  using Changed = std::function<void(const std::string&)>;

  /// It must not be destroyed while `host` is being turned.
  RemoteClient(std::string worker, kube::ClusterAccess access, kube::EventLoop& host,
               const Settings& settings, Changed changed);
  RemoteClient(const RemoteClient&) = delete;
  RemoteClient& operator=(const RemoteClient&) = delete;
  ~RemoteClient() = default;

  bool is_filled() const;
  const std::string& failure() const { return failure_; }
  /// Whether the worker has that kind, and lets us see it.
  bool serves(const JobKind& kind) const;
  std::ptrdiff_t count_served_kinds() const;

  /// Fills in what the worker has of a Workload.
  void show(const std::string& key, RemoteWorkload& remote) const;
  /// The Workloads of which it has anything.
  std::set<std::string> keys() const;
  /// If they cannot be sent now, they are dropped, and the Workload is said to have changed once they could
  /// be. Without any, earlier failures are forgotten.
  void send(const std::string& key, std::vector<Write> writes);
  /// A watch that has gone silent looks like one that has no news.
  void probe();

 private:
  struct RetryState {
    kube::Backoff backoff{std::chrono::milliseconds(100), std::chrono::seconds(30)};
    std::size_t requests = 0;
    bool is_resting = false;
    bool has_failed = false;
    std::string refusal;
  };
  struct Jobs {
    const JobKind* kind;
    bool is_denied = false;
    std::optional<kube::Cache> cache;
  };

  kube::Selection ours(const kube::Resource& resource) const;
  void fail(const kube::Reply& reply);
  void on_job(const Jobs& jobs, kube::Change change, const Value& job);
  kube::Cache& cache_of(const kube::Resource& resource);
  void check_existing(const std::string& key, const std::shared_ptr<const Write>& creation,
                      kube::Reply conflict);
  void on_reply(const std::string& key, const Write& write, kube::Reply reply);

  std::string worker_;
  const Settings* settings_;
  Changed changed_;
  std::string failure_;
  kube::EventLoop loop_;
  kube::Client client_{loop_};
  kube::Cache workloads_;
  std::list<Jobs> jobs_;
  /// The keys of jobs, by that of their Workload.
  std::map<std::string, std::set<std::pair<const Jobs*, std::string>>> jobs_of_;
  std::map<std::string, RetryState> retries_;
  std::size_t requests_in_flight_ = 0;
  kube::WorkQueue deferred_;
  bool is_probing_ = false;
};

}  // namespace kueuec::controller
