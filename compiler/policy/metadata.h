#pragma once

#include <string>

#include "compiler/base/labels.h"
#include "compiler/base/source.h"

namespace kueuec {

struct Metadata {
  std::string name;
  /// Empty for a kind that has no namespace.
  std::string namespace_name;
  Labels labels;
  Labels annotations;
  /// Where the name is written.
  Span span;
  /// Defined elsewhere and given only for reference, so it is not emitted.
  bool is_context = false;

  /// `name` or `namespace/name`, which is unique within a kind.
  std::string key() const { return namespace_name.empty() ? name : namespace_name + '/' + name; }
};

}  // namespace kueuec
