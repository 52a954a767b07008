#include "runtime/controller/jobs/job_kind.h"

#include <ranges>

#include <fmt/format.h>

#include "compiler/jobs/job.h"
#include "compiler/policy/metadata.h"
#include "compiler/policy/validate.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/names.h"
#include "runtime/controller/api/pod_templates.h"

namespace kueuec::controller {
namespace {

std::string message_of(const Criterion& end, const Path& message, const Value& job) {
  if (!message.empty()) return std::string(message.in(job).text());
  const Criterion::Test& first = end.tests.front();
  return first.condition.empty() ? "" : std::string(find_condition(job, first.condition)["message"].text());
}

}  // namespace

JobKind::JobKind(KindDescription description)
    : description_(std::move(description)), resource_(as_resource(description_.resource)) {}

std::vector<FoundPodSet> JobKind::find_pod_sets(const Field& job, const Value& companion) const {
  return kueuec::find_pod_sets(description_, job, companion);
}

std::vector<FoundPodSet> JobKind::find_quietly(const Value& job, const Value& companion) const {
  Diagnostics ignored;
  return find_pod_sets({job, resource_.kind, ignored}, companion);
}

std::vector<JobPodSet> JobKind::pod_sets(const Value& job, const Value& companion) const {
  const auto take = [](FoundPodSet& found) { return JobPodSet{std::move(found.pod_template), found.count}; };
  return {std::from_range, find_quietly(job, companion) | std::views::transform(take)};
}

std::string JobKind::objection_to(const Value& job, const Value& /*old*/) const {
  for (const KindDescription::Refusal& refusal : description_.refusals) {
    if (refusal.when.holds_for(job)) return "it cannot be queued: " + refusal.because;
  }
  return "";
}

JobState JobKind::state(const Value& job, const Value& /*companion*/) const {
  JobState state{.suspended = is_suspended(job),
                 .has_pods = description_.active.holds_for(job),
                 .is_ready = description_.ready.tests.empty() || description_.ready.holds_for(job),
                 .is_being_deleted = kube::is_being_deleted(job)};
  for (const Criterion* end : {&description_.failed, &description_.succeeded}) {
    if (end->holds_for(job))
      state.end = {end == &description_.succeeded, message_of(*end, description_.message, job)};
  }
  return state;
}

std::vector<std::int32_t> JobKind::reclaimable_pods(const Value& /*job*/, const Value& /*companion*/) const {
  return {};
}

void JobKind::set_pod_sets(Value& job, const Value& companion, std::span<const JobPodSet> pod_sets) const {
  for (const auto& [found, wanted] : std::views::zip(find_quietly(job, companion), pod_sets)) {
    if (found.pod_template.is_null() || agree_where_injected(found.pod_template, wanted.pod_template))
      continue;
    description_.adapter->adjust(job, found, wanted.pod_template);
  }
}

void JobKind::hold(Value& job) const {
  set_suspended(job, true);
  if (!is_elastic(description_, job)) return;
  std::vector<JobPodSet> gated = pod_sets(job, Value());
  for (JobPodSet& pod_set : gated) add_gate(pod_set.pod_template, api::slice_gate);
  set_pod_sets(job, Value(), gated);
}

std::string JobKind::objection_to_pod_sets(const Value& job) const {
  // Only the leader sees the companion.
  if (description_.adapter->takes_templates_from_companion()) return "";
  Diagnostics diagnostics;
  const Field root(job, resource_.kind, diagnostics);
  const Workload workload = read_job(description_, root, find_pod_sets(root, Value()));
  if (!diagnostics.has_errors()) validate(workload, diagnostics);
  return first_complaint(diagnostics);
}

std::string JobKind::why_not_dispatched(const Value& job) const {
  if (!can_be_dispatched()) return fmt::format("a {} cannot be left to a worker", resource_.kind);
  if (is_elastic(description_, job)) return "an elastic job cannot be left to a worker";
  if (description_.managed_by.in(job).text() == multikueue_controller) return "";
  return fmt::format("its job would run here as well, since its `managedBy` is not `{}`",
                     multikueue_controller);
}

void JobKind::adapt_for_worker(Value& copy) const {
  description_.managed_by.make_in(copy) = Value();
  Value& settings = description_.managed_by.parent().make_in(copy);
  settings = Value::object({std::from_range, settings.members()});
  // It must not go before its end has been seen.
  settings.erase("ttlSecondsAfterFinished");
}

Value JobKind::status_at_rest(const Value& job) const {
  return description_.active.holds_for(job) ? Value() : job["status"];
}

kube::Resource as_resource(const ResourceName& name) {
  return {name.group, name.version, name.plural, name.kind};
}

std::string_view prebuilt_workload_of(const Value& job) {
  const std::string_view annotation = kube::annotation_of(job, api::prebuilt_workload_key);
  return annotation.empty() ? kube::label_of(job, api::prebuilt_workload_key) : annotation;
}

}  // namespace kueuec::controller
