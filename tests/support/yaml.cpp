#include "tests/support/yaml.h"

#include <catch2/catch_test_macros.hpp>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/yaml.h"

namespace kueuec::testing {

Value yaml(std::string_view text) {
  Sources sources;
  Diagnostics diagnostics;
  std::vector<Value> documents = read_yaml(sources, sources.add("text.yaml", std::string(text)), diagnostics);
  if (diagnostics.has_errors() || documents.size() != 1)
    FAIL(TextRenderer(sources).render(diagnostics) << "in\n" << text);
  return std::move(documents.front());
}

}  // namespace kueuec::testing
