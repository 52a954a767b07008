#pragma once

// From what Helm or Kustomize printed, back to the files that a person edits.

#include <map>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"

namespace kueuec {

/// One of a kustomization's.
struct Patch {
  /// Null if the body names its own.
  Value target;
  /// A part of an object, or a list of JSON Patch operations.
  Value body;
};

/// Where the sources of a rendered text are.
struct Provenance {
  /// By the origins that we have asked Kustomize for.
  std::map<std::string, FileId> files;
  /// Where to look for any other.
  std::vector<std::string> folders;
  /// In the order in which they were applied.
  std::vector<Patch> patches;
};

/// Moves the spans of each document into the file that Helm's `# Source:` comment or Kustomize's origin
/// annotation names, or into the patch that has set a value. Where the line there says something else, the
/// span also leads to the rendered line.
void point_at_origins(std::vector<Value>& documents, const Provenance& provenance, Sources& sources,
                      Diagnostics& diagnostics);

}  // namespace kueuec
