#include "compiler/jobs/pod_template.h"

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/label_fields.h"
#include "compiler/base/misspellings.h"

namespace kueuec {
namespace {

constexpr std::string_view required_affinity = "requiredDuringSchedulingIgnoredDuringExecution";

Container read_resources(const Field& resources) {
  resources.allow_only({"requests", "limits", "claims"});
  return {resources["requests"].resources(), resources["limits"].resources()};
}

std::vector<Container> read_containers(const Field& list) {
  std::vector<Container> containers;
  for (const Field& field : list.items()) {
    refuse_misspellings(field, {"resources", "restartPolicy"});
    for (const std::string_view key : {"requests", "limits"}) {
      if (field[key]) field[key].refuse("goes inside `resources`", Code::UnknownField);
    }
    containers.push_back(read_resources(field["resources"]));
    containers.back().sidecar = field["restartPolicy"].string() == "Always";
  }
  return containers;
}

DeviceClaim read_claim(const Field& claim) {
  refuse_misspellings(claim, {"resourceClaimName", "resourceClaimTemplateName"});
  if (const Field shared = claim["resourceClaimName"]) return {shared.string(), true};
  return {claim.required("resourceClaimTemplateName").string()};
}

std::string distinguishing_fields(const Value& spec) {
  std::string text;
  const auto add = [&](const Value& value) {
    if (!value.is_null()) text += to_json(value);
  };
  for (const std::string_view key : {"affinity", "priority", "topologySpreadConstraints"}) add(spec[key]);
  for (const Value& container : spec["containers"].items()) add(container["ports"]);
  for (const Value& container : spec["initContainers"].items()) add(container["ports"]);
  return text;
}

PodRelation relation_to_other_pods(const Value& spec) {
  const auto is_required = [&](std::string_view kind) {
    return !spec["affinity"][kind][required_affinity].items().empty();
  };
  if (is_required("podAffinity")) return PodRelation::Requires;
  const auto is_binding = [](const Value& constraint) {
    return constraint["whenUnsatisfiable"].text() != "ScheduleAnyway";
  };
  const auto takes_host_port = [&](const Value& container) {
    return std::ranges::any_of(container["ports"].items(), [&](const Value& port) {
      return spec["hostNetwork"].is_true() || port["hostPort"].integer() > 0;
    });
  };
  const bool excludes = is_required("podAntiAffinity") ||
                        std::ranges::any_of(spec["topologySpreadConstraints"].items(), is_binding) ||
                        std::ranges::any_of(spec["containers"].items(), takes_host_port) ||
                        std::ranges::any_of(spec["initContainers"].items(), takes_host_port);
  return excludes ? PodRelation::Excludes : PodRelation::None;
}

Value write_container_resources(const Container& container) {
  return Value::object(
      {{"requests", write_resources(container.requests)}, {"limits", write_resources(container.limits)}});
}

Value write_containers(const std::vector<Container>& containers, std::string_view name) {
  return write_list(containers, [&](const Container& container) {
    const auto index = &container - containers.data();
    return Value::object({{"name", index == 0 ? std::string(name) : fmt::format("{}-{}", name, index)},
                          {"restartPolicy", unless_empty(container.sidecar ? "Always" : "")},
                          {"resources", write_container_resources(container)}});
  });
}

Value write_claims(const std::vector<DeviceClaim>& claims) {
  return write_list(claims, [&](const DeviceClaim& claim) {
    return Value::object({{"name", fmt::format("claim-{}", &claim - claims.data())},
                          {claim.is_shared ? "resourceClaimName" : "resourceClaimTemplateName", claim.name}});
  });
}

Value write_affinity(const std::vector<NodeSelectorTerm>& terms) {
  Value affinity;
  if (terms.empty()) return affinity;
  affinity.at("nodeAffinity").at(required_affinity).at("nodeSelectorTerms") =
      write_list(terms, [](const NodeSelectorTerm& term) {
        return Value::object({{"matchExpressions", write_requirements(term.expressions)},
                              {"matchFields", write_requirements(term.fields)}});
      });
  return affinity;
}

}  // namespace

Value template_of(const Value& pod) {
  const Value& metadata = pod["metadata"];
  Value pod_template = Value::object({{"metadata", Value::object({{"labels", metadata["labels"]},
                                                                  {"annotations", metadata["annotations"]}})},
                                      {"spec", pod["spec"]}});
  pod_template.set_span(pod.span());
  return pod_template;
}

PodTemplate read_pod_spec(const Field& spec) {
  refuse_misspellings(spec,
                      {"containers", "initContainers", "overhead", "runtimeClassName", "priorityClassName",
                       "nodeSelector", "tolerations", "affinity", "resources", "resourceClaims"});
  refuse_misspellings(spec["affinity"], {"nodeAffinity", "podAffinity"});
  refuse_misspellings(spec["affinity"]["nodeAffinity"], {required_affinity});
  PodTemplate pod{.containers = read_containers(spec["containers"]),
                  .init_containers = read_containers(spec["initContainers"]),
                  .overhead = spec["overhead"].resources(),
                  .runtime_class = spec["runtimeClassName"].string(),
                  .priority_class = spec["priorityClassName"].reference(),
                  .nodes = {.selector = spec["nodeSelector"].labels(),
                            .tolerations = read_tolerations(spec["tolerations"])},
                  .distinguishing = distinguishing_fields(spec.value()),
                  .other_pods = relation_to_other_pods(spec.value())};
  if (const Field resources = spec["resources"]) pod.whole_pod = read_resources(resources);
  for (const Field& claim : spec["resourceClaims"].items()) pod.claims.push_back(read_claim(claim));
  for (const Field& term : spec["affinity"]["nodeAffinity"][required_affinity]["nodeSelectorTerms"].items()) {
    pod.nodes.affinity.push_back(
        {read_requirements(term["matchExpressions"]), read_requirements(term["matchFields"])});
  }
  return pod;
}

Value write_pod_spec(const PodTemplate& pod) {
  return Value::object({{"initContainers", write_containers(pod.init_containers, "init")},
                        {"containers", write_containers(pod.containers, "main")},
                        {"resources", pod.whole_pod ? write_container_resources(*pod.whole_pod) : Value()},
                        {"resourceClaims", write_claims(pod.claims)},
                        {"overhead", write_resources(pod.overhead)},
                        {"runtimeClassName", unless_empty(pod.runtime_class)},
                        {"nodeSelector", write_labels(pod.nodes.selector)},
                        {"affinity", write_affinity(pod.nodes.affinity)},
                        {"tolerations", write_tolerations(pod.nodes.tolerations)}});
}

void copy_adjustable_parts(const Value& from, Value& to) {
  for (const auto& [section, key] : adjustable_parts) {
    if (const Value& part = from[section][key]; !part.members().empty() || !part.items().empty()) {
      to.at(section).at(key) = part;
    } else if (!to[section].is_null()) {
      to.at(section).erase(key);
    }
  }
  if (to["metadata"].members().empty()) to.erase("metadata");
}

}  // namespace kueuec
