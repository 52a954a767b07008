#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runtime/controller/plan/observed_state.h"
#include "runtime/kube/cache.h"

namespace kueuec::controller {

/// Knows which job each Workload is for, and says which of those pairs an event concerns. A pair is known by
/// its Workload's key.
class OwnerIndex {
 public:
  using Changed = std::function<void(const std::string& key)>;

  struct Owner {
    const JobKind* kind;
    std::string name;
    std::string uid;
    bool is_confirmed = false;
    /// The Workload has the name that we would give this job's.
    bool has_default_name = false;
    /// Which of a LeaderWorkerSet's.
    std::optional<std::int32_t> replica;
  };

  OwnerIndex(const Settings& settings, Changed changed)
      : settings_(&settings), changed_(std::move(changed)) {}

  void add_cache(kube::Cache& cache) { caches_[cache.resource().str()] = &cache; }
  bool has_cache(const kube::Resource& resource) const { return caches_.contains(resource.str()); }
  kube::Cache& cache_of(const kube::Resource& resource) const { return *caches_.at(resource.str()); }

  void on_workload(kube::Change change, const Value& workload);
  void on_job(const JobKind& kind, const Value& job);
  /// One of the pods of that `PodInformer` home has changed.
  void on_member(const std::string& home, const Pod& pod);
  /// An object of the kind's companions has changed.
  void on_companion(const JobKind& kind, kube::Change change, const Value& companion);
  void forget(const std::string& key) { owners_.erase(key); }

  /// Null if the Workload is for no job of a kind that we run.
  const Owner* owner_of(const std::string& key) const;
  /// Null if it is gone.
  kube::Object find_job(const Owner& owner, std::string_view namespace_name) const;
  /// The keys of the Workloads that an object controls, apart from a job's default Workload.
  std::vector<std::string> others_of(std::string_view namespace_name, std::string_view uid) const;
  /// All that a job controls.
  std::vector<kube::Object> workloads_of(const JobKind& kind, const Value& job) const;
  /// The key of a job's Workload if that is not its default Workload: it was prebuilt, or Kueue named it
  /// otherwise.
  std::string other_workload_of(const JobKind& kind, const Value& job) const;
  /// The companions that a job controls.
  std::vector<kube::Object> dependents_of(const JobKind& kind, const Value& job) const;
  /// The topmost that is queued is the one that counts.
  QueuedAncestor queued_ancestor_of(const Value& job) const;

  /// The key of a Workload with an older form of name that a StatefulSet has instead of this one, if it does.
  std::string legacy_key_in_place_of(const std::string& key) const;

  bool is_job_in_doubt(const std::string& key) const;
  void look_up_job(const std::string& key, kube::Client& client, kube::Client::Done done);

 private:
  void note_owner(const std::string& key, const Value& reference);
  void note_maker(const std::string& key, const Value& workload);
  void note_slice(const std::string& key, kube::Change change, const Value& workload);
  /// For a Workload that is no job's default Workload: forgets what controlled it. Its name may be used
  /// again.
  void disown(const std::string& key, std::string_view unless_uid);
  /// Returns whether the pair is ours to follow.
  bool pair(const JobKind& kind, const Value& job, std::optional<std::int32_t> replica, bool is_wanted);

  const Settings* settings_;
  Changed changed_;
  std::map<std::string, kube::Cache*> caches_;
  std::map<std::string, Owner, std::less<>> owners_;
  /// Each Workload that is no job's default Workload, after its namespace and the UID of what controls it.
  std::set<std::pair<std::string, std::string>> other_owners_;
  /// The same the other way round.
  std::map<std::string, std::string, std::less<>> controller_uids_;
  /// Each slice, after the key of its job's first.
  std::set<std::pair<std::string, std::string>> slices_;
  /// The key of each companion, after the namespace and the UID of the job that controls it.
  std::set<std::pair<std::string, std::string>> dependents_;
};

}  // namespace kueuec::controller
