#pragma once

// Declarations whose settings are Kueue's own fields. They become manifests, so that one reader knows them.

#include "compiler/language/evaluator.h"

namespace kueuec::language {

bool declares_manifest(const ast::Declaration& declaration);

/// `common` is the metadata of its file.
Value write_manifest(const ast::Declaration& declaration, const Metadata& common, const Evaluator& evaluator);

}  // namespace kueuec::language
