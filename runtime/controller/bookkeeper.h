#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/jobs/workload_object.h"
#include "compiler/policy/policy.h"
#include "runtime/controller/workload_status.h"
#include "runtime/engine/engine.h"

namespace kueuec::controller {

/// What the engine has decided about a Workload, and its object does not say yet.
struct Verdict {
  std::optional<Admission> grant;
  std::optional<Eviction> eviction;
  /// In a preemption loop, the quota is kept until then, which slows the loop and changes no decision.
  Instant release_at;
};

/// Keeps the engine in step with the cluster's Workloads, which it knows by their keys.
///
/// The engine always holds at least the quota that the cluster shows as reserved: it holds a grant from
/// before that is written, and lets go only of what is seen to be released. So a write may fail, be late or
/// lose its reply without quota being granted twice.
class Bookkeeper {
 public:
  struct Sighting {
    /// Null if there is no such Workload.
    const WorkloadObject* object = nullptr;
    std::int64_t generation = 0;
    /// The Workload itself says that it must not be queued.
    bool is_withdrawn = false;
    /// Something else does. This takes back no grant, whose write could still succeed.
    bool is_blocked = false;
    /// Its job may have pods.
    bool is_running = false;
  };

  Bookkeeper();

  const Policy& policy() const { return policy_; }
  const Table& table() const { return engine_.table(); }
  /// Every Workload must be observed again afterwards.
  void set_policy(Policy policy);
  void set_namespace(std::string_view name, Labels labels) { engine_.set_namespace(name, std::move(labels)); }
  void sample_usage(Instant now) { engine_.sample_usage(now); }

  void observe(const std::string& key, const Sighting& sighting);
  /// Takes back a grant that is certain not to have been written.
  void revoke(std::string_view key);

  bool is_at_rest() const { return engine_.is_at_rest(); }
  void advance(Instant now) { engine_.advance(now); }
  std::optional<Instant> next_wake() const { return engine_.next_wake(); }
  /// Runs one cycle, and returns the Workloads that had a turn or must stop.
  std::vector<std::string> decide(Instant now);

  Verdict verdict(std::string_view key) const;
  /// What a Workload that waits for quota asks for, or null for any other.
  const WorkloadSpec* waiting(std::string_view key) const;
  /// For a Workload that is `waiting`.
  Explanation explain(std::string_view key);

 private:
  struct Account {
    WorkloadId id = no_id<WorkloadId>;
    WorkloadSpec spec;
    std::int64_t generation = 0;
    /// The admission that its object shows. If the engine holds quota without one, that is a grant.
    std::optional<Admission> recorded;
    std::optional<Eviction> preemption;
    /// The UIDs of those that lately preempted it, once for each time.
    std::vector<std::string> preemptors;
    Instant release_at;
  };
  using Accounts = std::map<std::string, Account, std::less<>>;

  bool has_grant(const Account& account) const {
    return !account.recorded && engine_.holds_quota(account.id);
  }
  WorkloadSpec spec_of(const WorkloadObject& object) const;
  void observe_reserved(const std::string& key, const WorkloadObject& object);
  void observe_unreserved(const std::string& key, const Sighting& sighting);
  void update(Account& account, WorkloadSpec spec);
  void close(Accounts::iterator position);
  void note_preemption(const Preemption& preemption, Instant now);

  Policy policy_;
  Engine engine_;
  Accounts accounts_;
};

}  // namespace kueuec::controller
