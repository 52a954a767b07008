#include "runtime/controller/lifecycle.h"

#include <algorithm>
#include <expected>
#include <ranges>

#include <fmt/format.h>

#include "compiler/jobs/job.h"
#include "runtime/controller/api.h"
#include "runtime/controller/compose.h"
#include "runtime/controller/pod_templates.h"

namespace kueuec::controller {
namespace {

using Verb = Write::Verb;
using Next = std::optional<Write>;

/// The checks that a queue needs for the flavors of an admission, by name.
std::vector<std::string> checks_for(const Admission& admission, QueueId queue, const Table& table) {
  const auto is_assigned = [&](FlavorId flavor) {
    return std::ranges::any_of(admission.pod_sets, [&](const PodSetAssignment& pod_set) {
      return std::ranges::contains(pod_set.flavors | std::views::values, table.flavors[flavor].name);
    });
  };
  std::vector<std::string> names;
  for (const Table::Check& check : table.queues[queue].checks) {
    if (check.flavors.empty() || std::ranges::any_of(check.flavors, is_assigned)) names.push_back(check.name);
  }
  std::ranges::sort(names);
  return names;
}

std::optional<Instant> requeue_time(const Value& workload) {
  return Instant::parse(workload["status"]["requeueState"]["requeueAt"].text());
}

std::string check_said(const Value& check) {
  const std::string_view message = check["message"].text();
  return fmt::format("The admission check `{}` says {}{}{}", check["name"].text(), check["state"].text(),
                     message.empty() ? "" : ": ", message);
}

/// Each function gives the first write that its part of the life cycle still needs.
class Planner {
 public:
  Planner(const Situation& situation, const Policy& policy, const Table& table)
      : situation_(&situation), policy_(&policy), table_(&table) {
    if (!situation.job) return;
    state_ = kind().state(job());
    pod_sets_ = kind().pod_sets(job());
    is_fitted_ =
        are_fitted(pod_sets_, workload_name(kind().resource(), kube::name_of(job()), kube::uid_of(job())));
  }

  Step plan() && {
    step_.write = situation_->workload ? with_workload() : without_workload();
    return std::move(step_);
  }

 private:
  bool has_job() const { return situation_->job != nullptr; }
  const JobKind& kind() const { return *situation_->kind; }
  const Value& job() const { return *situation_->job; }
  const WorkloadObject& object() const { return *situation_->object; }
  const Value& workload() const {
    static const Value null;
    return situation_->workload ? *situation_->workload : null;
  }

  Next without_workload() {
    if (!has_job() || state_.end || kube::is_being_deleted(job())) return {};
    const bool is_queued = !kube::label_of(job(), queue_name_label).empty();
    if (!is_queued && !takes_default_queue()) return {};
    if (const std::string_view reason = reason_to_leave_alone(); !reason.empty()) {
      return warn(fmt::format("the job is left alone: {}", reason));
    }
    if (!is_queued) {
      Value labelled = job();
      labelled.at("metadata").at("labels").at(queue_name_label) = api::default_local_queue;
      kind().set_suspended(labelled, true);
      return write_job(Verb::Update, std::move(labelled), "put the job in the default LocalQueue");
    }
    if (!is_at_rest()) return stop_job();
    auto wanted = compose_workload(kind(), job(), workload(), *policy_);
    if (!wanted) return warn("the job cannot be queued: " + wanted.error());
    return Write{Verb::Create, &api::workloads, std::move(*wanted), "create the Workload"};
  }

  /// Making a default queue must not stop the jobs that were running before it.
  bool takes_default_queue() const {
    if (!situation_->default_queue_since) return false;
    return (state_.suspended && !state_.frozen) ||
           Instant::parse(job()["metadata"]["creationTimestamp"].text()) >= situation_->default_queue_since;
  }

  std::string_view reason_to_leave_alone() const {
    const std::string_view space = kube::namespace_of(job());
    if (space == "kube-system" || space == "kueue-system") return "jobs in its namespace are not managed";
    if (!kube::label_of(job(), api::prebuilt_workload_key).empty() ||
        !kube::annotation_of(job(), api::prebuilt_workload_key).empty()) {
      return "prebuilt Workloads are not supported";
    }
    return "";
  }

  Next with_workload() {
    const bool is_doomed = kube::is_being_deleted(workload());
    if (has_lost_its_job()) return retire(FinishReason::OwnerNotFound, "Its job was deleted");
    if (state_.end) {
      return retire(state_.end->succeeded ? FinishReason::Succeeded : FinishReason::Failed,
                    state_.end->message);
    }
    if (is_doomed || object().finished) {
      if (!is_at_rest()) return stop_job();
      // The controller of another kind of job knows when that has stopped, and we do not.
      return has_job() || !has_owner() ? remove_finalizer() : Next();
    }
    warn_of_unsupported();
    if (has_job()) {
      if (Next write = follow_job()) return write;
    }
    if (object().admission) return object().evicted ? while_evicted() : while_reserved();
    return while_waiting();
  }

  bool has_owner() const { return !workload()["metadata"]["ownerReferences"].items().empty(); }

  bool has_lost_its_job() const {
    // Deleting a job with the `Orphan` policy takes the owner reference away.
    if (!situation_->kind) return !has_owner() && !kube::label_of(workload(), api::job_uid_label).empty();
    return !has_job() ||
           (kube::is_being_deleted(job()) && (!state_.has_pods || kube::is_being_deleted(workload())));
  }

  Next retire(FinishReason reason, std::string_view message) const {
    if (object().finished || kube::is_being_deleted(workload())) return remove_finalizer();
    StatusEditor editor = edit();
    editor.finish(reason, message);
    return write_status(editor, fmt::format("finish it ({})", spell(reason)));
  }

  Next remove_finalizer() const {
    const Value finalizer = api::in_use_finalizer;
    if (!std::ranges::contains(workload()["metadata"]["finalizers"].items(), finalizer)) return {};
    Value freed = workload();
    std::erase(freed.at("metadata").at("finalizers").mutable_items(), finalizer);
    return Write{Verb::Update, &api::workloads, std::move(freed), "remove the finalizer"};
  }

  /// Makes the Workload ask for what the job now does.
  Next follow_job() const {
    const bool holds_quota = object().admission.has_value();
    Value written = job();
    if (is_fitted_) kind().set_pod_sets(written, original_pod_sets());
    const auto wanted = compose_workload(kind(), written, workload(), *policy_);
    const auto discard = [&](std::string_view why) {
      return Write{Verb::Delete, &api::workloads, workload(), fmt::format("delete the Workload: {}", why)};
    };
    if (!wanted) return discard(wanted.error());
    if (holds_quota && !have_same_pods(workload(), *wanted, *policy_))
      return discard("the job's pods changed");
    if (!holds_quota && (*wanted)["spec"]["queueName"].is_null()) return discard("the job left its queue");
    Value revised = revised_workload(workload(), *wanted, holds_quota, *policy_);
    if (revised == workload()) return {};
    return Write{Verb::Update, &api::workloads, std::move(revised), "update the Workload to match the job"};
  }

  Next while_waiting() {
    if (const std::optional<Admission>& grant = situation_->verdict.grant) return reserve(*grant);
    if (!is_at_rest()) return stop_job();
    if (Next write = obey_rejection()) return write;

    StatusEditor editor = edit();
    if (find_check(workload(), CheckState::Retry) || find_check(workload(), CheckState::Rejected)) {
      editor.reset_checks();
      return write_status(editor, "reset its admission checks");
    }
    if (const std::string obstacle = obstacle_to_queueing(); !obstacle.empty()) {
      editor.keep_waiting(/*is_inadmissible=*/true, obstacle);
      return write_status(editor, "say why it is not queued: " + obstacle);
    }
    if (const std::optional<Instant> due = requeue_time(workload()); due > situation_->now) {
      step_.look_again = due;
      return {};
    }
    if (!awaits_requeue(workload()) || stop_of_queue(StopPolicy::Hold)) return {};
    editor.requeue();
    return write_status(editor, "put it back in its queue");
  }

  std::string obstacle_to_queueing() const {
    if (!situation_->defect.empty()) return "It is invalid: " + situation_->defect;
    if (!object().active) return "It is deactivated";
    const std::string_view gates = kube::annotation_of(workload(), api::gate_annotation);
    return gates.empty() ? "" : fmt::format("It is gated by {}", gates);
  }

  Next reserve(const Admission& grant) const {
    StatusEditor editor = edit();
    editor.reserve(grant);
    require_checks(editor, grant);
    return Write{Verb::UpdateStatus, &api::workloads, editor.workload(),
                 fmt::format("reserve quota in {}", grant.queue), Write::Purpose::Reserve};
  }

  void require_checks(StatusEditor& editor, const Admission& admission) const {
    const QueueId queue = table_->find_queue(admission.queue);
    if (is_set(queue)) editor.require_checks(checks_for(admission, queue, *table_));
  }

  Next while_reserved() {
    if (Next write = obey_rejection()) return write;
    StatusEditor editor = edit();
    if (const std::optional<Eviction> eviction = reason_to_evict()) {
      editor.evict(*eviction);
      return write_status(editor, "evict it: " + eviction->message);
    }
    if (!is_true(workload(), "Admitted")) {
      if (!is_at_rest()) return stop_job();
      if (!is_set(table_->find_queue(object().admission->queue))) {
        return warn("it cannot be admitted while the ClusterQueue of its reservation does not exist");
      }
      require_checks(editor, *object().admission);
      return write_status(editor, is_true(editor.workload(), "Admitted") ? "admit it" : "list its checks");
    }
    if (!has_job() || (!state_.suspended && is_fitted_)) return {};
    // One that somebody else resumed has none of its flavors' labels.
    return state_.suspended ? start_job() : stop_job();
  }

  Next obey_rejection() const {
    const Value* check = find_check(workload(), CheckState::Rejected);
    if (!check || !object().active) return {};
    Value deactivated = workload();
    deactivated.at("spec").at("active") = false;
    return Write{Verb::Update, &api::workloads, std::move(deactivated),
                 "deactivate it: " + check_said(*check)};
  }

  std::optional<Eviction> reason_to_evict() const {
    if (const Value* check = find_check(workload(), CheckState::Rejected)) {
      return Eviction{EvictionReason::CheckRejected, check_said(*check)};
    }
    if (!object().active) return Eviction{EvictionReason::Deactivated, "It is deactivated"};
    if (const Value* check = find_check(workload(), CheckState::Retry)) {
      return Eviction{EvictionReason::CheckAskedForRetry, check_said(*check)};
    }
    // A hold spares only those that were admitted before it.
    return stop_of_queue(is_true(workload(), "Admitted") ? StopPolicy::HoldAndDrain : StopPolicy::Hold)
        .or_else([&] { return situation_->verdict.eviction; });
  }

  /// The eviction that follows if its LocalQueue or its ClusterQueue is stopped at least this firmly.
  std::optional<Eviction> stop_of_queue(StopPolicy least) const {
    const RouteId route =
        table_->find_route(kube::namespace_of(workload()), workload()["spec"]["queueName"].text());
    if (is_set(route) && table_->routes[route].stop.value >= least) {
      return Eviction{EvictionReason::LocalQueueStopped, "Its LocalQueue is stopped"};
    }
    QueueId queue = is_set(route) ? table_->routes[route].queue : no_id<QueueId>;
    if (object().admission) queue = table_->find_queue(object().admission->queue);
    if (is_set(queue) && table_->queues[queue].stop.value >= least) {
      return Eviction{EvictionReason::QueueStopped, "Its ClusterQueue is stopped"};
    }
    return std::nullopt;
  }

  Next while_evicted() {
    if (!has_job()) return warn("it is evicted, and keeps its quota until whatever runs it gives that up");
    if (!is_at_rest()) return stop_job();
    if (situation_->verdict.release_at > situation_->now) {
      step_.look_again = situation_->verdict.release_at;
      return {};
    }
    StatusEditor editor = edit();
    editor.release();
    return write_status(editor, "release its quota");
  }

  Next start_job() {
    const Admission& admission = *object().admission;
    for (const PodSetAssignment& assignment : admission.pod_sets) {
      for (const auto& [resource, flavor] : assignment.flavors) {
        if (find_named(policy_->flavors, flavor)) continue;
        return warn(fmt::format("the job cannot start while its flavor `{}` does not exist", flavor));
      }
    }
    if (!situation_->start_refusal.empty())
      return retire(FinishReason::FailedToStart, situation_->start_refusal);
    const auto fitted = fit(original_pod_sets(), workload(), admission, *policy_);
    if (!fitted) return retire(FinishReason::FailedToStart, fitted.error());
    if (state_.frozen && *fitted != pod_sets_) return thaw_job();

    Value started = job();
    kind().set_pod_sets(started, *fitted);
    kind().set_suspended(started, false);
    return Write{Verb::Update, &kind().resource(), std::move(started), "start the job",
                 Write::Purpose::Start};
  }

  /// Whether there is no job, or it is suspended, has no pods, and is as its user wrote it.
  bool is_at_rest() const { return !has_job() || (state_.is_stopped() && !is_fitted_); }

  Next stop_job() const {
    Value stopped = job();
    if (!state_.suspended) {
      kind().set_suspended(stopped, true);
      return write_job(Verb::Update, std::move(stopped), "suspend the job");
    }
    if (state_.has_pods) return {};
    if (state_.frozen) return thaw_job();
    kind().set_pod_sets(stopped, original_pod_sets());
    return write_job(Verb::Update, std::move(stopped), "restore the job's pod templates");
  }

  Next thaw_job() const {
    Value thawed = job();
    kind().thaw(thawed);
    return write_job(Verb::UpdateStatus, std::move(thawed), "let the job's pod templates be changed");
  }

  std::vector<JobPodSet> original_pod_sets() const {
    return is_fitted_ ? unfit(pod_sets_, workload()) : pod_sets_;
  }

  void warn_of_unsupported() {
    const Value& spec = workload()["spec"];
    if (!spec["maximumExecutionTimeSeconds"].is_null()) warn("its maximum execution time is not enforced");
    if (!spec["preemptionGates"].items().empty()) warn("its preemption gates are not honoured");
    if (!object().replaces.empty()) warn("slices are not supported: it needs quota for all of its pods");
    if (has_job() && kube::annotation_of(job(), api::elastic_annotation) == "true") {
      warn("elastic jobs are not supported: a change of size stops the job and queues it again");
    }
    const auto asks_for_placement = [](const PodSet& pod_set) {
      return pod_set.topology.asks_for_placement();
    };
    if (std::ranges::any_of(object().workload.pod_sets, asks_for_placement)) {
      warn("it asks for placement by topology, and the controller does not watch Nodes");
    }
  }

  Next warn(std::string warning) {
    step_.warnings.push_back(std::move(warning));
    return {};
  }

  StatusEditor edit() const { return {workload(), situation_->now}; }

  Next write_status(const StatusEditor& editor, std::string description) const {
    if (editor.workload() == workload()) return {};
    return Write{Verb::UpdateStatus, &api::workloads, editor.workload(), std::move(description)};
  }

  Next write_job(Verb verb, Value changed, std::string description) const {
    return Write{verb, &kind().resource(), std::move(changed), std::move(description)};
  }

  const Situation* situation_;
  const Policy* policy_;
  const Table* table_;
  JobState state_;
  std::vector<JobPodSet> pod_sets_;
  bool is_fitted_ = false;
  Step step_;
};

}  // namespace

Step next_step(const Situation& situation, const Policy& policy, const Table& table) {
  return Planner(situation, policy, table).plan();
}

Bookkeeper::Sighting sighting_of(const Situation& situation) {
  Bookkeeper::Sighting sighting{.object = situation.object};
  if (situation.kind) {
    const JobState state = situation.job ? situation.kind->state(*situation.job) : JobState();
    sighting.is_blocked = situation.job == nullptr || state.end || kube::is_being_deleted(*situation.job);
    sighting.is_running = !sighting.is_blocked && !state.is_stopped();
  }
  if (!situation.workload) return sighting;
  const Value& workload = *situation.workload;
  sighting.generation = workload["metadata"]["generation"].integer().value_or(0);
  sighting.is_withdrawn = !situation.object->active || situation.object->held || !situation.defect.empty() ||
                          kube::is_being_deleted(workload) || awaits_requeue(workload) ||
                          requeue_time(workload) > situation.now;
  return sighting;
}

}  // namespace kueuec::controller
