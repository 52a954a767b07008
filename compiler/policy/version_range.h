#pragma once

#include "compiler/base/kueue_version.h"
#include "compiler/base/source.h"

namespace kueuec {

/// The versions of Kueue that accept all of an input.
struct VersionRange {
  struct Bound {
    KueueVersion version;
    /// What the versions beyond it lack.
    Reference reason;
  };

  Bound first{KueueVersion::V014};
  Bound last{KueueVersion::V020};

  void start_at(const Bound& bound) {
    if (bound.version > first.version) first = bound;
  }
  void end_at(const Bound& bound) {
    if (bound.version < last.version) last = bound;
  }
};

}  // namespace kueuec
