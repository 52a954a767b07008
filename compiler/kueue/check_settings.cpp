#include "compiler/kueue/check_settings.h"

#include <set>

#include "compiler/policy/names.h"

namespace kueuec {

Value read_provisioning_config(const Field& spec, ApiVersion) {
  spec.allow_only({"provisioningClassName", "parameters", "managedResources", "retryStrategy",
                   "podSetUpdates", "podSetMergePolicy"});
  if (const auto name = spec.required("provisioningClassName").reference()) {
    check_name(NameRule::DnsSubdomain, name->value, "provisioning class", name->span, spec.diagnostics());
  }
  spec["parameters"].labels();
  spec["managedResources"].strings();
  spec["podSetMergePolicy"].one_of(
      spelled_as("IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"));
  spec["retryStrategy"].allow_only({"backoffLimitCount", "backoffBaseSeconds", "backoffMaxSeconds"});
  for (const Member& setting : spec.value()["retryStrategy"].members())
    spec["retryStrategy"][setting.key].int32();
  spec["podSetUpdates"].allow_only({"nodeSelector"});
  for (const Field& update : spec["podSetUpdates"]["nodeSelector"].items()) {
    update.allow_only({"key", "valueFromProvisioningClassDetail"});
    update.required("key").string();
    update.required("valueFromProvisioningClassDetail").string();
  }
  return spec.value();
}

Value read_multikueue_config(const Field& spec, ApiVersion version) {
  allow_only(spec, version, {"clusters"},
             {{"quotaManagement", ApiVersion::V1beta2, "`quotaManagement` needs v1beta2"}});
  spec["quotaManagement"].one_of(spelled_as("Manual", "Automated"));
  const Field clusters = spec.required("clusters");
  const std::vector<std::string> names = clusters.strings();
  if (clusters &&
      (names.empty() || names.size() > 20 || std::set(names.begin(), names.end()).size() < names.size())) {
    clusters.refuse("must list from 1 to 20 different clusters");
  }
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
  kubeconfig.required("location").string();
  kubeconfig["locationType"].one_of(spelled_as("Secret", "Path"));
  profile.allow_only({"name"});
  profile.required("name").string();

  const Field& chosen = profile ? profile : kubeconfig;
  return Value::object({{"clusterSource", Value::object({{std::string(chosen.name()), chosen.value()}})}});
}

}  // namespace kueuec
