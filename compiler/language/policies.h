#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>

#include <llvm/ADT/StringMap.h>

#include "compiler/language/body.h"

namespace kueuec::language {

struct NamedPolicy {
  const ast::Declaration* declaration;
  bool is_standard = false;
  Body body;
};

/// Every `policy` of a run: those of its files, which all files see, and those of the standard library, which
/// only the files that import them see. The former hide the latter, so the library can grow.
class Policies {
 public:
  Policies(Sources& sources, Symbols& symbols, Diagnostics& diagnostics)
      : sources_(&sources), symbols_(&symbols), diagnostics_(&diagnostics) {}

  void declare(const ast::Declaration& declaration);
  /// Shows a module to the file that `path` is written in.
  void import(const Reference& path);
  /// Evaluates the bodies, once all are declared, and reports cycles among them.
  void read_bodies(const Evaluator& evaluator);

  /// The policy that a name means in the file that it is written in. Reports one that means none.
  std::optional<PolicyId> resolve(const Reference& name);

  const NamedPolicy& operator[](PolicyId id) const { return policies_[id]; }
  std::size_t size() const { return policies_.size(); }

 private:
  struct Module {
    ast::File file;
    llvm::StringMap<PolicyId> names;
    std::set<FileId> importers;
  };

  void report_undefined(const Reference& name);

  Sources* sources_;
  Symbols* symbols_;
  Diagnostics* diagnostics_;
  Store<PolicyId, NamedPolicy> policies_;
  llvm::StringMap<PolicyId> names_;
  std::map<std::string_view, Module> modules_;
};

Diagnostic too_deep(const Use& use);

}  // namespace kueuec::language
