#pragma once

// What a pod is charged for its requests: Kueue's `excludeResourcePrefixes` and `transformations`.

#include <span>
#include <string>

#include "compiler/base/archive.h"
#include "compiler/base/quantity.h"
#include "compiler/base/workload.h"

namespace kueuec {

struct Transformation {
  std::string input;
  bool replaces_input = false;
  std::string multiply_by;
  ResourceList outputs;

  bool operator==(const Transformation&) const = default;
};

void describe(auto member, Is<Transformation> auto& transformation) {
  member("input", transformation.input);
  member("replacesInput", transformation.replaces_input);
  member("multiplyBy", transformation.multiply_by);
  member("outputs", transformation.outputs);
}

void add(ResourceList& sum, const ResourceList& more);

/// Transforms once: an output is never an input again, and is never excluded. What is excluded can be an
/// input only since Kueue 0.20.
ResourceList charge_for(ResourceList requests, std::span<const std::string> excluded_prefixes,
                        std::span<const Transformation> transformations, KueueVersion version);

/// Each quantity rounded up to its unit.
Amounts to_amounts(const ResourceList& resources);

}  // namespace kueuec
