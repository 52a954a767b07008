#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "compiler/language/ast.h"

namespace kueuec::language {

struct Scope;

/// A `let`, a `param`, a parameter of a policy, or the variable of a loop.
struct Variable {
  enum class State : std::uint8_t { Unevaluated, BeingEvaluated, Evaluated, Failed };

  Span span;
  /// For one that is evaluated when it is first needed, so that the order of statements does not matter.
  const ast::Parameter* definition = nullptr;
  Scope* home = nullptr;
  /// What `--set` gives in place of its definition's value.
  std::optional<Reference> setting;
  State state = State::Unevaluated;
  /// Once it is evaluated: `own`, or an item of the collection that a loop goes through.
  const ast::Expression* value = nullptr;
  ast::Expression own;
};

/// A file, a block, or one turn of a loop. Its variables point into it.
struct Scope {
  Scope* parent = nullptr;
  /// The file whose text it is.
  FileId file = no_id<FileId>;
  ExpansionId expansion = no_id<ExpansionId>;
  std::map<std::string_view, Variable> variables;
  /// For a file: those that it imports.
  std::vector<Scope*> imports;

  Scope inner() { return {this, file, expansion}; }
  /// A span of its text, with how that was reached.
  Span place(Span span) const {
    span.expansion = expansion;
    return span;
  }
};

}  // namespace kueuec::language
