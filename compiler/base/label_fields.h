#pragma once

// Labels, selectors, taints and tolerations, as Kubernetes objects spell them. Empty ones are written as
// null.

#include <span>
#include <vector>

#include "compiler/base/field.h"
#include "compiler/base/labels.h"

namespace kueuec {

std::vector<Requirement> read_requirements(const Field& list);
Selector read_selector(const Field& field);
std::vector<Taint> read_taints(const Field& list);
std::vector<Toleration> read_tolerations(const Field& list);

Value write_labels(const Labels& labels);
Value write_resources(const ResourceList& resources);
Value write_requirements(std::span<const Requirement> requirements);
Value write_selector(const Selector& selector);
Value write_taints(std::span<const Taint> taints);
Value write_tolerations(std::span<const Toleration> tolerations);

/// The text, or null if it is empty.
Value unless_empty(std::string_view text);

/// A list of what `write` makes of each item, or null if there are none.
template <class Items, class Write>
Value write_list(const Items& items, Write write) {
  Value list;
  for (const auto& item : items) list.mutable_items().emplace_back(write(item));
  return list;
}

template <class T>
Value write_optional(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

}  // namespace kueuec
