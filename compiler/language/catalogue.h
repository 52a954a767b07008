#pragma once

#include <deque>

#include <llvm/ADT/StringMap.h>

#include "compiler/language/modules.h"

namespace kueuec::language {

/// Every `policy` of a run: those of its files, which all files see, and those of the standard library, which
/// only the files that import them see. The former hide the latter, so the library can grow.
class Catalogue {
 public:
  struct Entry {
    const ast::Declaration* declaration;
    std::size_t module;
  };

  Catalogue(const std::deque<Module>& modules, Diagnostics& diagnostics);

  /// The policy that a name means in a module. Throws a `Mistake` if there is none.
  ast::PolicyId resolve(const Reference& name, std::size_t module) const;

  const Store<ast::PolicyId, Entry>& entries() const { return entries_; }

 private:
  const std::deque<Module>* modules_;
  Store<ast::PolicyId, Entry> entries_;
  llvm::StringMap<ast::PolicyId> own_;
  llvm::StringMap<ast::PolicyId> standard_;
  bool is_complete_ = true;
};

}  // namespace kueuec::language
