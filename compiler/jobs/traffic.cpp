#include "compiler/jobs/traffic.h"

#include <fmt/format.h>

#include "compiler/jobs/requests.h"

namespace kueuec {
namespace {

const Queue* queue_of(const Workload& sample, const Policy& policy) {
  if (sample.queue) return find_named(policy.queues, sample.queue->value);
  if (!sample.local_queue) return nullptr;
  const LocalQueue* route =
      find_named(policy.local_queues, sample.local_queue->value, sample.meta.namespace_name);
  return route ? find_named(policy.queues, route->queue.value) : nullptr;
}

Amount total_request(const WorkloadSpec& spec, std::string_view resource) {
  Amount total;
  for (const PodSetSpec& pods : spec.pod_sets) {
    if (resource == pods_resource) {
      total += Amount(pods.count);
    } else if (const auto request = pods.requests.find(resource); request != pods.requests.end()) {
      total += request->second.times(pods.count);
    }
  }
  return total;
}

void check_sample(const Workload& sample, const Queue& queue, const Policy& policy,
                  Diagnostics& diagnostics) {
  const Traffic& traffic = queue.traffic;
  const auto report = [&](std::string what, Span limit, std::string bound) {
    diagnostics
        .error(Code::Conflict, sample.meta.span,
               fmt::format("workload `{}` is outside what `only` says of queue `{}`", sample.meta.key(),
                           queue.meta.name),
               std::move(what))
        .label(limit, std::move(bound))
        .with_help("proofs rely on `only`, so it has to hold for every workload of the queue");
  };
  if (const auto priority = resolve_priority(sample, policy)) {
    const std::string what = fmt::format("its priority is {}", priority->value);
    if (traffic.min_priority && priority->value < *traffic.min_priority)
      report(what, traffic.min_priority_span, fmt::format("at least {}", *traffic.min_priority));
    if (traffic.max_priority && priority->value > *traffic.max_priority)
      report(what, traffic.max_priority_span, fmt::format("at most {}", *traffic.max_priority));
  }
  const WorkloadSpec spec = to_spec(sample, policy);
  for (const auto& [resource, most] : traffic.largest) {
    if (const Amount total = total_request(spec, resource); total > most.as_quota(resource)) {
      report(fmt::format("it asks for {} {} in all", show_amount(total, resource), resource),
             traffic.largest_span, "at most " + most.str());
    }
  }
}

}  // namespace

void check_samples_against_traffic(const Policy& policy, Diagnostics& diagnostics) {
  for (const Workload& sample : policy.samples) {
    const Queue* queue = queue_of(sample, policy);
    if (queue && queue->traffic.says_anything() && sample.unmodelled.empty())
      check_sample(sample, *queue, policy, diagnostics);
  }
}

}  // namespace kueuec
