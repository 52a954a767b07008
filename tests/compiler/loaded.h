#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/diagnostic.h"
#include "compiler/policy/policy.h"
#include "tests/support/yaml.h"

namespace kueuec::testing {

/// The outcome of loading some input.
struct Loaded {
  Sources sources;
  Diagnostics diagnostics;
  std::optional<Policy> result;

  /// Fails the running test if the input was refused.
  const Policy& policy() const;
  std::string messages() const;
  /// Such as "warning[conflict] error[syntax]".
  std::string codes() const;
  /// What `--emit kueue` writes. Fails the running test if Kueue cannot express the policy.
  std::vector<Value> emitted() const;
};

/// Loads `policy.yaml` and `policy.kq`.
Loaded load(const std::string& yaml, const std::string& language = "");
Loaded load_paths(const std::vector<std::string>& paths, const std::vector<std::string>& context = {});

/// A document of Kueue's API group. `spec` is the inside of a map in flow style.
std::string kueue(std::string_view kind, std::string_view name, std::string_view spec = "",
                  std::string_view version = "v1beta2");

/// The names of the objects, with a space between them.
template <class T>
std::string names_of(const std::vector<T>& objects) {
  std::string names;
  for (const T& object : objects) names += (names.empty() ? "" : " ") + object.meta.key();
  return names;
}

}  // namespace kueuec::testing
