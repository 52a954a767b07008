#pragma once

// Running Kustomize and Helm.

#include <optional>
#include <span>
#include <string>

#include "compiler/base/kueue_version.h"
#include "compiler/driver/kustomization.h"

namespace kueuec {

struct Rendering {
  std::string text;
  Provenance provenance;
};

/// Neither fetches anything unless it `allows_remote`. Each gives nothing after an error.
std::optional<Rendering> render_kustomization(const Kustomization& kustomization, bool allows_remote,
                                              const FileView& view, const Sources& sources,
                                              Diagnostics& diagnostics);
std::optional<Rendering> render_chart(const std::string& folder, std::span<const std::string> values_files,
                                      KueueVersion version, bool allows_remote, Diagnostics& diagnostics);

}  // namespace kueuec
