#include "compiler/language/symbols.h"

#include <algorithm>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/policy/names.h"

namespace kueuec::language {
namespace {

// Each guess reads every name of a kind, and nobody reads this many errors.
constexpr std::size_t max_guesses = 100;

}  // namespace

Symbols::Symbols(const Policy& policy, Diagnostics& diagnostics) : diagnostics_(&diagnostics) {
  const auto define_all = [&](ExternalKind kind, const auto& objects) {
    for (std::size_t i = 0; i < objects.size(); ++i)
      define(kind, objects[i].meta.name, {objects[i].meta.span, i, objects[i].meta.is_context});
  };
  define_all(ExternalKind::Flavor, policy.flavors);
  define_all(ExternalKind::Cohort, policy.cohorts);
  define_all(ExternalKind::Queue, policy.queues);
  define_all(ExternalKind::Priority, policy.priorities);
  define_all(ExternalKind::Check, policy.checks);
  define_all(ExternalKind::Topology, policy.topologies);
  for (const External& external : policy.externals)
    define(external.kind, external.meta.name, {external.meta.span});

  const auto define_parent = [&](const QuotaOwner& holder) {
    if (holder.parent) define(ExternalKind::Cohort, holder.parent->value, {holder.parent->span});
  };
  std::ranges::for_each(policy.cohorts, define_parent);
  std::ranges::for_each(policy.queues, define_parent);

  for (const std::string_view resource : known_resources) resources_[resource] = {std::string(resource)};
}

void Symbols::define(ExternalKind kind, std::string_view name, Symbol symbol) {
  Symbol& entry = names_[std::to_underlying(kind)].try_emplace(name, symbol).first->second;
  if (symbol.index && (!entry.index || (entry.is_context && !symbol.is_context))) entry = symbol;
}

const Symbol* Symbols::find(ExternalKind kind, std::string_view name) const {
  const llvm::StringMap<Symbol>& names = names_[std::to_underlying(kind)];
  const auto found = names.find(name);
  return found == names.end() ? nullptr : &found->second;
}

std::vector<std::string_view> Symbols::names(ExternalKind kind) const {
  return keys_of(names_[std::to_underlying(kind)]);
}

const Symbol* Symbols::resolve(ExternalKind kind, const Reference& name) {
  if (const Symbol* symbol = find(kind, name.value)) return symbol;
  report_undefined(
      spell(kind), name, [&] { return names(kind); },
      kind == ExternalKind::Cohort
          ? "declare it with `cohort`, with `implicit cohort` if it needs no object, or with `external "
            "cohort`"
          : fmt::format("if it is defined elsewhere, declare it with `external {}`", spell(kind)));
  return nullptr;
}

void Symbols::define_resource(const Reference& alias, const Reference& key) {
  const Reference& first = resources_.try_emplace(alias.value, key.value, alias.span).first->second;
  // Files that are kept by different teams can each say what they need, as long as they agree.
  if (first.value == key.value) return;
  if (first.span.is_known()) {
    report_redefinition("resource", alias, first.span, *diagnostics_);
  } else {
    diagnostics_->error(Code::Duplicate, alias.span, fmt::format("resource `{}` is built in", alias.value));
  }
}

std::optional<Reference> Symbols::resolve_resource(const ast::Name& name) {
  if (name.is_quoted) {
    if (follows(NameRule::Qualified, name.value)) return Reference{name.value, name.span};
    check_name(NameRule::Qualified, name.value, "resource", name.span, *diagnostics_);
    return std::nullopt;
  }
  if (const auto found = resources_.find(name.value); found != resources_.end())
    return Reference{found->second.value, name.span};
  const auto candidates = [&] {
    std::vector<std::string_view> names = keys_of(resources_);
    // `gpu`, `tpu` and their kin are one letter from `cpu`, and never a slip for it.
    if (name.value.ends_with("pu")) std::erase(names, cpu_resource);
    return names;
  };
  report_undefined(
      "resource", name, candidates,
      fmt::format(R"(declare it, as in `resource {0} = "example.com/{0}"`, or write its key in quotes)",
                  name.value));
  return std::nullopt;
}

void Symbols::report_undefined(std::string_view noun, const Reference& name,
                               llvm::function_ref<std::vector<std::string_view>()> candidates,
                               std::string advice) {
  if (!is_complete_) return;
  std::string guess;
  if (++undefined_count_ <= max_guesses) {
    std::vector<std::string_view> names = candidates();
    std::ranges::sort(names);
    guess = did_you_mean(name.value, names);
  }
  diagnostics_->error(Code::UndefinedName, name.span, fmt::format("there is no {} `{}`", noun, name.value))
      .with_help(guess.empty() ? std::move(advice) : std::move(guess));
}

void report_redefinition(std::string_view noun, const Reference& name, Span first, Diagnostics& diagnostics) {
  diagnostics
      .error(Code::Duplicate, name.span, fmt::format("{} `{}` is defined twice", noun, name.value),
             "defined again here")
      .label(first, "first defined here");
}

}  // namespace kueuec::language
