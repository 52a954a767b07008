#include "compiler/kueue/cluster_objects.h"

#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/misspellings.h"
#include "compiler/kueue/device_objects.h"

namespace kueuec {
namespace {

void read_namespace(const Field& object, Policy& policy) {
  object.allow_only({"apiVersion", "kind", "metadata", "spec", "status"});
  policy.namespaces.push_back({read_metadata(object, Scope::Cluster)});
}

void read_node(const Field& object, Policy& policy) {
  const Value& ready = find_condition(object.value(), "Ready");
  const Field status = object["status"];
  object.allow_only({"apiVersion", "kind", "metadata", "spec", "status"});
  refuse_misspellings(object["spec"], {"taints", "unschedulable"});
  refuse_misspellings(status, {"allocatable", "capacity", "conditions"});
  policy.nodes.push_back(
      {.meta = read_metadata(object, Scope::Cluster),
       .taints = read_taints(object["spec"]["taints"]),
       .allocatable = (status["allocatable"] ? status["allocatable"] : status["capacity"]).resources(),
       .schedulable = !object["spec"]["unschedulable"].boolean().value_or(false) &&
                      (ready.is_null() || ready["status"].text() == "True"),
       .is_object = true,
       .reports_ready = !ready.is_null()});
}

void read_limit_range(const Field& object, Policy& policy) {
  object.allow_only({"apiVersion", "kind", "metadata", "spec"});
  refuse_misspellings(object["spec"], {"limits"});
  LimitRange& range = policy.limit_ranges.emplace_back(read_metadata(object, Scope::Namespace));
  for (const Field& field : object["spec"]["limits"].items()) {
    refuse_misspellings(field, {"type", "default", "defaultRequest", "min", "max"});
    const std::string type = field["type"].string("Container");
    // A type with a prefix is an extension, which means nothing to Kueue.
    if (!type.contains('/')) field["type"].one_of(spelled_as("Container", "Pod", "PersistentVolumeClaim"));
    if (type != "Container" && type != "Pod") continue;
    range.items.push_back({type == "Pod", field["default"].resources(), field["defaultRequest"].resources(),
                           field["min"].resources(), field["max"].resources()});
  }
}

/// Most are about namespaces that have nothing to do with Kueue, so a fault in one stops nothing.
void read_resource_quota(const Field& given, Policy& policy) {
  Diagnostics problems;
  const Field object(given.value(), given.name(), problems);
  const Field spec = object["spec"];
  refuse_misspellings(spec, {"hard", "scopes", "scopeSelector"});
  NamespaceQuota quota{
      read_metadata(object, Scope::Namespace), spec["hard"].resources(),
      !spec["scopes"].items().empty() || !spec["scopeSelector"]["matchExpressions"].items().empty()};
  if (problems.has_errors()) {
    given.diagnostics().warning(Code::Unsupported, given["kind"].span(),
                                "this ResourceQuota is not counted: " + problems.all().front().message);
  } else {
    policy.resource_quotas.push_back(std::move(quota));
  }
}

void read_priority_class(const Field& object, Policy& policy) {
  refuse_misspellings(object, {"value", "globalDefault"});
  if (const Field misplaced = object["spec"]["value"])
    misplaced.refuse("goes at the top level of a PriorityClass", Code::UnknownField);
  policy.pod_priorities.push_back({.meta = read_metadata(object, Scope::Cluster),
                                   .value = object["value"].int32().value_or(0),
                                   .global_default = object["globalDefault"].boolean().value_or(false)});
}

void read_runtime_class(const Field& object, Policy& policy) {
  refuse_misspellings(object, {"overhead"});
  refuse_misspellings(object["overhead"], {"podFixed"});
  policy.runtime_classes.push_back(
      {read_metadata(object, Scope::Cluster), object["overhead"]["podFixed"].resources()});
}

struct ClusterKind {
  std::string_view name;
  std::string_view version;
  void (*read)(const Field&, Policy&);

  /// Other API groups have kinds of the same names.
  bool is_meant_by(std::string_view typed_name, std::string_view typed_version) const {
    if (typed_version == version) return resembles(typed_name, name);
    return typed_name == name &&
           (!typed_version.contains('.') || resembles(group_of(typed_version), group_of(version)));
  }

  static std::string_view group_of(std::string_view text) { return text.substr(0, text.find('/')); }
};

constexpr auto cluster_kinds = std::to_array<ClusterKind>({
    {"Namespace", "v1", read_namespace},
    {"Node", "v1", read_node},
    {"LimitRange", "v1", read_limit_range},
    {"ResourceQuota", "v1", read_resource_quota},
    {"PriorityClass", "scheduling.k8s.io/v1", read_priority_class},
    {"RuntimeClass", "node.k8s.io/v1", read_runtime_class},
});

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
  if (read_device_object(document, policy, diagnostics)) return true;
  const std::string_view version = document["apiVersion"].text();
  const std::string_view name = document["kind"].text();
  const auto* kind = std::ranges::find_if(
      cluster_kinds, [&](const ClusterKind& it) { return it.is_meant_by(name, version); });
  // With `$patch` it is an instruction to Kustomize, and not an object.
  if (kind == cluster_kinds.end() || document.find("$patch") != nullptr) return false;
  const Field object(document, kind->name, diagnostics);
  object["kind"].one_of(std::span(&kind->name, 1));
  if (const Field field = object.required("apiVersion"); field && version != kind->version) {
    diagnostics
        .error(Code::UnknownVersion, field.span(),
               fmt::format("Kubernetes has no `{}` in `{}`", name, version))
        .with_help(fmt::format("use `{}`", kind->version));
  }
  kind->read(object, policy);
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
  objects.append_range(write_device_objects(policy));
  return objects;
}

}  // namespace kueuec
