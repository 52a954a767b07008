#include "tests/compiler/loaded.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/yaml.h"
#include "compiler/driver/loader.h"
#include "compiler/kueue/writer.h"

namespace kueuec::testing {

const Policy& Loaded::policy() const {
  INFO(messages());
  REQUIRE(result.has_value());
  return *result;
}

std::string Loaded::messages() const { return TextRenderer(sources).render(diagnostics); }

std::string Loaded::codes() const {
  std::string text;
  for (const Diagnostic& problem : diagnostics.all())
    text += fmt::format("{}{}[{}]", text.empty() ? "" : " ", spell(problem.level), spell(problem.code));
  return text;
}

std::vector<Value> Loaded::emitted() const {
  Diagnostics problems;
  std::vector<Value> objects = write_kueue_objects(policy(), ContextObjects::Omit, problems);
  REQUIRE(TextRenderer(sources).render(problems).empty());
  return objects;
}

Loaded load(const std::string& yaml, const std::string& language) {
  Loaded loaded;
  Loader loader(loaded.sources, loaded.diagnostics);
  loader.add_text("policy.yaml", yaml);
  if (!language.empty()) loader.add_text("policy.kq", language);
  loaded.result = std::move(loader).finish();
  return loaded;
}

Loaded load_paths(const std::vector<std::string>& paths, const std::vector<std::string>& context) {
  Loaded loaded;
  Loader loader(loaded.sources, loaded.diagnostics);
  for (const std::string& path : paths) loader.add_path(path);
  for (const std::string& path : context) loader.add_path(path, true);
  loaded.result = std::move(loader).finish();
  return loaded;
}

std::string kueue(std::string_view kind, std::string_view name, std::string_view spec,
                  std::string_view version) {
  return fmt::format("---\napiVersion: kueue.x-k8s.io/{}\nkind: {}\nmetadata: {{name: {}}}\nspec: {{{}}}\n",
                     version, kind, name, spec);
}

}  // namespace kueuec::testing
