#pragma once

#include <vector>

#include "compiler/language/bounds.h"
#include "compiler/language/data_tables.h"

namespace kueuec::language {

struct Call {
  Reference function;
  Span span;
  std::vector<const ast::Expression*> arguments;
  /// Where it is written, which is where the path of a table starts.
  FileId file;
};

/// Throws a `Mistake`.
ast::Expression call_function(const Call& call, DataTables& tables, Budget& budget);

}  // namespace kueuec::language
