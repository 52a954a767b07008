#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/base/labels.h"
#include "compiler/jobs/pod_sets.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/api/write.h"
#include "runtime/kube/meta/object.h"

namespace kueuec::controller {

struct JobState {
  struct End {
    bool succeeded = false;
    std::string message;
  };

  /// Nothing of it is free to run.
  bool suspended = false;
  bool has_pods = false;
  /// It has run, and its pod templates cannot be changed before `thaw`.
  bool frozen = false;
  /// All of the pods that it starts with are ready, or have succeeded.
  bool is_ready = false;
  bool is_being_deleted = false;
  /// It wants no pods for now.
  bool is_on_hold = false;
  std::optional<End> end;
  /// When this may change although no object does.
  std::optional<Instant> holds_until;

  bool is_stopped() const { return suspended && !has_pods; }
};

/// Reads and edits the jobs of one kind, by its description. A subclass adds what its kind needs, and no
/// other code asks which kind a job is.
///
/// `companion` is the object that `companion_of` names, or null.
class JobKind {
 public:
  explicit JobKind(KindDescription description);
  JobKind(const JobKind&) = delete;
  JobKind& operator=(const JobKind&) = delete;
  virtual ~JobKind() = default;

  const KindDescription& description() const { return description_; }
  bool is_gated() const { return description_.is_gated(); }
  const kube::Resource& resource() const { return resource_; }

  // Which objects have a Workload.

  /// A pod is its own job, or one of a group that it names.
  virtual bool is_pod() const { return false; }
  /// Otherwise each of its pods is queued on its own.
  virtual bool has_workloads() const { return true; }
  bool makes_pod_groups() const { return is_gated() && !is_pod() && has_workloads(); }
  /// Whether Kueue once named its Workload without the job's UID, and goes on using such a one.
  virtual bool has_legacy_workload_name() const { return false; }
  /// Whether its number of pods can be changed past the webhooks, and must then not stop it.
  virtual bool is_scaled_in_place() const { return false; }
  virtual bool has_workload_per_replica() const { return false; }
  struct Replica {
    std::string job_name;
    std::string index;
  };
  /// For such a kind, by the labels of a pod.
  virtual Replica replica_of(const Labels& /*pod*/) const { return {}; }
  virtual std::string_view pod_set_of(const Labels& /*pod*/, std::size_t /*pod_sets*/) const {
    return "main";
  }

  // What a job asks for.

  virtual std::vector<FoundPodSet> find_pod_sets(const Field& job, const Value& companion) const;
  /// The same, as far as they can be told.
  std::vector<JobPodSet> pod_sets(const Value& job, const Value& companion) const;
  virtual Value template_for_workload(Value pod_template) const { return pod_template; }
  /// It changes with whatever has an operator start pods beside the old ones, even if they ask for the same.
  virtual std::string revision(const Value& /*job*/) const { return ""; }

  // For the webhooks. An objection says what is wrong, or is empty.

  /// Keeps a job that is queued from running before it is admitted.
  virtual void hold(Value& job) const;
  virtual bool may_run(const Value& job) const { return !is_suspended(job); }
  /// Whether the objections apply even to one that a queued job has made.
  virtual bool is_validated_as_a_part() const { return false; }
  virtual std::string objection_to_pod_sets(const Value& job) const;
  /// To the settings that only this kind has. `old` is null for a new job.
  virtual std::string objection_to(const Value& job, const Value& old) const;
  virtual std::string objection_to_edit(const Value& /*job*/, const Value& /*old*/) const { return ""; }

  // For MultiKueue.

  virtual bool can_be_dispatched() const { return !description_.managed_by.empty(); }
  /// Why this job cannot be run on a worker, if it cannot.
  virtual std::string why_not_dispatched(const Value& job) const;
  /// Takes out of a copy what must not go to a worker.
  virtual void adapt_for_worker(Value& copy) const;
  /// The status that a job should have, given its copy.
  virtual Value status_like(const Value& /*job*/, const Value& copy) const { return copy["status"]; }
  /// The same if no worker runs it.
  virtual Value status_at_rest(const Value& job) const;

  // The rest is for a kind that is not gated.

  bool is_suspended(const Value& job) const { return description_.suspend.in(job).is_true(); }
  virtual JobState state(const Value& job, const Value& companion) const;
  /// For each pod set, how many of its pods will not be needed again. Empty if the kind never says.
  virtual std::vector<std::int32_t> reclaimable_pods(const Value& job, const Value& companion) const;
  /// Stops or starts a dependent that its operator leaves as it is.
  virtual std::optional<Write> steer(const Value& /*job*/, const Value& /*dependent*/) const {
    return std::nullopt;
  }
  /// Whether a dependent may have pods that the job's own status does not show.
  virtual bool may_have_pods(const Value& /*dependent*/) const { return false; }
  /// Whether the write that resumes a job cannot change its pod sets too.
  virtual bool must_be_injected_first() const { return false; }

  /// They may differ from its own only in their `adjustable_parts` and, under partial admission, their
  /// counts.
  virtual void set_pod_sets(Value& job, const Value& companion, std::span<const JobPodSet> pod_sets) const;
  void set_suspended(Value& job, bool suspended) const { description_.suspend.make_in(job) = suspended; }
  /// Changes the status of a job that is `frozen` so that its pod templates can be changed again.
  virtual void thaw(Value& /*job*/) const {}

 protected:
  std::vector<FoundPodSet> find_quietly(const Value& job, const Value& companion) const;

 private:
  KindDescription description_;
  kube::Resource resource_;
};

using SharedKind = std::shared_ptr<const JobKind>;

SharedKind make_job_kind(KindDescription description);

/// The result refers to the name's strings.
kube::Resource as_resource(const ResourceName& name);

/// The Workload that a job asks to be given instead of a new one, if any.
std::string_view prebuilt_workload_of(const Value& job);

}  // namespace kueuec::controller
