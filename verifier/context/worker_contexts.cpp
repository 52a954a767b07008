#include "verifier/context/worker_contexts.h"

#include <fmt/format.h>

namespace kueuec::verifier {
namespace {

/// A copy has its priority as a number, so a worker needs no classes.
Policy with_samples_of(const VerificationContext& manager, Policy worker) {
  worker.samples.clear();
  worker.claims.clear();
  for (Queue& queue : worker.queues) queue.traffic = {};
  for (const Sample& sample : manager.samples()) worker.samples.emplace_back(sample.workload).queue.reset();
  return worker;
}

}  // namespace

WorkerContexts::Cluster::Cluster(const Worker& worker, const VerificationContext& manager)
    : name_(worker.name),
      policy_(with_samples_of(manager, worker.policy)),
      context_(policy_, {.complete = manager.options().complete, .solver_cache = &manager.solver_cache()}) {}

std::expected<QueueId, Label> WorkerContexts::Cluster::destination_of(const LocalQueue& route) const {
  const auto fault = [](Span span, std::string what) {
    return std::unexpected(Label{span, std::move(what)});
  };
  const std::string& space = route.meta.namespace_name;
  // A repository that lists no namespace at all leaves them to another tool.
  const bool lists_namespaces = context_.options().complete || !policy_.namespaces.empty();
  if (lists_namespaces && space != "default" && find_named(policy_.namespaces, space) == nullptr)
    return fault({}, fmt::format("has no namespace `{}`", space));
  const LocalQueue* copy = find_named(policy_.local_queues, route.meta.name, space);
  if (!copy) return fault({}, fmt::format("has no LocalQueue `{}`", route.meta.key()));
  if (copy->stop.value != StopPolicy::None) return fault(copy->stop.span, "has stopped that LocalQueue");

  const std::string& name = copy->queue.value;
  const QueueId id = context_.table().find_queue(name);
  if (!is_set(id)) return fault(copy->queue.span, fmt::format("has no queue `{}`", name));
  const Table::Queue& queue = context_.table().queues[id];
  if (!queue.faults.empty()) {
    return fault(queue.faults.front().culprit.span,
                 fmt::format("cannot use its queue `{}`: {}", name, describe(queue.faults.front())));
  }
  if (!queue.is_active()) return fault(queue.stop.span, fmt::format("has stopped its queue `{}`", name));
  if (!queue.selects(context_.labels_of(space))) {
    return fault(context_.table().quota_node_of(id).span,
                 fmt::format("does not let namespace `{}` use its queue `{}`", space, name));
  }
  return id;
}

bool WorkerContexts::Cluster::lets_pass(QueueId queue, std::string_view resource) const {
  const Table& table = context_.table();
  const auto excludes = [&](const std::string& prefix) { return resource.starts_with(prefix); };
  if (std::ranges::any_of(policy_.configuration().excluded_prefixes, excludes)) return true;
  return table.queues[queue].group_of(table.find_resource(resource)) == nullptr &&
         (table.ignore_undeclared || resource == pods_resource);
}

WorkerContexts::WorkerContexts(const VerificationContext& manager) : manager_(manager) {
  for (const Worker& worker : manager.options().workers) clusters_.emplace_back(worker, manager);
}

std::optional<WorkerContexts::Targets> WorkerContexts::targets_of(QueueId queue) const {
  const Policy& policy = manager_.given();
  for (const Table::Check& use : manager_.table().queues[queue].checks) {
    const AdmissionCheck* check = find_named(policy.checks, use.name);
    if (check == nullptr || check->controller != multikueue_controller) continue;
    const std::string_view config_name = check->parameters["name"].text();
    const CheckSettings* config = policy.find_settings("MultiKueueConfig", config_name);
    if (!config)
      return Targets{.doubt = fmt::format("MultiKueueConfig `{}` is not in the input", config_name)};
    Targets targets;
    for (const Value& name : config->spec["clusters"].items()) {
      if (const auto cluster = std::ranges::find(clusters_, name.text(), &Cluster::name);
          cluster != clusters_.end()) {
        targets.given.push_back(&*cluster);
      } else {
        targets.doubt =
            fmt::format("worker `{0}` is not in the input; give it with `--worker {0}=PATH`", name.text());
      }
    }
    return targets;
  }
  return std::nullopt;
}

}  // namespace kueuec::verifier
