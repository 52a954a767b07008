#pragma once

#include <span>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "compiler/language/bounds.h"
#include "compiler/language/data_tables.h"
#include "compiler/language/scope.h"
#include "compiler/language/values.h"

namespace kueuec::language {

/// Writes out expressions: it puts in variables, and does whatever can be done without the policy. What names
/// an object or a workload is left for elaboration. Each function throws a `Mistake`.
class Interpreter {
 public:
  /// Counts one level of nesting while it lasts, since blocks, variables and policies share the stack.
  class Level {
   public:
    Level(Interpreter& interpreter, Span span);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --interpreter_->depth_; }

   private:
    Interpreter* interpreter_;
  };

  Interpreter(Sources& sources, DataTables& tables, Budget& budget)
      : sources_(&sources), tables_(&tables), budget_(&budget) {}

  ast::Expression evaluate(const ast::Expression& expression, Scope& scope);
  ast::Name evaluate(const ast::Name& name, Scope& scope);
  bool decide(const ast::Expression& condition, Scope& scope);
  const ast::Expression& value_of(Variable& variable, std::string_view name, Span use);

  /// Calls `visit` with a scope for each item that passes the filter. `operands` are as in a Loop.
  void iterate(std::span<const ast::Name> variables, std::span<const ast::Expression> operands, Scope& scope,
               llvm::function_ref<void(Scope&)> visit);

  /// Null if the name is no variable here.
  static Variable* find(const Reference& name, Scope& scope);
  void spend(std::size_t elements, Span span);

 private:
  /// What becomes of a word that is no variable.
  enum class Words : std::uint8_t { AreNames, AreMistakes };

  ast::Expression evaluate(const ast::Expression& expression, Scope& scope, Words words);
  /// Copies nothing that a variable holds. The result is that, or else `storage`.
  const ast::Expression& refer(const ast::Expression& expression, Scope& scope, Words words,
                               ast::Expression& storage);
  const ast::Expression& follow(const ast::Expression& path, Scope& scope, Words words,
                                ast::Expression& storage);
  const ast::Expression& select(const ast::Expression& collection, const ast::Expression& key);
  ast::Expression interpolate(const ast::Expression& pieces, Scope& scope);
  ast::Expression calculate(const ast::Expression& chain, Scope& scope);
  ast::Expression test(const ast::Expression& comparison, Scope& scope, Words words);
  ast::Expression connect(const ast::Expression& logic, Scope& scope, Words words);
  ast::Expression call(const ast::Expression& call, Scope& scope);

  Sources* sources_;
  DataTables* tables_;
  Budget* budget_;
  std::size_t depth_ = 0;
};

}  // namespace kueuec::language
