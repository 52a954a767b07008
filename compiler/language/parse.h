#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/base/source.h"
#include "compiler/language/ast.h"

namespace kueuec::language {

/// The statements of a file. One with a mistake is reported and left out, and parsing goes on after it.
ast::File parse(const Sources& sources, FileId file, Diagnostics& diagnostics);

}  // namespace kueuec::language
