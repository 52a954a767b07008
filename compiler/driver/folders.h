#pragma once

// Which files of a folder are input.

#include <string>
#include <vector>

#include "compiler/base/diagnostic.h"

namespace kueuec {

enum class InputKind : std::uint8_t {
  File,
  /// A file in or below the folder of a kustomization or a chart, which decides whether it counts.
  Ingredient,
  // Folders.
  Kustomization,
  Chart,
};

struct FoundInput {
  std::string path;
  /// 1 for what is directly in the folder, and 0 for the folder itself.
  int depth = 1;
  InputKind kind = InputKind::File;
};

/// What may hold policy in and below `folder`, sorted by path. Links are followed, and names that start with
/// a dot are left out. Reports what cannot be listed, and a folder with nothing of the kind.
std::vector<FoundInput> find_inputs(const std::string& folder, Diagnostics& diagnostics);

inline constexpr auto kustomization_names =
    spelled_as("kustomization.yaml", "kustomization.yml", "Kustomization");
bool is_kustomization(const std::string& path);

/// Or is that folder, going by their names alone.
bool is_below(const std::string& path, const std::string& folder);

/// Whether a file of this name is in the policy language.
bool is_language_file(std::string_view name);

/// Whether the file's name says that it is a template, as `queues.yaml.j2` does.
bool is_named_as_template(const std::string& path);

}  // namespace kueuec
