#include "runtime/controller/plan/dispatcher.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "runtime/controller/plan/check_answer.h"
#include "runtime/controller/plan/compose.h"
#include "runtime/controller/plan/deadlines.h"
#include "runtime/controller/plan/remote_copies.h"
#include "runtime/controller/plan/workload_update.h"

namespace kueuec::controller {
namespace {

using Next = std::optional<Write>;
using Verb = Write::Verb;
using Contact = RemoteWorkload::Contact;

constexpr std::int64_t round_seconds = 300;
/// Kueue does not release the quota of a Workload that has no job, so such a copy is made again.
constexpr std::int64_t release_patience_seconds = 30;

bool is_gone(const kube::Object& object) { return !object || kube::is_being_deleted(*object); }

bool is_admitted(const kube::Object& copy) {
  return !is_gone(copy) && is_true(*copy, "Admitted") && !is_true(*copy, "Evicted") &&
         !is_true(*copy, "Finished");
}

kube::Object copy_in(const RemoteWorkload& remote, const Value& job) {
  const auto found = std::ranges::find(remote.jobs, kube::name_of(job),
                                       [](const kube::Object& copy) { return kube::name_of(*copy); });
  return found == remote.jobs.end() ? nullptr : *found;
}

bool has_ended(const JobKind& kind, const Value& job) {
  if (!kind.is_gated()) return kind.state(job, Value()).end.has_value();
  return read_pod(job, Ownership::Single).has_ended();
}

/// A job stays until its pods have gone, which is how we know that they have.
Write deletion(const kube::Resource& resource, const Value& object, Verb verb = Verb::DeleteAfterDependents) {
  return {verb, &resource, object, fmt::format("delete the {} {}", resource.kind, kube::name_of(object))};
}

}  // namespace

Dispatcher::Dispatcher(const ObservedState& observed, const PlanContext& context, Step& step)
    : observed_(&observed),
      dispatch_(&observed.dispatch),
      rules_(&context.settings->dispatch),
      context_(context),
      step_(&step) {}

void Dispatcher::recall() {
  if (!observed_->workload && !rules_->collects_orphans) return;
  for (const RemoteWorkload& remote : dispatch_->remotes) {
    if (!remote.has_anything() || is_wanted_on(remote)) continue;
    for (const kube::Object& job : remote.jobs) {
      if (!is_gone(job)) send(remote, deletion(context_.settings->kind_of(*job)->resource(), *job));
    }
    if (!remote.copy) continue;
    if (!kube::is_being_deleted(*remote.copy)) {
      send(remote, deletion(api::workloads, *remote.copy, Verb::Delete));
    } else if (Next write = set_finalizer(api::workloads, *remote.copy, false)) {
      send(remote, std::move(*write));
    }
  }
}

Next Dispatcher::advance() {
  if (const RemoteWorkload* winner = home()) return follow_home(*winner);
  if (dispatch_->check.empty() || observed_->is_admitted()) return {};
  if (const std::string obstacle = why_not_dispatched(*observed_); !obstacle.empty())
    return answer_check(*observed_, dispatch_->check,
                        {CheckState::Rejected, "It cannot be dispatched: " + obstacle});
  // A worker would hold quota for it while another check makes it wait.
  const auto is_out_of_the_way = [&](const Value& check) {
    return check["name"].text() == dispatch_->check || check["state"].text() == spell(CheckState::Ready);
  };
  if (!std::ranges::all_of(workload()["status"]["admissionChecks"].items(), is_out_of_the_way)) return {};
  return nominate().or_else([&] { return seek_worker(); });
}

Next Dispatcher::report_back() {
  if (dispatch_->remotes.empty() || !why_not_dispatched(*observed_).empty()) return {};
  const JobKind& kind = *observed_->kind;
  std::vector<Write> writes;
  for (Value& job : local_jobs()) {
    if (has_ended(kind, job)) continue;
    const bool is_held = !kind.is_gated() && kind.is_suspended(job);
    const kube::Object copy = home() ? copy_in(*home(), job) : nullptr;
    Value status = job["status"];
    // A Job that says that it has started can no longer be given its flavors' labels. And one that is being
    // deleted fails for that reason alone.
    if (!is_gone(copy) && (!is_held || has_ended(kind, *copy))) {
      status = kind.status_like(job, *copy);
    } else if (is_held && (observed_->object.admission || observed_->state.has_pods) && !may_still_run()) {
      status = kind.status_at_rest(job);
    }
    if (status == job["status"]) continue;
    job.at("status") = std::move(status);
    writes.push_back(
        {Verb::UpdateStatus, &kind.resource(), std::move(job), "show how its job does on the workers"});
  }
  return all_at_once(std::move(writes));
}

bool Dispatcher::may_still_run() {
  return std::ranges::any_of(dispatch_->remotes, [&](const RemoteWorkload& remote) {
    if (remote.contact != Contact::Reachable) return &remote == home() && !is_given_up(remote);
    return (&remote == home() && remote.is_changing) ||
           std::ranges::any_of(remote.jobs, [&](const kube::Object& job) { return may_have_pods(*job); });
  });
}

bool Dispatcher::needs_workload() const {
  return !rules_->collects_orphans && std::ranges::any_of(dispatch_->remotes, &RemoteWorkload::has_anything);
}

std::vector<std::string> Dispatcher::nominees() const {
  const auto name_in = [](const Value& name) { return std::string(name.text()); };
  return {std::from_range,
          workload()["status"]["nominatedClusterNames"].items() | std::views::transform(name_in)};
}

const RemoteWorkload* Dispatcher::home() const {
  const auto found = std::ranges::find(dispatch_->remotes, worker_of(workload()), &RemoteWorkload::worker);
  return found == dispatch_->remotes.end() ? nullptr : &*found;
}

std::vector<Value> Dispatcher::local_jobs() const {
  if (!observed_->is_group) return {*observed_->job};
  std::vector<Value> pods;
  for (const SharedPod& pod : observed_->pods) {
    if (!pod->is_being_deleted()) pods.push_back(observed_->object_of(*pod));
  }
  return pods;
}

bool Dispatcher::is_wanted_on(const RemoteWorkload& remote) {
  const WorkloadObject& object = observed_->object;
  if (!object.admission || object.evicted || object.finished || is_gone(observed_->workload)) return false;
  if (home()) return &remote == home();
  return !dispatch_->check.empty() && std::ranges::contains(nominees(), remote.worker) && !is_stale(remote);
}

/// Whether what a worker has is left from an earlier time, and cannot win.
bool Dispatcher::is_stale(const RemoteWorkload& remote) {
  if (is_gone(remote.copy)) return remote.copy || !remote.jobs.empty();
  const Value& copy = *remote.copy;
  if (copy["spec"]["queueName"] != workload()["spec"]["queueName"] ||
      !ask_for_the_same(copy, workload(), *context_.policy))
    return true;
  if (!remote.jobs.empty()) return !is_admitted(remote.copy) || std::ranges::any_of(remote.jobs, is_gone);
  if (kube::has_owner(copy)) return true;
  const std::optional<Instant> evicted = is_true(copy, "Evicted") ? time_of(copy, "Evicted") : std::nullopt;
  return evicted && is_true(copy, "QuotaReserved") &&
         step_->is_due(evicted->plus_seconds(release_patience_seconds), observed_->now);
}

/// Pods that will not end are given up as a worker is.
bool Dispatcher::may_have_pods(const Value& job) {
  constexpr std::int64_t least_patience_seconds = 60;
  const std::optional<Instant> deleted = Instant::parse(job["metadata"]["deletionTimestamp"].text());
  return !deleted ||
         !step_->is_due(deleted->plus_seconds(std::max(rules_->worker_lost_timeout, least_patience_seconds)),
                        observed_->now);
}

bool Dispatcher::is_given_up(const RemoteWorkload& remote) {
  return remote.contact == Contact::Lost &&
         step_->is_due(remote.lost_since.plus_seconds(rules_->worker_lost_timeout), observed_->now);
}

Next Dispatcher::nominate() {
  if (rules_->dispatcher == DispatchRules::Dispatcher::External) return {};
  std::size_t wanted = SIZE_MAX;
  if (rules_->dispatcher == DispatchRules::Dispatcher::Incremental) {
    // The order of the workers is a preference, so none is passed over for being slower to connect.
    if (std::ranges::contains(dispatch_->remotes, Contact::FirstAttempt, &RemoteWorkload::contact)) return {};
    Instant start = observed_->object.reserved_at;
    for (const Value& check : workload()["status"]["admissionChecks"].items()) {
      if (check["name"].text() != dispatch_->check)
        start = std::max(start, Instant::parse(check["lastTransitionTime"].text()).value_or(start));
    }
    const std::int64_t rounds =
        std::max<std::int64_t>(observed_->now.unix_seconds - start.unix_seconds, 0) / round_seconds + 1;
    wanted = rounds * rules_->step;
    step_->is_due(start.plus_seconds(rounds * round_seconds), observed_->now);
  }
  std::vector<std::string> workers = nominees();
  const std::size_t before = workers.size();
  for (const std::string& candidate : dispatch_->candidates) {
    if (workers.size() < wanted && !std::ranges::contains(workers, candidate)) workers.push_back(candidate);
  }
  if (workers.size() == before) return {};
  StatusEditor editor(workload(), observed_->now);
  editor.nominate(workers);
  return std::move(editor).write("have it wait on " + join_words(workers));
}

Next Dispatcher::seek_worker() {
  const RemoteWorkload* winner = nullptr;
  // One that has the job already, from a manager that was cut off or replaced, keeps it.
  const auto rank_of = [](const RemoteWorkload& remote) {
    return std::pair(remote.jobs.empty(), time_of(*remote.copy, "Admitted"));
  };
  std::vector<std::string> refusals;
  for (const RemoteWorkload& remote : dispatch_->remotes) {
    if (!std::ranges::contains(dispatch_->candidates, remote.worker) || !is_wanted_on(remote)) continue;
    keep_copy(remote);
    if (!remote.copy && !remote.refusal.empty())
      refusals.push_back(fmt::format("The worker `{}` refuses it: {}", remote.worker, remote.refusal));
    if (is_admitted(remote.copy) && (winner == nullptr || rank_of(remote) < rank_of(*winner)))
      winner = &remote;
  }
  if (!winner) {
    return answer_check(*observed_, dispatch_->check,
                        {CheckState::Pending, refusals.empty() ? "" : refusals.front()});
  }
  StatusEditor editor(workload(), observed_->now);
  editor.give_to_worker(winner->worker);
  return std::move(editor).write("give it to the worker " + winner->worker);
}

Next Dispatcher::follow_home(const RemoteWorkload& home) {
  if (home.contact != Contact::Reachable)
    return is_given_up(home) ? retry(fmt::format("The worker `{}` is lost", home.worker)) : Next();
  if (!why_not_dispatched(*observed_).empty()) return {};
  if (Next write = find_fault(home)) return write;
  if (!is_admitted(home.copy)) return {};
  keep_copy(home);
  // Either its job is still to be seen, or it is gone and the copy will follow.
  if (!observed_->is_group && home.jobs.empty() && kube::has_owner(*home.copy)) return {};
  if (!complete_job(home) || dispatch_->check.empty()) return {};
  return answer_check(*observed_, dispatch_->check,
                      {CheckState::Ready, fmt::format("It runs on the worker `{}`", home.worker)});
}

Next Dispatcher::find_fault(const RemoteWorkload& home) const {
  const JobKind& kind = *observed_->kind;
  const Value& copy = or_null(home.copy);
  const auto say = [&](std::string_view deed, std::string_view detail = "") {
    return fmt::format("The worker `{}` {}{}{}", home.worker, deed, detail.empty() ? "" : ": ", detail);
  };
  // An end that is still to be reported back must not be taken for a loss.
  const auto has_unreported_end = [&](const Value& job) {
    const kube::Object there = copy_in(home, job);
    return !is_gone(there) && has_ended(kind, *there) && !has_ended(kind, job);
  };
  if (std::ranges::any_of(local_jobs(), has_unreported_end)) return {};
  const bool has_job = !std::ranges::all_of(home.jobs, is_gone);

  if (is_true(copy, "Finished")) {
    const Value& end = find_condition(copy, "Finished");
    const std::optional<FinishReason> reason = parse_spelling<FinishReason>(end["reason"].text());
    if (reason != FinishReason::Succeeded && reason != FinishReason::Failed)
      return retry(say("has dropped it", end["message"].text()), /*is_likely_to_recur=*/true);
    return has_job ? Next() : finish_workload(*observed_, *reason, std::string(end["message"].text()));
  }
  if (is_gone(home.copy)) return retry(say("no longer has it"));
  if (!is_admitted(home.copy))
    return retry(say("has evicted it", find_condition(copy, "Evicted")["message"].text()));
  if (has_job) return {};
  if (!home.refusal.empty()) return retry(say("refuses its job", home.refusal), /*is_likely_to_recur=*/true);
  const bool had_job = observed_->is_admitted() || !home.jobs.empty();
  return had_job && !observed_->is_group ? retry(say("no longer has its job")) : Next();
}

/// Returns whether the worker has all of it.
bool Dispatcher::complete_job(const RemoteWorkload& home) {
  const JobKind& kind = *observed_->kind;
  std::vector<Value> missing = local_jobs();
  for (const kube::Object& copy : home.jobs) {
    const auto is_original = [&](const Value& job) { return kube::name_of(job) == kube::name_of(*copy); };
    if (std::erase_if(missing, is_original) == 0 && !is_gone(copy))
      send(home, deletion(kind.resource(), *copy));
  }
  std::erase_if(missing, [&](const Value& job) { return has_ended(kind, job); });
  const auto is_in_the_way = [&](const RemoteWorkload& other) {
    return &other != &home &&
           (other.contact == Contact::FirstAttempt || other.is_changing || !is_gone(other.copy) ||
            std::ranges::any_of(other.jobs, [&](const kube::Object& job) { return may_have_pods(*job); }));
  };
  if (missing.empty() || std::ranges::any_of(dispatch_->remotes, is_in_the_way)) return missing.empty();
  for (const Value& job : missing) {
    send(home, {Verb::Create, &kind.resource(), copy_of_job(kind, job, observed_->name, rules_->origin),
                fmt::format("create the {} {}", kind.resource().kind, kube::name_of(job))});
  }
  return false;
}

void Dispatcher::keep_copy(const RemoteWorkload& remote) {
  if (!remote.copy) {
    send(remote,
         {Verb::Create, &api::workloads, copy_of_workload(workload(), rules_->origin), "create its copy"});
  } else if (const Value& priority = workload()["spec"]["priority"];
             (*remote.copy)["spec"]["priority"] != priority) {
    Value changed = *remote.copy;
    changed.at("spec").at("priority") = priority;
    changed.at("spec").at("priorityClassRef") = workload()["spec"]["priorityClassRef"];
    send(remote, {Verb::Update, &api::workloads, std::move(changed), "change the priority of its copy"});
  }
}

Next Dispatcher::retry(std::string why, bool is_likely_to_recur) const {
  if (dispatch_->check.empty()) {
    StatusEditor editor(workload(), observed_->now);
    editor.evict({EvictionReason::CheckAskedForRetry, why});
    return std::move(editor).write("evict it: " + why);
  }
  constexpr std::int64_t first_pause = 5;
  const Value& check = entry_named(workload()["status"]["admissionChecks"], dispatch_->check);
  CheckAnswer answer{CheckState::Retry, std::move(why)};
  if (is_likely_to_recur)
    answer.retry_after = doubled(first_pause, bounded_count(check["retryCount"]), round_seconds);
  return answer_check(*observed_, dispatch_->check, answer);
}

void Dispatcher::send(const RemoteWorkload& remote, Write write) {
  step_->remote_writes[remote.worker].push_back(std::move(write));
}

}  // namespace kueuec::controller
