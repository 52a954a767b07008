#pragma once

// Kubernetes' rules for names.

#include <cstdint>
#include <string_view>

#include "compiler/base/diagnostic.h"

namespace kueuec {

enum class NameRule : std::uint8_t {
  /// RFC 1123 label: a namespace.
  DnsLabel,
  /// RFC 1123 subdomain: most objects.
  DnsSubdomain,
  /// `[prefix/]name`: a label's key, or a resource.
  Qualified,
  LabelValue,
};

bool follows(NameRule rule, std::string_view name);

/// Reports a name that breaks the rule. `noun` says what it names, such as "queue".
void check_name(NameRule rule, std::string_view name, std::string_view noun, Span span,
                Diagnostics& diagnostics);

}  // namespace kueuec
