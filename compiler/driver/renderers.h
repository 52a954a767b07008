#pragma once

// Running Kustomize and Helm.

#include <future>
#include <map>
#include <optional>
#include <semaphore>
#include <span>
#include <string>
#include <thread>

#include "compiler/base/kueue_version.h"
#include "compiler/base/temporary_folder.h"
#include "compiler/driver/kustomization.h"

namespace kueuec {

struct Rendering {
  std::string text;
  Provenance provenance;
};

/// Runs Kustomize in the background, and only once for the same files. A large overlay takes it seconds.
class EarlyRenderings {
 public:
  /// It works on a copy, so the folder may go. It does nothing for a folder that is no plain, local
  /// kustomization.
  void start(const std::string& folder);
  /// Nothing unless one of the same names and texts was started, and went well.
  std::optional<Rendering> find(const Kustomization& kustomization, const Sources& sources) const;

 private:
  struct Run {
    TemporaryFolder scratch;
    /// Of each of the kustomization's files.
    std::vector<std::string> origins;
    std::shared_future<std::optional<std::string>> text;
  };

  std::counting_semaphore<> cores_{std::max(std::thread::hardware_concurrency(), 1U)};
  std::map<std::vector<std::string>, Run> runs_;
};

/// Neither fetches anything unless it `allows_remote`. Each gives nothing after an error.
std::optional<Rendering> render_kustomization(const Kustomization& kustomization, bool allows_remote,
                                              const FileView& view, const Sources& sources,
                                              Diagnostics& diagnostics);
std::optional<Rendering> render_chart(const std::string& folder, std::span<const std::string> values_files,
                                      KueueVersion version, bool allows_remote, Diagnostics& diagnostics);

}  // namespace kueuec
