#pragma once

// The types of parameters. Each function throws a `Mistake`.

#include <optional>

#include "compiler/language/values.h"

namespace kueuec::language {

/// `value`, if it has the parameter's type, in a spelling that has no other.
ast::Expression conform(ast::Expression value, const ast::Parameter& parameter);

/// What `--set` says, or else what is written.
ast::Expression value_of_param(const ast::Parameter& parameter, std::optional<ast::Expression> written,
                               const std::optional<Reference>& setting);

}  // namespace kueuec::language
