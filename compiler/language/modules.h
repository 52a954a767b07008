#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/language/ast.h"
#include "compiler/language/language.h"

namespace kueuec::language {

/// A file of the language, parsed.
struct Module {
  FileId file;
  ast::File tree;
  bool is_context = false;
  bool is_standard = false;
  /// Positions in the list of modules.
  std::vector<std::size_t> imports;
};

/// The files that were given, in order, and then those that they import.
std::deque<Module> load_modules(std::span<const LanguageFile> files, Sources& sources,
                                const HostEnvironment& surroundings, Diagnostics& diagnostics);

}  // namespace kueuec::language
