#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "runtime/controller/informers/informers.h"
#include "runtime/controller/manager/replica_role.h"
#include "runtime/controller/scheduler/scheduler_cache.h"
#include "runtime/kube/work_queue.h"

namespace kueuec::controller {

/// Watches Kueue decide, and says where we would not have done the same. It writes nothing to the cluster.
///
/// The engine holds just what the cluster shows. It is asked when Kueue has decided something, and now and
/// then in between, and whatever it answers is taken back. So one difference never leads to another.
class Shadow final : public ReplicaRole {
 public:
  using Print = std::function<void(std::string_view line)>;

  /// Kueue is given `patience` to do what we would do.
  Shadow(kube::Watches& watches, const Settings& settings, kube::Clock::duration patience, Print print);

  void set_policy(const PolicyInForce& policy) override;
  void set_namespace(const std::string& name, Labels labels) override {
    scheduler_.set_namespace(name, std::move(labels));
  }
  kube::Clock::duration advance() override;
  View view() override { return {&scheduler_, &informers_}; }

  void print_summary() const;

 private:
  struct Seen {
    bool holds_quota = false;
    bool is_evicted = false;
  };
  /// What the engine decided when it was asked.
  struct DryRun {
    std::set<std::string> granted;
    /// Each victim's preemptor.
    std::map<std::string, std::string> preempted;
  };

  void on_change(const std::string& key);
  void follow(const std::string& key);
  void show(const std::string& key, const ObservedState& observed);
  void note_limits(const ObservedState& observed);
  /// Runs cycles until the engine is at rest, or has decided something about `subject`.
  DryRun try_out(const std::string& subject);
  void take_back(const DryRun& trial, const std::string& except);
  void judge_admission(const std::string& key, const ObservedState& observed);
  void judge_preemption(const std::string& key);
  void judge_silence();
  void differ(const std::string& key, std::string_view how);
  void cannot_take_over(const std::string& what);

  const Settings* settings_;
  kube::Clock::duration patience_;
  Print print_;
  SchedulerCache scheduler_;
  Informers informers_;
  bool has_policy_ = false;
  kube::WorkQueue changed_;

  std::map<std::string, Seen, std::less<>> seen_;
  /// When Kueue last decided anything in the tree of each root.
  std::map<std::string, kube::Clock::time_point, std::less<>> last_activity_;
  /// Since when we would have done what Kueue has not. Once that is reported, for ever.
  std::map<std::string, kube::Clock::time_point, std::less<>> expected_since_;
  kube::Clock::time_point next_look_;
  std::set<std::string> obstacles_;
  std::uint64_t agreements_ = 0;
  std::uint64_t differences_ = 0;
};

}  // namespace kueuec::controller
