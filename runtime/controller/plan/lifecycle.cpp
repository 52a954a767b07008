#include "runtime/controller/plan/lifecycle.h"

#include <algorithm>

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "runtime/controller/api/pod_templates.h"
#include "runtime/controller/plan/deadlines.h"
#include "runtime/controller/plan/dispatcher.h"
#include "runtime/controller/plan/gates.h"
#include "runtime/controller/plan/limits.h"
#include "runtime/controller/plan/pod_driver.h"
#include "runtime/controller/plan/provisioning.h"
#include "runtime/controller/plan/queue_terms.h"
#include "runtime/controller/plan/remote_copies.h"
#include "runtime/controller/plan/workload_update.h"

namespace kueuec::controller {
namespace {

using Verb = Write::Verb;
using Next = std::optional<Write>;

/// A node that changes has a delayed placement tried again at once, but a pod that ends does not.
constexpr std::int64_t placement_retry_seconds = 5;
constexpr std::int64_t companion_retry_seconds = 5;

std::string check_said(const Value& check) {
  const std::string_view message = check["message"].text();
  return fmt::format("The admission check `{}` says {}{}{}", check["name"].text(), check["state"].text(),
                     message.empty() ? "" : ": ", message);
}

/// Each function gives the first write that its part of the life cycle still needs.
class Planner {
 public:
  Planner(const ObservedState& observed, const InternalState& internal, const PlanContext& context)
      : observed_(&observed), internal_(&internal), context_(context) {
    if (observed.job) driver_ = make_driver(observed, *context.policy);
  }

  Step plan() && {
    dispatcher_.recall();
    // This comes last, since a status that the server will not take must hold nothing else up.
    step_.write = next_write().or_else([&] { return dispatcher_.report_back(); });
    return std::move(step_);
  }

 private:
  bool has_job() const { return observed_->governs_job(); }
  const Value& job() const { return *observed_->job; }
  const Value& workload() const { return *observed_->workload; }
  const WorkloadObject& object() const { return observed_->object; }
  const Settings& settings() const { return *context_.settings; }
  bool is_at_rest() const { return !has_job() || driver_->is_at_rest(); }
  StatusEditor edit() const { return {workload(), observed_->now}; }

  bool is_due(std::optional<Instant> time) { return step_.is_due(time, observed_->now); }

  Next next_write() {
    if (!observed_->foreign_pods.empty()) {
      warn(fmt::format("the pod {} cannot be queued: its group has the name of this Workload",
                       kube::name_in(observed_->foreign_pods.front()->key)));
      if (Next write = release_foreign_pods(*observed_)) return write;
    }
    if (Next write = has_job() ? driver_->tidy() : Next()) return write;
    if (Next write = withdraw_requests(*observed_)) return write;
    is_due(observed_->state.holds_until);
    if (has_lost_its_job()) return retire(FinishReason::OwnerNotFound, "Its job was deleted");
    if (observed_->slice > SliceRole::Successor) return retire_slice();
    if (const std::optional<JobState::End>& end = observed_->state.end)
      return retire(end->succeeded ? FinishReason::Succeeded : FinishReason::Failed, end->message);
    if (kube::is_being_deleted(workload()) || object().finished) {
      if (!is_at_rest())
        return driver_->stop(object().finished ? "Its Workload is finished" : "Its Workload was deleted");
      // The controller of another kind of job knows when that has stopped, and we do not.
      return observed_->kind != nullptr || !kube::has_owner(workload()) ? clear_away() : expire();
    }
    if (observed_->lacks_companions) return without_companions();
    if (observed_->state.is_on_hold) return while_on_hold();
    for (std::string& limit : limits_met_by(*observed_)) warn(std::move(limit));
    if (Next write = driver_ ? follow_job(*observed_, *driver_, context_) : Next()) return write;
    if (Next write = record_promise()) return write;
    if (Next write = follow_activation()) return write;
    if (object().admission) return object().evicted ? while_evicted() : while_reserved();
    return while_waiting();
  }

  bool has_lost_its_job() const {
    // Deleting a job with the `Orphan` policy takes the owner reference away.
    if (!observed_->kind)
      return !kube::has_owner(workload()) && !kube::label_of(workload(), api::job_uid_label).empty();
    const JobState& state = observed_->state;
    return !observed_->job ||
           (state.is_being_deleted && (!state.has_pods || kube::is_being_deleted(workload())));
  }

  Next retire(FinishReason reason, std::string message) {
    if (object().finished || kube::is_being_deleted(workload())) return clear_away();
    return finish_workload(*observed_, reason, std::move(message));
  }

  Next retire_slice() {
    if (observed_->slice == SliceRole::Superseded)
      return retire(FinishReason::Replaced, "A larger slice has taken its place");
    if (Next write = retire(FinishReason::OutOfSync, "Its job runs, or waits, under another slice"))
      return write;
    // The first has the name that the job's next Workload needs.
    const bool is_in_the_way = observed_->slice == SliceRole::Last && !observed_->state.end &&
                               first_slice_of(workload()) == observed_->name &&
                               !kube::is_being_deleted(workload());
    return is_in_the_way ? discard_workload(*observed_, "the job needs a new one") : Next();
  }

  /// It can be stopped. To start it, or to give its quota to another, would be to guess.
  Next without_companions() {
    is_due(observed_->now.plus_seconds(companion_retry_seconds));
    if (!object().admission) return {};
    if (object().evicted) return observed_->state.suspended ? Next() : driver_->stop("It is evicted");
    const std::optional<Eviction>& eviction = internal_->decision.eviction;
    return eviction ? evict(*eviction) : follow_activation();
  }

  Next while_on_hold() const {
    if (!is_at_rest()) return driver_->stop("It is scaled to zero");
    if (observed_->replica) return discard_workload(*observed_, "its replica is no longer wanted");
    StatusEditor editor = edit();
    editor.cancel(WaitReason::OnHold, "It is scaled to zero");
    return std::move(editor).write("put it on hold");
  }

  Next clear_away() {
    if (dispatcher_.needs_workload()) return {};
    return set_finalizer(api::workloads, workload(), false).or_else([&] { return expire(); });
  }

  Next expire() {
    if (!object().finished || !is_due(finished_expiry(workload(), settings()))) return {};
    if (Next write = set_finalizer(api::workloads, workload(), false)) return write;
    if (kube::is_being_deleted(workload())) return {};
    return Write{Verb::Delete,
                 &api::workloads,
                 workload(),
                 "delete the Workload, whose retention is over",
                 {kube::Event::normal(workload(), "Deleted", "It was finished, and its retention is over")}};
  }

  Next record_promise() const {
    const SchedulerDecision& decision = internal_->decision;
    const std::string promise = decision.promise ? to_json(write_admission(*decision.promise)) : "";
    // The room stays held until its grant has been written.
    if (decision.grant || decision.is_grant_deferred ||
        promise == kube::annotation_of(workload(), api::promise_annotation))
      return {};
    Value recorded = workload();
    Value& annotations = recorded.at("metadata").at("annotations");
    annotations.erase(api::promise_annotation);
    if (decision.promise) annotations.at(api::promise_annotation) = promise;
    return Write{
        Verb::Update, &api::workloads, std::move(recorded),
        decision.promise ? "record the room that it has made" : "record that no room is held for it"};
  }

  Next follow_activation() const {
    if (!object().active) {
      StatusEditor editor = edit();
      editor.deactivate();
      return std::move(editor).write("evict it: it is deactivated");
    }
    if (is_true(workload(), "DeactivationTarget")) {
      Value deactivated = workload();
      deactivated.at("spec").at("active") = false;
      return Write{Verb::Update, &api::workloads, std::move(deactivated), "deactivate it"};
    }
    const Value* check = find_check(workload(), CheckState::Rejected);
    return check ? ask_to_deactivate(Deactivation::CheckRejected, check_said(*check)) : Next();
  }

  Next ask_to_deactivate(Deactivation cause, std::string message) const {
    std::string description = "mark it for deactivation: " + message;
    StatusEditor editor = edit();
    editor.ask_to_deactivate(cause, std::move(message));
    return std::move(editor).write(std::move(description));
  }

  Next while_waiting() {
    if (const std::optional<Admission>& grant = internal_->decision.grant) return reserve(*grant);
    if (!is_at_rest()) return driver_->stop("It has not been admitted");
    // What made a group of pods would only make it again.
    if (has_job() && !observed_->is_group && !object().active &&
        is_due(deactivated_expiry(workload(), settings()))) {
      return Write{Verb::Delete,
                   &observed_->kind->resource(),
                   job(),
                   "delete the job, whose retention is over",
                   {kube::Event::normal(job(), "Deleted", "It was deactivated, and its retention is over")}};
    }
    if (find_check(workload(), CheckState::Retry)) {
      StatusEditor editor = edit();
      editor.reset_checks();
      return std::move(editor).write("reset its admission checks");
    }
    if (!observed_->defect.empty())
      return keep_waiting(WaitReason::Inadmissible, "It is invalid: " + observed_->defect);
    // If that has evicted it, the eviction has said so.
    if (!object().active)
      return awaits_requeue(workload()) ? Next()
                                        : keep_waiting(WaitReason::Inadmissible, "It is deactivated");
    if (const std::string_view gates = kube::annotation_of(workload(), api::gate_annotation); !gates.empty())
      return keep_waiting(WaitReason::Gated, fmt::format("It is gated by {}", gates));

    const std::optional<Instant> due = requeue_time(workload());
    if ((due && !is_due(due)) || !awaits_requeue(workload()) ||
        stop_of_queue(*observed_, StopPolicy::Hold, *context_.table))
      return {};
    StatusEditor editor = edit();
    editor.requeue();
    return std::move(editor).write("put it back in its queue");
  }

  Next keep_waiting(WaitReason reason, const std::string& message) const {
    StatusEditor editor = edit();
    editor.keep_waiting(reason, message);
    return std::move(editor).write("say why it waits: " + message);
  }

  Next reserve(const Admission& grant) const {
    if (internal_->awaits_others)
      return keep_waiting(WaitReason::OthersNotReady,
                          "It waits until the pods of all admitted workloads are ready");
    StatusEditor editor = edit();
    editor.reserve(grant);
    // A grant outlives its queue only until it is written, and is then cancelled.
    if (is_set(context_.table->find_queue(grant.queue))) {
      editor.delay_placement(unplaced_pod_sets(grant, object().workload, *context_.table));
      check(editor, grant);
    }
    if (has_job() && settings().readiness) editor.show_readiness(false);
    Next write = std::move(editor).write("reserve quota in " + grant.queue);
    write->purpose = Write::Purpose::Reserve;
    return write;
  }

  void check(StatusEditor& editor, const Admission& admission) const {
    editor.list_checks(checks_for(admission, *context_.table));
    editor.admit_if_checked();
  }

  Next while_reserved() {
    if (const Value* check = find_check(workload(), CheckState::Retry))
      return evict({EvictionReason::CheckAskedForRetry, check_said(*check)});
    if (!is_true(workload(), "Admitted")) return while_checked();
    if (const auto stop = stop_of_queue(*observed_, StopPolicy::HoldAndDrain, *context_.table))
      return evict(*stop);
    if (const std::optional<Eviction>& eviction = internal_->decision.eviction) return evict(*eviction);
    if (Next write = answer_checks()) return write;
    if (is_due(execution_deadline(workload()))) {
      return ask_to_deactivate(Deactivation::OutOfTime,
                               fmt::format("It has run for its maximum of {} s",
                                           workload()["spec"]["maximumExecutionTimeSeconds"].text()));
    }
    if (Next write = settings().readiness ? follow_readiness(*settings().readiness) : Next()) return write;
    // What runs on a worker must not run here too.
    if (!worker_of(workload()).empty() &&
        (!why_not_dispatched(*observed_).empty() || observed_->kind->is_gated()))
      return {};
    if (Next write = follow_hosts()) return write;
    if (!has_job() || driver_->is_started()) return open_gates(*observed_, *context_.policy).value_or(Next());
    // One that somebody else resumed has none of its flavors' labels.
    if (!observed_->state.suspended && !observed_->kind->is_gated())
      return driver_->stop("It was resumed without its flavors' labels");
    return start_job();
  }

  Next answer_checks() {
    return follow_provisioning(*observed_, *context_.policy, internal_->start_refusal).or_else([&] {
      return dispatcher_.advance();
    });
  }

  Next follow_hosts() const {
    if (observed_->pods.empty() && observed_->failed_hosts.empty() && !internal_->decision.relocation &&
        workload()["status"]["unhealthyNodes"].is_null())
      return {};
    StatusEditor editor = edit();
    if (const std::optional<Admission>& relocation = internal_->decision.relocation) {
      editor.relocate(*relocation);
      return std::move(editor).write("replace its failed node");
    }
    editor.show_failed_hosts(observed_->failed_hosts);
    return std::move(editor).write("list its failed nodes").or_else([&] {
      return fail_stranded_pods(*observed_);
    });
  }

  std::string why_reservation_is_void() const {
    const Table& table = *context_.table;
    if (const auto stop = stop_of_queue(*observed_, StopPolicy::Hold, table)) return stop->message;
    if (!is_set(table.find_queue(object().admission->queue))) return "Its ClusterQueue does not exist";
    return has_lost_its_topology(*observed_, table) ? "Its flavor no longer has a topology that suits it"
                                                    : "";
  }

  /// It holds quota, and has not been admitted.
  Next while_checked() {
    // A later slice finds its job running. The pods that it adds are gated until it is admitted.
    if (!is_at_rest() && object().replaces.empty()) return driver_->stop("It has not been admitted");
    StatusEditor editor = edit();
    if (std::string cause = why_reservation_is_void(); !cause.empty()) {
      editor.cancel(WaitReason::Inadmissible, std::move(cause));
      return std::move(editor).write("cancel its reservation");
    }
    if (const std::optional<Eviction>& eviction = internal_->decision.eviction) return evict(*eviction);
    if (Next write = answer_checks()) return write;
    if (const std::optional<Admission>& placed = internal_->decision.relocation) {
      editor.relocate(*placed);
    } else if (is_ready_to_place(workload())) {
      warn("its checks are ready, and it waits for room on the nodes");
      is_due(observed_->now.plus_seconds(placement_retry_seconds));
    }
    check(editor, *object().admission);
    const bool is_admitted = editor.is_admitted();
    return std::move(editor).write(is_admitted ? "admit it" : "list its checks");
  }

  Next follow_readiness(const ReadinessRules& rules) {
    // The pods that it lacks are those that wait for the next slice.
    if (observed_->has_successor) return {};
    StatusEditor editor = edit();
    if (has_job() && (!observed_->state.suspended || observed_->kind->is_gated())) {
      editor.show_readiness(observed_->state.is_ready);
      if (Next write = std::move(editor).write(observed_->state.is_ready ? "say that its pods are ready"
                                                                         : "say that its pods are not ready"))
        return write;
    }
    const std::optional<ReadinessDeadline> deadline = readiness_deadline(workload(), rules);
    if (!deadline || !is_due(deadline->at)) return {};
    const std::optional<std::int64_t> backoff = next_backoff(workload(), rules);
    if (!backoff)
      return ask_to_deactivate(Deactivation::TooManyRequeues,
                               "Its pods were not ready in time at any of its tries");
    return evict({.reason = EvictionReason::NotReady,
                  .message = "Its pods were not ready in time",
                  .cause = std::string(deadline->cause)},
                 backoff);
  }

  Next evict(const Eviction& eviction, std::optional<std::int64_t> backoff = std::nullopt) const {
    StatusEditor editor = edit();
    if (backoff) editor.back_off(*backoff);
    editor.evict(eviction);
    return std::move(editor).write("evict it: " + eviction.message);
  }

  Next while_evicted() {
    // The copy of another cluster's Workload gets its job as an owner before that can start.
    const bool awaits_job =
        !kube::has_owner(workload()) && !kube::label_of(workload(), api::origin_label).empty();
    if (!has_job() && !awaits_job) {
      if (!kube::has_owner(workload()))
        warn("it is evicted, and keeps its quota until whatever runs it gives that up");
      return {};
    }
    if (!is_at_rest())
      return driver_->stop(std::string(find_condition(workload(), "Evicted")["message"].text()));
    if (dispatcher_.may_still_run() || !is_due(internal_->decision.release_at)) return {};
    StatusEditor editor = edit();
    editor.release();
    return std::move(editor).write("release its quota");
  }

  Next start_job() {
    if (const std::string_view flavor = missing_flavor(*object().admission, *context_.policy);
        !flavor.empty()) {
      warn(fmt::format("the job cannot start while its flavor `{}` does not exist", flavor));
      return {};
    }
    if (!internal_->start_refusal.empty())
      return retire(FinishReason::FailedToStart, internal_->start_refusal);
    std::expected<Next, std::string> write = driver_->start();
    return write ? std::move(*write) : retire(FinishReason::FailedToStart, std::move(write.error()));
  }

  void warn(std::string warning) {
    step_.warnings.push_back(kube::Event::warning(workload(), "NotHonoured", std::move(warning)));
  }

  const ObservedState* observed_;
  const InternalState* internal_;
  PlanContext context_;
  std::unique_ptr<Driver> driver_;
  Step step_;
  Dispatcher dispatcher_{*observed_, context_, step_};
};

std::optional<Admission> promise_of(const ObservedState& observed) {
  const std::string_view text = kube::annotation_of(*observed.workload, api::promise_annotation);
  if (text.empty()) return std::nullopt;
  Diagnostics diagnostics;
  const Value written = parse_json(text).value_or(Value());
  Admission promise = read_admission({written, "promise", diagnostics}, observed.object.workload);
  return diagnostics.has_errors() ? std::nullopt : std::optional(std::move(promise));
}

/// The condition can be left over from Kueue, which sets it for groups whose pods are made again anyway.
bool lacks_pods(const ObservedState& observed) {
  const Value& workload = *observed.workload;
  const bool has_maker = observed.kind != nullptr && !observed.kind->is_pod();
  return (is_true(workload, replacement_condition) && !has_maker) ||
         (reason_of(workload, "QuotaReserved") == spell(WaitReason::OnHold) &&
          (!has_maker || observed.state.is_on_hold));
}

}  // namespace

std::optional<std::string> host_to_replace(const ObservedState& observed) {
  for (const std::string& host : observed.failed_hosts) {
    if (!entry_named((*observed.workload)["status"]["unhealthyNodes"], host).is_null()) return host;
  }
  return std::nullopt;
}

Step next_step(const ObservedState& observed, const InternalState& internal, const PlanContext& context) {
  if (observed.workload) return Planner(observed, internal, context).plan();
  Step step = first_step(observed, context);
  Dispatcher dispatcher(observed, context, step);
  dispatcher.recall();
  if (!step.write) step.write = dispatcher.report_back();
  return step;
}

SchedulerCache::Observation observation_of(const ObservedState& observed) {
  SchedulerCache::Observation observation;
  if (observed.kind) {
    const JobState& state = observed.state;
    observation.is_blocked = !observed.job || state.end || state.is_being_deleted || state.is_on_hold ||
                             observed.slice > SliceRole::Successor;
    observation.is_running = !observation.is_blocked && observed.governs_job() && !state.is_stopped();
    observation.is_blocked |= observed.lacks_companions;
  }
  if (!observed.workload || observed.slice == SliceRole::Superseded) return observation;
  if (observed.predecessor) observation.predecessor = &*observed.predecessor;
  const Value& workload = *observed.workload;
  observation.object = &observed.object;
  observation.promise = promise_of(observed);
  observation.generation = workload["metadata"]["generation"].integer().value_or(0);
  observation.is_withdrawn = !observed.object.active || observed.object.held || !observed.defect.empty() ||
                             kube::is_being_deleted(workload) || awaits_requeue(workload) ||
                             is_true(workload, "DeactivationTarget") ||
                             requeue_time(workload) > observed.now || lacks_pods(observed);
  return observation;
}

}  // namespace kueuec::controller
