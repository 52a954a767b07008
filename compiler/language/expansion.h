#pragma once

// Expansion does away with `let`, `param`, `for`, `if`, arguments and imports.

#include <deque>
#include <vector>

#include "compiler/language/bounds.h"
#include "compiler/language/modules.h"

namespace kueuec::language {

/// A policy with its arguments put in.
struct Instance {
  ast::PolicyId policy;
  std::string name;
  bool is_standard = false;
  /// The first with the same arguments. Only the places of their numbers tell the two apart.
  ast::InstanceId original = no_id<ast::InstanceId>;
  ast::Block body;
};

struct Program {
  struct File {
    FileId id;
    ast::Block statements;
    bool is_context = false;
  };

  std::vector<File> files;
  /// None uses itself.
  Store<ast::InstanceId, Instance> instances;
  /// False if something was left out because of a mistake.
  bool is_complete = true;
};

Program expand(const std::deque<Module>& modules, Sources& sources, const HostEnvironment& surroundings,
               Budget& budget, Diagnostics& diagnostics);

}  // namespace kueuec::language
