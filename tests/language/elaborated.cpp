#include "tests/language/elaborated.h"

#include <catch2/catch_test_macros.hpp>

#include "compiler/base/diagnostic_text.h"
#include "compiler/policy/validate.h"

namespace kueuec::testing {

Elaborated& Elaborated::add(const std::vector<std::string>& texts) {
  std::vector<LanguageFile> files;
  files.reserve(texts.size());
  for (const std::string& text : texts)
    files.push_back({sources.add(static_cast<char>('a' + files.size()) + std::string(".kq"), text)});
  elaborate(files, sources, policy, diagnostics);
  return *this;
}

Span Elaborated::manifest(const std::string& text) {
  return sources.span_at(sources.add("manifest.yaml", text), 0, text.size());
}

std::string Elaborated::messages() const { return TextRenderer(sources).render(diagnostics); }

std::string_view Elaborated::text_at(Span span) const {
  REQUIRE(span.is_known());
  return sources.line(span.file, span.line)->substr(span.column - 1, span.length);
}

const Queue& Elaborated::queue(std::string_view name) const {
  const auto found =
      std::ranges::find_if(policy.queues, [&](const Queue& it) { return it.meta.name == name; });
  REQUIRE(found != policy.queues.end());
  return *found;
}

void Elaborated::require_valid() {
  validate(policy, diagnostics);
  INFO(messages());
  REQUIRE(diagnostics.all().empty());
}

Elaborated compile(const std::string& text) {
  Elaborated result;
  result.add({text}).require_valid();
  return result;
}

}  // namespace kueuec::testing
