#pragma once

// What Kueue's API accepts as a label, a selector's test, a taint or a toleration. The model keeps no spans
// for these, so a reader that has one applies the rule itself, ahead of `validate`.

#include <string_view>

#include "compiler/base/diagnostic.h"
#include "compiler/base/labels.h"

namespace kueuec {

void check_label(std::string_view key, std::string_view value, Span span, Diagnostics& diagnostics);
void check_namespace_test(const Requirement& requirement, Span span, Diagnostics& diagnostics);
void check_taint(const Taint& taint, Span span, Diagnostics& diagnostics);
void check_flavor_toleration(const Toleration& toleration, Span span, Diagnostics& diagnostics);

}  // namespace kueuec
