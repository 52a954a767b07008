#include "compiler/language/standard_library.h"

#include <array>

#include <fmt/format.h>

#include "compiler/language/language.h"

namespace kueuec {

std::span<const StandardModule> standard_modules() {
  static constexpr std::array modules = {
#include <standard_modules.inc>
  };
  return modules;
}

std::string_view module_of(std::string_view policy) {
  for (const StandardModule& module : standard_modules()) {
    if (module.text.contains(fmt::format("\npolicy {} {{", policy)) ||
        module.text.contains(fmt::format("\npolicy {}(", policy)))
      return module.path;
  }
  return "";
}

Queue queue_using(std::string_view policy) {
  Sources sources;
  Diagnostics diagnostics;
  Policy elaborated;
  const LanguageFile file{
      sources.add("", fmt::format("import \"{}\"\nqueue q {{ use {} }}", module_of(policy), policy))};
  elaborate({&file, 1}, sources, elaborated, diagnostics);
  assert(!diagnostics.has_errors());
  Queue queue = std::move(elaborated.queues.front());
  queue.meta = {};
  for (PreemptionRule& rule : queue.preemption) rule.span = {};
  for (Rule& rule : queue.rules) rule.span = {};
  return queue;
}

}  // namespace kueuec
