#pragma once

// What a kustomization is made of, as far as that can be told without running Kustomize.

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/driver/file_view.h"
#include "compiler/driver/origins.h"

namespace kueuec {

struct Kustomization {
  std::string folder;
  /// Its own file, and then every local one that it or any of its bases names.
  std::vector<FileId> files;
  /// The real paths of the folders that it includes, at any depth.
  std::set<std::string> bases;
  /// In the order in which they are applied.
  std::vector<Patch> patches;
  std::vector<Reference> remotes;
  /// Files that are missing or cannot be read.
  std::vector<Diagnostic> problems;
  /// It is only for others to include.
  bool is_component = false;
  bool has_charts = false;

  /// Whether none of `others` includes it, and none has to.
  bool stands_alone(std::span<const Kustomization> others) const;
};

/// Reads a file once, however many kustomizations name it.
class KustomizationReader {
 public:
  KustomizationReader(const FileView& view, Sources& sources) : view_(&view), sources_(&sources) {}

  Kustomization read(const std::string& folder);
  bool has_read(const std::string& path) const { return files_.contains(real_path(path)); }

 private:
  class Walk;

  const FileView* view_;
  Sources* sources_;
  /// By real path.
  std::map<std::string, FileId> files_;
};

}  // namespace kueuec
