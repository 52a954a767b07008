#pragma once

#include <expected>
#include <functional>
#include <span>

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/policy/policy.h"

namespace kueuec {

struct LanguageFile {
  FileId file;
  /// What it defines is given only for reference.
  bool is_context = false;
};

/// Of a table, or a file that is imported.
inline constexpr std::size_t max_reached_bytes = std::size_t{16} << 20U;

/// All that the files can learn from outside themselves.
struct HostEnvironment {
  /// The text of each is `NAME=VALUE`, for a `param`.
  std::vector<FileId> settings;
  /// The file that a path means in another, which is always the same one. The error is the cause.
  std::function<std::expected<FileId, std::string>(FileId from, const std::string& path)> open =
      [](FileId, const std::string&) { return std::unexpected("there are no other files"); };
};

/// An object that the language writes with Kueue's own fields, for Kueue's reader.
struct Manifest {
  Value object;
  bool is_context = false;
};

/// Parses `.kq` files with their imports, and adds what they declare to `policy`.
///
/// `policy` already holds the objects that were read from YAML, in any order, which the files may name and
/// extend. The caller reads the manifests that are returned, validates the result, and reports names that are
/// defined twice.
std::vector<Manifest> elaborate(std::span<const LanguageFile> files, Sources& sources, Policy& policy,
                                Diagnostics& diagnostics, const HostEnvironment& surroundings = {});

}  // namespace kueuec
