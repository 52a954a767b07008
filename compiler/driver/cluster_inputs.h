#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/base/kueue_version.h"

namespace kueuec {

/// Where to find what is known of one cluster: from a command line, or from a project file.
struct ClusterInputs {
  /// Empty unless there can be several.
  std::string name;
  std::vector<std::string> paths;
  // Read just as `paths` are.
  std::vector<std::string> nodes;
  std::vector<std::string> samples;
  std::vector<std::string> context;
  /// `NAME=VALUE`, for a `param`.
  std::vector<std::string> settings;
  /// For each Helm chart among the paths.
  std::vector<std::string> values_files;
  std::string history;
  std::string baseline;
  std::optional<KueueVersion> kueue_version;
  /// Whether Kustomize and Helm may fetch.
  bool allows_remote = false;

  /// Adds the lists of `more`, whose single values win.
  void add(const ClusterInputs& more) {
    for (const auto list : {&ClusterInputs::paths, &ClusterInputs::nodes, &ClusterInputs::samples,
                            &ClusterInputs::context, &ClusterInputs::values_files})
      (this->*list).append_range(more.*list);
    for (const std::string& setting : more.settings) {
      const std::string prefix = setting.substr(0, setting.find('=')) + '=';
      std::erase_if(settings, [&](const std::string& earlier) { return earlier.starts_with(prefix); });
    }
    settings.append_range(more.settings);
    for (const auto text : {&ClusterInputs::history, &ClusterInputs::baseline}) {
      if (!(more.*text).empty()) this->*text = more.*text;
    }
    if (more.kueue_version) kueue_version = more.kueue_version;
    allows_remote |= more.allows_remote;
  }
};

}  // namespace kueuec
