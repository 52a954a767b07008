#pragma once

// Declarations that inherit nothing. Each function fills in an object that already has its name.

#include "compiler/language/evaluator.h"

namespace kueuec::language {

/// `{ labels: ..., annotations: ... }`
Metadata read_metadata(const ast::Expression& record, const Evaluator& evaluator);
/// Adds the labels and annotations whose keys it does not have yet.
void add_metadata(Metadata& meta, const Metadata& more);

void read_resource(const ast::Declaration& declaration, const Evaluator& evaluator);
void read_priority(const ast::Declaration& declaration, PriorityClass& priority, const Evaluator& evaluator);
/// `index` is the flavor's place in the policy. Its members are left to `Evaluator::finish_flavors`.
void read_flavor(const ast::Declaration& declaration, Flavor& flavor, std::size_t index,
                 Evaluator& evaluator);
void read_topology(const ast::Declaration& declaration, Topology& topology, const Evaluator& evaluator);
void read_namespace(const ast::Declaration& declaration, Namespace& space, const Evaluator& evaluator);
void read_local_queue(const ast::Declaration& declaration, LocalQueue& local_queue,
                      const Evaluator& evaluator);
void read_nodes(const ast::Declaration& declaration, NodePool& pool, Evaluator& evaluator);
void read_workload(const ast::Declaration& declaration, Workload& workload, Evaluator& evaluator);

}  // namespace kueuec::language
