#include "compiler/base/owners.h"

#include <algorithm>

namespace kueuec {

const Value& controller_of(const Value& object) {
  for (const Value& owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].is_true()) return owner;
  }
  return Value::null();
}

}  // namespace kueuec
