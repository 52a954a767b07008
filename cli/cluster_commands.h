#pragma once

// The commands that are about a cluster, apart from how their arguments are parsed.

#include <string>

#include "cli/commands.h"
#include "runtime/controller/manager/cluster_status.h"
#include "runtime/controller/manager/controller.h"
#include "runtime/install/install.h"
#include "runtime/install/uninstall.h"

namespace kueuec::cli {

struct RunArguments {
  ControllerOptions options;
  bool is_shadow = false;
  bool verifies_changes = false;
};
ExitStatus run_command(const RunArguments& arguments);

struct StatusArguments {
  controller::ClusterStatusOptions options;
  Format format = Format::Text;
};
ExitStatus status_command(const StatusArguments& arguments);

struct InstallArguments {
  controller::InstallOptions options;
  std::string configuration;
  std::string output = "-";
};
ExitStatus install_command(const InstallArguments& arguments);

ExitStatus uninstall_command(const controller::UninstallOptions& options);

}  // namespace kueuec::cli
