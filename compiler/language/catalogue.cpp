#include "compiler/language/catalogue.h"

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/language/standard_library.h"
#include "compiler/language/symbols.h"
#include "compiler/language/values.h"

namespace kueuec::language {

Catalogue::Catalogue(const std::deque<Module>& modules, Diagnostics& diagnostics) : modules_(&modules) {
  for (std::size_t module = 0; module < modules.size(); ++module) {
    is_complete_ &= modules[module].tree.is_complete;
    for (const ast::Statement& statement : modules[module].tree.statements) {
      const auto* declaration = statement.as<ast::Declaration>();
      if (!declaration || declaration->kind != ast::Declaration::Kind::Policy) continue;
      const ast::Name& name = declaration->name;
      const ast::PolicyId id = entries_.add({declaration, module});
      const auto [first, is_new] =
          (modules[module].is_standard ? standard_ : own_).try_emplace(name.value, id);
      if (name.computed) {
        diagnostics.error(Code::InvalidName, name.span, "the name of a policy cannot be computed")
            .with_help("give the policy a parameter");
      } else if (!is_new) {
        report_redefinition("policy", name, entries_[first->second].declaration->name.span, diagnostics);
      }
    }
  }
}

ast::PolicyId Catalogue::resolve(const Reference& name, std::size_t module) const {
  const Module& user = (*modules_)[module];
  const auto is_visible = [&](ast::PolicyId id) {
    return entries_[id].module == module || std::ranges::contains(user.imports, entries_[id].module);
  };
  if (const auto found = own_.find(name.value); found != own_.end() && !user.is_standard)
    return found->second;
  if (const auto found = standard_.find(name.value); found != standard_.end() && is_visible(found->second))
    return found->second;
  // A statement that did not parse may have defined it.
  if (!is_complete_) throw Mistake();

  constexpr std::size_t most_guesses = 1000;
  std::vector<std::string_view> visible =
      own_.size() <= most_guesses ? keys_of(own_) : std::vector<std::string_view>();
  for (const auto& entry : standard_) {
    if (is_visible(entry.second)) visible.emplace_back(entry.first());
  }
  std::ranges::sort(visible);
  const std::string_view home = module_of(name.value);
  fail(Code::UndefinedName, name.span, "there is no policy " + ticked(name.value),
       home.empty() ? did_you_mean(name.value, visible)
                    : fmt::format(R"(add `import "{}"` to this file)", home));
}

}  // namespace kueuec::language
