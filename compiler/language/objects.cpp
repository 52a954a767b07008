#include "compiler/language/objects.h"

#include "compiler/language/fields.h"

namespace kueuec::language {

void read_resource(const ast::Declaration& declaration, const Evaluator& evaluator) {
  std::optional<Reference> key = evaluator.string(*declaration.value);
  if (key) key = evaluator.symbols().resolve_resource({*key, true});
  // An alias with a bad key stands for itself, so that its uses are not reported as well.
  evaluator.symbols().define_resource(declaration.name, key.value_or(declaration.name));
}

void read_priority(const ast::Declaration& declaration, PriorityClass& priority, const Evaluator& evaluator) {
  priority.value = evaluator.integer(*declaration.value).value_or(0);
  const Fields fields(declaration.body, spelled_as("description"), "a priority", evaluator.diagnostics());
  if (const auto* description = fields["description"])
    priority.description = evaluator.string(*description).value_or(Reference()).value;
}

void read_flavor(const ast::Declaration& declaration, Flavor& flavor, std::size_t index,
                 Evaluator& evaluator) {
  const Fields fields(declaration.body, spelled_as("labels", "taints", "tolerations", "topology"), "a flavor",
                      evaluator.diagnostics());
  for (const FlavorMember member : {FlavorMember::Labels, FlavorMember::Taints, FlavorMember::Tolerations}) {
    if (const auto* value = fields[spell(member)]) evaluator.defer(index, member, *value);
  }
  if (const auto* topology = fields["topology"])
    flavor.topology = evaluator.name(ExternalKind::Topology, *topology);
}

void read_nodes(const ast::Declaration& declaration, NodePool& pool, Evaluator& evaluator) {
  const Fields fields(declaration.body, spelled_as("count", "labels", "taints", "allocatable"),
                      "a `nodes` block", evaluator.diagnostics());
  if (const auto* count = fields["count"]) pool.count = evaluator.integer(*count).value_or(pool.count);
  if (const auto* labels = fields["labels"]) pool.meta.labels = evaluator.labels(*labels);
  if (const auto* taints = fields["taints"]) pool.taints = evaluator.taints(*taints);
  if (const auto* allocatable = fields["allocatable"]) pool.allocatable = evaluator.resources(*allocatable);
}

void read_workload(const ast::Declaration& declaration, Workload& workload, Evaluator& evaluator) {
  workload.queue = *declaration.parent;
  evaluator.symbols().resolve(ExternalKind::Queue, *workload.queue);

  const Fields fields(declaration.body,
                      spelled_as("pods", "min-pods", "requests", "priority", "node-selector", "tolerations"),
                      "a workload", evaluator.diagnostics());
  if (const auto* priority = fields["priority"]) {
    if (is_name(*priority)) {
      workload.priority_class = evaluator.name(ExternalKind::Priority, *priority);
    } else {
      workload.priority = evaluator.integer(*priority);
    }
  }

  PodSet& pod_set = workload.pod_sets.emplace_back();
  pod_set.span = declaration.name.span;
  Container& container = pod_set.pod.containers.emplace_back();
  NodeConstraints& nodes = pod_set.pod.nodes;
  if (const auto* pods = fields["pods"]) pod_set.count = evaluator.integer(*pods).value_or(pod_set.count);
  if (const auto* min_pods = fields["min-pods"]) pod_set.min_count = evaluator.integer(*min_pods);
  if (const auto* requests = fields["requests"]) container.requests = evaluator.resources(*requests);
  if (const auto* selector = fields["node-selector"]) nodes.selector = evaluator.labels(*selector);
  if (const auto* tolerations = fields["tolerations"])
    nodes.tolerations = evaluator.tolerations(*tolerations);
}

}  // namespace kueuec::language
