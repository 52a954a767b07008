#pragma once

#include <map>
#include <optional>

#include "compiler/language/language.h"
#include "compiler/language/values.h"

namespace kueuec::language {

/// The CSV, YAML and JSON files that `table` names. Each is read once.
class DataTables {
 public:
  DataTables(const Sources& sources, const HostEnvironment& surroundings, Diagnostics& diagnostics)
      : sources_(&sources), surroundings_(&surroundings), diagnostics_(&diagnostics) {}

  /// Throws a `Mistake`.
  const ast::Expression& read(FileId from, const Reference& path);

 private:
  ast::Expression read_rows(FileId file);
  ast::Expression read_document(FileId file);

  const Sources* sources_;
  const HostEnvironment* surroundings_;
  Diagnostics* diagnostics_;
  std::map<std::pair<FileId, std::string>, FileId> files_;
  /// Nothing for one with a mistake.
  std::map<FileId, std::optional<ast::Expression>> tables_;
};

}  // namespace kueuec::language
