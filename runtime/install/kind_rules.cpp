#include "runtime/install/kind_rules.h"

#include <algorithm>
#include <ranges>

namespace kueuec::controller {
namespace {

/// The files have the rules for batch Jobs already.
std::vector<SharedKind> further_kinds(const Settings& settings) {
  std::vector<SharedKind> kinds = settings.kinds;
  std::erase_if(kinds,
                [](const SharedKind& kind) { return kind->description().name == batch_job_framework; });
  std::ranges::sort(kinds, {}, [](const SharedKind& kind) { return kind->resource().str(); });
  return kinds;
}

Value permission(const ResourceName& resource, std::string_view subresource, Value::Array verbs) {
  return Value::object({{"apiGroups", Value::Array{resource.group}},
                        {"resources", Value::Array{resource.plural + std::string(subresource)}},
                        {"verbs", std::move(verbs)}});
}

Value webhook_rule(const JobKind& kind, Value::Array operations) {
  const kube::Resource& resource = kind.resource();
  return Value::object({{"apiGroups", Value::Array{resource.group}},
                        {"apiVersions", Value::Array{resource.version}},
                        {"operations", std::move(operations)},
                        {"resources", Value::Array{resource.plural}}});
}

/// Its pods are what is held back and stopped.
bool only_makes_pods(const JobKind& kind) { return kind.is_gated() && !kind.is_pod(); }

}  // namespace

Value::Array permissions_for_kinds(const Settings& settings) {
  Value::Array rules;
  for (const SharedKind& kind : further_kinds(settings)) {
    const ResourceName& resource = kind->description().resource;
    if (!only_makes_pods(*kind)) {
      rules.push_back(permission(resource, "", {"get", "list", "watch", "update", "delete"}));
      rules.push_back(permission(resource, "/finalizers", {"update"}));
      if (!kind->description().managed_by.empty())
        rules.push_back(permission(resource, "/status", {"update"}));
    } else if (kind->has_workloads()) {
      rules.push_back(permission(resource, "", {"get", "list", "watch"}));
    }
    Value::Array verbs{"list", "watch"};
    // Its old cluster is suspended during an upgrade.
    if (resource.kind == "RayService") verbs.emplace_back("update");
    for (const ResourceName& companion : kind->description().companions)
      rules.push_back(permission(companion, "", verbs));
  }
  return rules;
}

Value::Array mutation_rules_for_kinds(const Settings& settings) {
  const auto rule_for = [](const SharedKind& kind) {
    return webhook_rule(*kind,
                        only_makes_pods(*kind) ? Value::Array{"CREATE", "UPDATE"} : Value::Array{"CREATE"});
  };
  return {std::from_range, further_kinds(settings) | std::views::transform(rule_for)};
}

Value::Array update_rules_for_kinds(const Settings& settings) {
  const auto rule_for = [](const SharedKind& kind) { return webhook_rule(*kind, {"UPDATE"}); };
  return {std::from_range, further_kinds(settings) | std::views::transform(rule_for)};
}

}  // namespace kueuec::controller
