#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/language/language.h"

namespace kueuec::testing {

/// The outcome of elaborating some files, which are named `a.kq`, `b.kq` and so on.
struct Elaborated {
  Sources sources;
  Policy policy;
  Diagnostics diagnostics;

  /// Adds to what `policy` already holds.
  Elaborated& add(const std::vector<std::string>& texts);
  /// A span in a manifest that holds only `text`, for objects that stand for those read from YAML.
  Span manifest(const std::string& text);

  std::string messages() const;
  std::string_view text_at(Span span) const;
  /// Fails the running test if there is none of that name.
  const Queue& queue(std::string_view name) const;
  /// Fails the running test if elaboration or validation has anything to say.
  void require_valid();
};

/// Elaborates a file that must be valid.
Elaborated compile(const std::string& text);

}  // namespace kueuec::testing
