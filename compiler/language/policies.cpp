#include "compiler/language/policies.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "compiler/language/fields.h"
#include "compiler/language/parse.h"

namespace kueuec::language {
namespace {

struct StandardModule {
  std::string_view path;
  std::string_view text;
};

constexpr std::array standard_modules = {
#include <standard_modules.inc>
};

/// Finds cycles of `use`, by a search that goes no deeper than the limit.
class CycleFinder {
 public:
  CycleFinder(const Policies& policies, Diagnostics& diagnostics)
      : policies_(&policies), diagnostics_(&diagnostics), states_(policies.size(), State::New) {}

  void search(PolicyId id) {
    if (states_[id] != State::New) return;
    states_[id] = State::OnPath;
    for (const Item& item : (*policies_)[id].body.items) {
      const auto* use = std::get_if<Use>(&item.content);
      if (!use || states_[use->policy] == State::Done) continue;
      path_.push_back({id, use->span});
      if (states_[use->policy] == State::OnPath) {
        report_cycle(use->policy);
      } else if (path_.size() >= max_depth) {
        diagnostics_->report(too_deep(*use));
      } else {
        search(use->policy);
      }
      path_.pop_back();
    }
    states_[id] = State::Done;
  }

 private:
  enum class State : std::uint8_t { New, OnPath, Done };

  struct Step {
    PolicyId user;
    Span use;
  };

  void report_cycle(PolicyId start) {
    const auto name_of = [&](PolicyId id) { return (*policies_)[id].declaration->name.value; };
    Diagnostic error{Code::Cycle, fmt::format("policy `{}` uses itself", name_of(start))};
    for (auto step = std::ranges::find(path_, start, &Step::user); step != path_.end(); ++step)
      error.label(step->use, fmt::format("in `{}`", name_of(step->user)));
    diagnostics_->report(std::move(error));
    // One cycle through a policy is enough to act on.
    states_[start] = State::Done;
  }

  const Policies* policies_;
  Diagnostics* diagnostics_;
  Store<PolicyId, State> states_;
  std::vector<Step> path_;
};

}  // namespace

void Policies::declare(const ast::Declaration& declaration) {
  const PolicyId id = policies_.add({&declaration});
  if (const auto [first, is_new] = names_.try_emplace(declaration.name.value, id); !is_new)
    report_redefinition("policy", declaration.name, policies_[first->second].declaration->name.span,
                        *diagnostics_);
}

void Policies::import(const Reference& path) {
  const auto* standard = std::ranges::find(standard_modules, path.value, &StandardModule::path);
  if (standard == standard_modules.end()) {
    std::array<std::string_view, standard_modules.size()> paths;
    std::ranges::transform(standard_modules, paths.begin(), &StandardModule::path);
    if (path.value.starts_with("std/")) {
      diagnostics_->error(Code::UndefinedName, path.span, fmt::format("there is no module `{}`", path.value))
          .with_help(suggest(path.value, paths));
    } else {
      diagnostics_->error(Code::Unsupported, path.span, "importing a file is not supported in this version")
          .with_help("the files that are compiled together see each other's names");
    }
    symbols_->mark_incomplete();
    return;
  }

  const auto [entry, is_new] = modules_.try_emplace(standard->path);
  Module& module = entry->second;
  module.importers.insert(path.span.file);
  if (!is_new) return;
  const FileId file = sources_->add(fmt::format("{}.kq", standard->path), std::string(standard->text));
  module.file = parse(*sources_, file, *diagnostics_);
  for (const ast::Statement& statement : module.file.statements) {
    const auto& declaration = std::get<ast::Declaration>(statement.node);
    module.names[declaration.name.value] = policies_.add({.declaration = &declaration, .is_standard = true});
  }
}

void Policies::read_bodies(const Evaluator& evaluator) {
  for (NamedPolicy& policy : policies_)
    read_body(policy.declaration->body, BodyOwner::Policy, policy.body, *this, evaluator);
  CycleFinder finder(*this, *diagnostics_);
  for (const PolicyId id : policies_.ids()) finder.search(id);
}

std::optional<PolicyId> Policies::resolve(const Reference& name) {
  if (const auto found = names_.find(name.value); found != names_.end()) return found->second;
  for (const auto& [path, module] : modules_) {
    const auto found = module.names.find(name.value);
    if (found != module.names.end() && module.importers.contains(name.span.file)) return found->second;
  }
  report_undefined(name);
  return std::nullopt;
}

void Policies::report_undefined(const Reference& name) {
  const auto* home = std::ranges::find_if(standard_modules, [&](const StandardModule& module) {
    return module.text.contains(fmt::format("\npolicy {} {{", name.value));
  });
  const bool lacks_import = home != standard_modules.end();
  const auto visible = [&] {
    if (lacks_import) return std::vector<std::string_view>();
    std::vector<std::string_view> names = keys_of(names_);
    for (const auto& [path, module] : modules_) {
      if (module.importers.contains(name.span.file))
        std::ranges::copy(keys_of(module.names), std::back_inserter(names));
    }
    return names;
  };
  symbols_->report_undefined(
      "policy", name, visible,
      lacks_import ? fmt::format(R"(add `import "{}"` to this file)", home->path) : "");
}

Diagnostic too_deep(const Use& use) {
  return {Code::LimitExceeded, fmt::format("`use` can nest {} deep at most", max_depth), {{use.span}}};
}

}  // namespace kueuec::language
