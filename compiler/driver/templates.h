#pragma once

// Recognising a template that was given in place of what it renders to.

#include <optional>

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"

namespace kueuec {

/// For a file that does not parse: the first template action that may be the cause of the error at `failure`.
std::optional<Diagnostic> find_template_action(const Sources& sources, Span failure);

/// For one that does: the first placeholder in a part of a Kueue object where it cannot be meant as text.
std::optional<Diagnostic> find_placeholder(const Value& document);

}  // namespace kueuec
