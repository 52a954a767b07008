#include "compiler/kueue/cluster_objects.h"

#include "compiler/base/label_fields.h"

namespace kueuec {
namespace {

NodePool read_node(const Field& object) {
  const Value& ready = find_condition(object.value(), "Ready");
  const Field status = object["status"];
  return {.meta = read_metadata(object, Scope::Cluster),
          .taints = read_taints(object["spec"]["taints"]),
          .allocatable = (status["allocatable"] ? status["allocatable"] : status["capacity"]).resources(),
          .schedulable = !object["spec"]["unschedulable"].boolean().value_or(false) &&
                         (ready.is_null() || ready["status"].text() == "True"),
          .is_object = true,
          .reports_ready = !ready.is_null()};
}

LimitRange read_limit_range(const Field& object) {
  LimitRange range{read_metadata(object, Scope::Namespace)};
  for (const Field& field : object["spec"]["limits"].items()) {
    const std::string type = field["type"].string("Container");
    if (type != "Container" && type != "Pod") continue;
    range.items.push_back({type == "Pod", field["default"].resources(), field["defaultRequest"].resources(),
                           field["min"].resources(), field["max"].resources()});
  }
  return range;
}

Value write_node(const NodePool& pool) {
  Value spec = Value::object(
      {{"taints", write_taints(pool.taints)}, {"unschedulable", pool.schedulable ? Value() : true}});
  Value status = Value::object({{"allocatable", write_resources(pool.allocatable)}});
  if (pool.reports_ready)
    status.at("conditions") = Value::Array{Value::object({{"type", "Ready"}, {"status", "True"}})};
  return write_object("v1", "Node", pool.meta, {{"spec", std::move(spec)}, {"status", std::move(status)}});
}

Value write_limit_range(const LimitRange& range) {
  Value limits = write_list(range.items, [](const LimitRange::Item& item) {
    return Value::object({{"type", item.is_for_pod ? "Pod" : "Container"},
                          {"default", write_resources(item.default_limits)},
                          {"defaultRequest", write_resources(item.default_requests)},
                          {"min", write_resources(item.min)},
                          {"max", write_resources(item.max)}});
  });
  return write_object("v1", "LimitRange", range.meta,
                      {{"spec", Value::object({{"limits", std::move(limits)}})}});
}

}  // namespace

bool read_cluster_object(const Value& document, Policy& policy, Diagnostics& diagnostics) {
  const std::string_view version = document["apiVersion"].text();
  const std::string_view kind = document["kind"].text();
  const Field object(document, kind, diagnostics);
  if (version == "v1" && kind == "Namespace") {
    policy.namespaces.push_back({read_metadata(object, Scope::Cluster)});
  } else if (version == "v1" && kind == "Node") {
    policy.nodes.push_back(read_node(object));
  } else if (version == "v1" && kind == "LimitRange") {
    policy.limit_ranges.push_back(read_limit_range(object));
  } else if (version.starts_with("scheduling.k8s.io/") && kind == "PriorityClass") {
    policy.pod_priorities.push_back({.meta = read_metadata(object, Scope::Cluster),
                                     .value = object["value"].int32().value_or(0),
                                     .global_default = object["globalDefault"].boolean().value_or(false)});
  } else if (version.starts_with("node.k8s.io/") && kind == "RuntimeClass") {
    policy.runtime_classes.push_back(
        {read_metadata(object, Scope::Cluster), object["overhead"]["podFixed"].resources()});
  } else {
    return false;
  }
  return true;
}

std::vector<Value> write_cluster_objects(const Policy& policy) {
  std::vector<Value> objects;
  objects.reserve(policy.namespaces.size());
  for (const Namespace& space : policy.namespaces)
    objects.push_back(write_object("v1", "Namespace", space.meta));
  for (const NodePool& pool : policy.nodes) {
    for (std::int32_t index = 0; index < pool.count; ++index) objects.push_back(write_node(pool.node(index)));
  }
  for (const LimitRange& range : policy.limit_ranges) objects.push_back(write_limit_range(range));
  for (const PriorityClass& priority : policy.pod_priorities) {
    objects.push_back(write_object("scheduling.k8s.io/v1", "PriorityClass", priority.meta,
                                   {{"value", priority.value}, {"globalDefault", priority.global_default}}));
  }
  for (const RuntimeClass& runtime : policy.runtime_classes) {
    objects.push_back(
        write_object("node.k8s.io/v1", "RuntimeClass", runtime.meta,
                     {{"overhead", Value::object({{"podFixed", write_resources(runtime.overhead)}})}}));
  }
  return objects;
}

}  // namespace kueuec
