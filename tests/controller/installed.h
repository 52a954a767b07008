#pragma once

#include "tests/controller/lab.h"

namespace kueuec::testing {

/// A control plane of its own, with a whole installation whose webhooks stay registered.
struct Installed {
  explicit Installed(std::string_view configuration = "", std::vector<std::string> arguments = {});

  struct Cluster : ControlPlane {
    Cluster();
  };

  Cluster cluster;
  Installation installation;
};

/// One with the default settings and a ServiceMonitor, which tests share.
const Installed& default_installation();

/// A running controller there, with the flavor `@`.
struct InstalledLab : Lab {
  explicit InstalledLab(const Installed& where = default_installation(), Launch launch = {});
};

}  // namespace kueuec::testing
