#include "compiler/language/language.h"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "compiler/language/claims.h"
#include "compiler/language/fields.h"
#include "compiler/language/inheritance.h"
#include "compiler/language/objects.h"
#include "compiler/language/parse.h"

namespace kueuec {
namespace language {
namespace {

using Kind = ast::Declaration::Kind;

/// Turns statements into policy objects. Every name is declared before any block is read, so the order of
/// files and of declarations does not matter.
class Elaborator {
 public:
  Elaborator(Sources& sources, Policy& policy, Diagnostics& diagnostics)
      : policy_(&policy),
        diagnostics_(&diagnostics),
        budget_(diagnostics),
        symbols_(policy, diagnostics),
        policies_(sources, symbols_, diagnostics),
        evaluator_(policy, symbols_, budget_, diagnostics) {}

  /// The file must outlive the elaborator.
  void declare(const ast::File& file, bool is_context) {
    is_context_ = is_context;
    if (!file.is_complete) symbols_.mark_incomplete();
    for (const ast::Statement& statement : file.statements) {
      if (const auto* declaration = statement.as<ast::Declaration>()) {
        declare(*declaration, nullptr);
      } else if (const auto* extension = statement.as<ast::Extension>()) {
        extensions_.push_back(extension);
        if (extension->kind == ExternalKind::Cohort) declare_members(extension->name, extension->body);
      } else if (const auto* external = statement.as<ast::External>()) {
        declare_external(*external);
      } else if (const auto* import = statement.as<ast::Import>()) {
        policies_.import(import->path);
      } else if (statement.as<ast::Use>()) {
        uses_.push_back(&statement);
      } else if (statement.as<ast::Claim>()) {
        claims_.push_back({&statement, is_context});
      } else {
        report_misplaced(statement, "the top level", *diagnostics_);
      }
    }
  }

  void finish() {
    levels_.queues.resize(policy_->queues.size());
    // Resources, priorities and flavors come first, since the other kinds take values from them.
    for (const Declared& each : declared_) read_definition(*each.declaration, each.index);
    evaluator_.finish_flavors();
    policies_.read_bodies(evaluator_);
    for (const Declared& each : declared_) read_user(*each.declaration, each.index);
    for (const ast::Extension* extension : extensions_) read_extension(*extension);
    for (const ast::Statement* use : uses_) {
      if (const std::optional<PolicyId> used = policies_.resolve(use->as<ast::Use>()->policy))
        levels_.everywhere.items.emplace_back(Use{*used, use->span});
    }
    push_down(levels_, policies_, symbols_, *policy_, budget_, *diagnostics_);
    read_claims(claims_, *policy_, evaluator_, budget_);
  }

 private:
  struct Declared {
    const ast::Declaration* declaration;
    /// The place of its object in the policy's list of that kind, if it has one.
    std::size_t index = 0;
  };

  Metadata metadata(const ast::Name& name) const {
    return {.name = name.value, .span = name.span, .is_context = is_context_};
  }

  template <class T>
  T& add_object(const ast::Declaration& declaration, std::vector<T>& objects,
                std::optional<ExternalKind> named_as = std::nullopt) {
    const ast::Name& name = declaration.name;
    declared_.push_back({&declaration, objects.size()});
    if (named_as) symbols_.define(*named_as, name.value, {name.span, objects.size()});
    T& object = objects.emplace_back();
    object.meta = metadata(name);
    return object;
  }

  /// `enclosing` is the cohort in whose block it is written, if any.
  void declare(const ast::Declaration& declaration, const ast::Name* enclosing) {
    switch (declaration.kind) {
      case Kind::Resource: declared_.push_back({&declaration}); break;
      case Kind::Priority: add_object(declaration, policy_->priorities, ExternalKind::Priority); break;
      case Kind::Flavor: add_object(declaration, policy_->flavors, ExternalKind::Flavor); break;
      case Kind::Nodes: add_object(declaration, policy_->nodes); break;
      case Kind::Workload: add_object(declaration, policy_->samples); break;
      case Kind::Policy: policies_.declare(declaration); break;
      case Kind::Queue:
        add_object(declaration, policy_->queues, ExternalKind::Queue).parent =
            parent_of(declaration, enclosing);
        break;
      case Kind::Cohort:
        add_object(declaration, policy_->cohorts, ExternalKind::Cohort).parent =
            parent_of(declaration, enclosing);
        declare_members(declaration.name, declaration.body);
        break;
      case Kind::ImplicitCohort:
        declared_.push_back({&declaration});
        symbols_.define(ExternalKind::Cohort, declaration.name.value, {declaration.name.span});
        declare_members(declaration.name, declaration.body);
        break;
    }
  }

  void declare_members(const ast::Name& cohort, const ast::Block& block) {
    for (const ast::Statement& statement : block) {
      if (declares_member(statement)) declare(*statement.as<ast::Declaration>(), &cohort);
    }
  }

  std::optional<Reference> parent_of(const ast::Declaration& declaration, const ast::Name* enclosing) {
    if (!enclosing) return declaration.parent;
    if (declaration.parent) {
      diagnostics_
          ->error(
              Code::Conflict, declaration.parent->span,
              fmt::format("{} `{}` is already in a cohort", spell(declaration.kind), declaration.name.value))
          .label(enclosing->span, "it is written inside this one");
    }
    return *enclosing;
  }

  void declare_external(const ast::External& external) {
    // Each file that needs a name may say so.
    if (!externals_.emplace(external.kind, external.name.value).second) return;
    symbols_.define(external.kind, external.name.value, {external.name.span});
    policy_->externals.push_back({metadata(external.name), external.kind});
  }

  void read_definition(const ast::Declaration& declaration, std::size_t index) {
    switch (declaration.kind) {
      case Kind::Resource: read_resource(declaration, evaluator_); break;
      case Kind::Priority: read_priority(declaration, policy_->priorities[index], evaluator_); break;
      case Kind::Flavor: read_flavor(declaration, policy_->flavors[index], index, evaluator_); break;
      default: break;
    }
  }

  void read_user(const ast::Declaration& declaration, std::size_t index) {
    switch (declaration.kind) {
      case Kind::Nodes: read_nodes(declaration, policy_->nodes[index], evaluator_); break;
      case Kind::Workload: read_workload(declaration, policy_->samples[index], evaluator_); break;
      case Kind::Queue:
        if (declaration.parent) symbols_.resolve(ExternalKind::Cohort, *declaration.parent);
        read_body(declaration.body, BodyOwner::Queue, levels_.queues[index], policies_, evaluator_);
        break;
      case Kind::Cohort:
        if (declaration.parent) symbols_.resolve(ExternalKind::Cohort, *declaration.parent);
        read_cohort(declaration, index);
        break;
      case Kind::ImplicitCohort: read_cohort(declaration, std::nullopt); break;
      default: break;
    }
  }

  void read_cohort(const ast::Declaration& declaration, std::optional<std::size_t> index) {
    const Symbol& symbol = *symbols_.find(ExternalKind::Cohort, declaration.name.value);
    if (symbol.index == index) {
      read_body(declaration.body, BodyOwner::Cohort, levels_.cohorts[declaration.name.value], policies_,
                evaluator_);
      return;
    }
    // A second object of one name is for the caller to report, since manifests can have the same mistake.
    if (!index) report_redefinition("cohort", declaration.name, symbol.span, *diagnostics_);
    check_only(declaration.body, BodyOwner::Cohort);
  }

  void read_extension(const ast::Extension& extension) {
    const Symbol* symbol = symbols_.resolve(extension.kind, extension.name);
    const BodyOwner owner = extension.kind == ExternalKind::Queue ? BodyOwner::Queue : BodyOwner::Cohort;
    if (symbol && owner == BodyOwner::Cohort) {
      read_body(extension.body, owner, levels_.cohorts[extension.name.value], policies_, evaluator_);
    } else if (symbol && symbol->index) {
      read_body(extension.body, owner, levels_.queues[*symbol->index], policies_, evaluator_);
    } else {
      if (symbol) {
        diagnostics_
            ->error(Code::Conflict, extension.name.span,
                    fmt::format("queue `{}` is not here to be extended", extension.name.value))
            .label(symbol->span, "it is defined elsewhere");
      }
      check_only(extension.body, owner);
    }
  }

  /// Finds the mistakes in a block that has nothing to apply to.
  void check_only(const ast::Block& block, BodyOwner owner) {
    Body unused;
    read_body(block, owner, unused, policies_, evaluator_);
  }

  Policy* policy_;
  Diagnostics* diagnostics_;
  Budget budget_;
  Symbols symbols_;
  Policies policies_;
  Evaluator evaluator_;
  Levels levels_;

  bool is_context_ = false;
  std::vector<Declared> declared_;
  std::vector<const ast::Extension*> extensions_;
  std::vector<const ast::Statement*> uses_;
  std::vector<WrittenClaim> claims_;
  std::set<std::pair<ExternalKind, std::string>> externals_;
};

/// Passes on what the phases found, in the order of the source and without repeats.
void report_in_order(std::vector<Diagnostic> found, Diagnostics& diagnostics) {
  const auto key = [](const Diagnostic& diagnostic) {
    const auto span = [&](std::size_t i) {
      return i < diagnostic.labels.size() ? diagnostic.labels[i].span : Span();
    };
    return std::tuple(span(0), span(1), std::string_view(diagnostic.message));
  };
  std::ranges::stable_sort(found, {}, key);
  found.erase(std::ranges::unique(found, {}, key).begin(), found.end());
  for (Diagnostic& diagnostic : found) diagnostics.report(std::move(diagnostic));
}

}  // namespace
}  // namespace language

void elaborate(std::span<const LanguageFile> files, Sources& sources, Policy& policy,
               Diagnostics& diagnostics) {
  if (files.empty()) return;
  Diagnostics found;
  std::vector<ast::File> trees;
  trees.reserve(files.size());
  for (const LanguageFile& file : files) trees.push_back(language::parse(sources, file.file, found));

  language::Elaborator elaborator(sources, policy, found);
  for (std::size_t i = 0; i < files.size(); ++i) elaborator.declare(trees[i], files[i].is_context);
  elaborator.finish();
  language::report_in_order(found.all(), diagnostics);
}

}  // namespace kueuec
