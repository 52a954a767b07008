#pragma once

#include <vector>

#include <llvm/ADT/StringMap.h>

#include "compiler/language/body.h"
#include "compiler/language/expansion.h"

namespace kueuec::language {

/// The instances of policies, and what the body of each says.
struct Policies {
  const Store<ast::InstanceId, Instance>& instances;
  Store<ast::InstanceId, Body> bodies;
};

/// What the files say at each level of the tree, from declarations and extensions alike.
struct Levels {
  /// The top-level `use`s, which are above every queue.
  Body everywhere;
  /// By name, since a cohort needs no object.
  llvm::StringMap<Body> cohorts;
  /// One for each queue of the policy.
  std::vector<Body> queues;
};

/// Gives each queue and cohort its own quota and weight, and each queue every rule and setting that reaches
/// it.
void push_down(const Levels& levels, const Policies& policies, const Symbols& symbols, Policy& policy,
               Budget& budget, Diagnostics& diagnostics);

}  // namespace kueuec::language
