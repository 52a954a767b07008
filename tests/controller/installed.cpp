#include "tests/controller/installed.h"

namespace kueuec::testing {

Installed::Cluster::Cluster() {
  install(crds_under_test());
  define_without_schema(*this, {"monitoring.coreos.com", "v1", "servicemonitors", "ServiceMonitor"});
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
