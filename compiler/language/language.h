#pragma once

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

/// Parses `.kq` files with their imports, and adds what they declare to `policy`.
///
/// `policy` already holds the objects that were read from YAML, in any order, which the files may name and
/// extend. The caller validates the result, and reports names that are defined twice.
void elaborate(std::span<const LanguageFile> files, Sources& sources, Policy& policy,
               Diagnostics& diagnostics);

}  // namespace kueuec
