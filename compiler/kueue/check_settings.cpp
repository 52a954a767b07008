#include "compiler/kueue/check_settings.h"

#include <algorithm>

#include <fmt/format.h>

#include "compiler/policy/names.h"

namespace kueuec {
namespace {

void check_different(const Field& list, std::vector<std::string> names, std::size_t most) {
  std::ranges::sort(names);
  if (const auto repeated = std::ranges::adjacent_find(names); repeated != names.end())
    list.refuse(fmt::format("lists `{}` twice", *repeated), Code::Duplicate);
  if (names.size() > most) list.refuse(fmt::format("can list at most {}", most), Code::LimitExceeded);
}

void check_text(const Field& field, std::size_t longest) {
  const std::size_t length = field.string("-").size();
  if (length == 0 || length > longest)
    field.refuse(fmt::format("must have from 1 to {} characters", longest));
}

}  // namespace

Value read_provisioning_config(const Field& spec, ApiVersion) {
  spec.allow_only({"provisioningClassName", "parameters", "managedResources", "retryStrategy",
                   "podSetUpdates", "podSetMergePolicy"});
  if (const auto name = spec.required("provisioningClassName").reference()) {
    check_name(NameRule::DnsSubdomain, name->value, "provisioning class", name->span, spec.diagnostics());
  }
  if (spec["parameters"].labels().size() > 100)
    spec["parameters"].refuse("can list at most 100", Code::LimitExceeded);
  check_different(spec["managedResources"], spec["managedResources"].strings(), 100);
  spec["podSetMergePolicy"].one_of(
      spelled_as("IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"));
  spec["retryStrategy"].allow_only({"backoffLimitCount", "backoffBaseSeconds", "backoffMaxSeconds"});
  for (const Member& setting : spec.value()["retryStrategy"].members())
    spec["retryStrategy"][setting.key].int32();
  spec["podSetUpdates"].allow_only({"nodeSelector"});
  const Field updates = spec["podSetUpdates"]["nodeSelector"];
  std::vector<std::string> keys;
  for (const Field& update : updates.items()) {
    update.allow_only({"key", "valueFromProvisioningClassDetail"});
    if (const Field key = update.required("key"))
      check_name(NameRule::Qualified, keys.emplace_back(key.string("a")), "label", key.span(),
                 spec.diagnostics());
    check_text(update.required("valueFromProvisioningClassDetail"), 32768);
  }
  check_different(updates, keys, 8);
  return spec.value();
}

Value read_multikueue_config(const Field& spec, ApiVersion version) {
  allow_only(spec, version, {"clusters"},
             {{"quotaManagement", ApiVersion::V1beta2, "`quotaManagement` needs v1beta2"}});
  spec["quotaManagement"].one_of(spelled_as("Manual", "Automated"));
  const Field clusters = spec.required("clusters");
  const std::vector<std::string> names = clusters.strings();
  if (clusters && names.empty()) clusters.refuse("must list at least one cluster");
  check_different(clusters, names, 20);
  return spec.value();
}

Value read_multikueue_cluster(const Field& spec, ApiVersion version) {
  allow_only(spec, version, {},
             {{"clusterSource", ApiVersion::V1beta2, "`clusterSource` needs v1beta2"},
              {"kubeConfig", ApiVersion::V1beta1, "`kubeConfig` is `clusterSource.kubeConfig` in v1beta2"},
              {"clusterProfileRef", ApiVersion::V1beta1,
               "`clusterProfileRef` is `clusterSource.clusterProfileRef` in v1beta2"}});
  if (!spec) return {};
  const bool is_nested = version == ApiVersion::V1beta2;
  const Field source = is_nested ? spec.required("clusterSource") : spec;
  const Field kubeconfig = is_nested ? source["kubeConfig"] : source.required("kubeConfig");
  const Field profile = source["clusterProfileRef"];
  if (is_nested) source.allow_only({"kubeConfig", "clusterProfileRef"});
  if (is_nested && source && static_cast<bool>(kubeconfig) == static_cast<bool>(profile)) {
    source.refuse("needs exactly one of `kubeConfig` and `clusterProfileRef`");
  }
  kubeconfig.allow_only({"location", "locationType"});
  check_text(kubeconfig.required("location"), 256);
  kubeconfig["locationType"].one_of(spelled_as("Secret", "Path"));
  profile.allow_only({"name"});
  check_text(profile.required("name"), 256);

  const Field& chosen = profile ? profile : kubeconfig;
  return Value::object({{"clusterSource", Value::object({{std::string(chosen.name()), chosen.value()}})}});
}

}  // namespace kueuec
