#include "tests/controller/installed.h"

namespace kueuec::testing {

Installed::Cluster::Cluster() {
  const Scratch scratch;
  install(crds_under_test());
  install(scratch.write("monitors.yaml", R"(
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: servicemonitors.monitoring.coreos.com}
    spec:
      group: monitoring.coreos.com
      scope: Namespaced
      names: {kind: ServiceMonitor, plural: servicemonitors}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}})"));
}

Installed::Installed(std::string_view configuration, std::vector<std::string> arguments)
    : installation(cluster, "kueue-system", Installation::Webhooks::With, std::move(arguments),
                   configuration) {}

const Installed& default_installation() {
  static const Installed shared("", {"--service-monitor"});
  return shared;
}

InstalledLab::InstalledLab(const Installed& where, Launch launch) : Lab(where.cluster, where.installation) {
  start(std::move(launch));
  create(api::flavors, "@", "spec: {}");
}

}  // namespace kueuec::testing
