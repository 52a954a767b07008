#include "compiler/language/inheritance.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallVector.h>

#include "compiler/language/objects.h"
#include "compiler/language/quota.h"

namespace kueuec::language {
namespace {

/// The `use`s through which an item is reached, from the outermost.
using Trail = std::vector<Use>;

/// Walks bodies, putting the items of each policy in the place of its `use`.
///
/// A walk enters an instance once, however many paths lead to it. So a policy says the same thing when it is
/// used twice, and the work cannot be exponential.
class Walk {
 public:
  using Visit = llvm::function_ref<void(const Item&, const Trail&)>;

  Walk(const Policies& policies, Budget& budget) : policies_(&policies), budget_(&budget) {}

  /// `owner` is blamed if the budget runs out.
  void walk(const Body& body, Span owner, Visit visit) {
    for (const Item& item : body.items) {
      if (!budget_->spend(item.size, trail_.empty() ? owner : trail_.front().span)) return;
      const auto* use = std::get_if<Use>(&item.content);
      if (!use) {
        visit(item, trail_);
      } else if (trail_.size() >= max_depth) {
        budget_->report(too_deep(use->span));
      } else if (const ast::PolicyId policy = policies_->instances[use->instance].policy;
                 !is_closed(policy) && entered_.insert(policies_->instances[use->instance].original).second) {
        used_.push_back(policy);
        trail_.push_back(*use);
        walk(policies_->bodies[use->instance], owner, visit);
        trail_.pop_back();
      }
    }
  }

  /// Keeps the rest of the walk out of a policy.
  void close(ast::PolicyId policy) { closed_.insert(policy); }
  bool is_closed(ast::PolicyId policy) const { return closed_.contains(policy); }
  /// Closes those that were used so far, so that the nearest level's arguments win.
  void leave_level() {
    closed_.insert_range(used_);
    used_.clear();
  }

 private:
  const Policies* policies_;
  Budget* budget_;
  llvm::SmallDenseSet<ast::InstanceId, 8> entered_;
  llvm::SmallVector<ast::PolicyId, 8> used_;
  llvm::SmallDenseSet<ast::PolicyId, 8> closed_;
  Trail trail_;
};

/// Where something was written, and how it got to where it applies.
struct Origin {
  Span span;
  Trail trail;
};

class Inheritance {
 public:
  Inheritance(const Levels& levels, const Policies& policies, const Symbols& symbols, Policy& policy,
              Budget& budget, Diagnostics& diagnostics)
      : levels_(&levels),
        policies_(&policies),
        symbols_(&symbols),
        policy_(&policy),
        budget_(&budget),
        diagnostics_(&diagnostics) {}

  void run() {
    settle(levels_->everywhere, {.description = "every queue"});

    std::vector<std::string_view> cohorts = keys_of(levels_->cohorts);
    std::ranges::sort(cohorts);
    for (const std::string_view name : cohorts) {
      const Body& body = levels_->cohorts.find(name)->second;
      const Symbol& symbol = *symbols_->find(ExternalKind::Cohort, name);
      Level level{fmt::format("cohort `{}`", name), symbol.span, cohort_object(name)};
      if (level.object) level.written = explicit_settings(*level.object);
      settle(body, level);
    }

    for (std::size_t i = 0; i < policy_->queues.size(); ++i) {
      Queue& queue = policy_->queues[i];
      const Level level{fmt::format("queue `{}`", queue.meta.name), queue.meta.span, &queue,
                        explicit_settings(queue)};
      settle(levels_->queues[i], level);
      inherit(levels_->queues[i], level, queue);
    }
  }

 private:
  struct Level {
    std::string description;
    Span span;
    /// What takes the quota and the weight, if anything can.
    QuotaOwner* object = nullptr;
    PerSetting<std::optional<Span>> written;
  };

  Walk new_walk() const { return {*policies_, *budget_}; }

  Cohort* cohort_object(std::string_view name) const {
    const Symbol* symbol = symbols_->find(ExternalKind::Cohort, name);
    return symbol && symbol->index ? &policy_->cohorts[*symbol->index] : nullptr;
  }

  /// What the author wrote for an item: the item itself, or the `use` that took it from the standard library.
  Origin origin_of(Span span, Trail trail) const {
    while (!trail.empty() && policies_->instances[trail.back().instance].is_standard) {
      span = trail.back().span;
      trail.pop_back();
    }
    return {span, std::move(trail)};
  }

  void show(Diagnostic& diagnostic, const Origin& origin, std::string text) const {
    diagnostic.label(origin.span, std::move(text));
    for (const Use& use : origin.trail | std::views::reverse) {
      // An instance is shared, so the `use` that its spans lead to may be another queue's.
      diagnostic.labels.back().span.expansion = no_id<ExpansionId>;
      diagnostic.label(use.span,
                       fmt::format("`{}` is expanded here", policies_->instances[use.instance].name));
    }
  }

  void report_twice(Code code, std::string message, const Origin& second, const Origin& first) {
    Diagnostic error{code, std::move(message)};
    show(error, second, "set again here");
    show(error, first, "first set here");
    budget_->report(std::move(error));
  }

  /// Whether the level can take a quota or a weight.
  bool can_hold(const Level& level, std::string_view what, const Origin& origin) {
    if (level.object) return true;
    Diagnostic error{Code::Conflict};
    show(error, origin, "");
    if (level.span.is_known()) {
      error.message = fmt::format("{} has no object to hold {}", level.description, what);
      error.label(level.span, "it is only named here");
    } else {
      error.message = fmt::format("{} cannot be given to every queue at once", what);
      error.help = "it is never inherited: use the policy in each queue or cohort that should have it";
    }
    budget_->report(std::move(error));
    return false;
  }

  /// Checks one level by itself, and gives its object what is never inherited.
  void settle(const Body& body, const Level& level) {
    PerSetting<std::optional<Origin>> settings;
    for (std::size_t i = 0; i < settings.size(); ++i) {
      if (level.written[i]) settings[i] = Origin{*level.written[i]};
    }
    llvm::StringMap<Origin> flavors;
    if (level.object) {
      for (const ResourceGroup& group : level.object->groups) {
        for (const FlavorQuota& quota : group.flavors) flavors[quota.flavor.value] = {quota.flavor.span};
      }
    }

    std::vector<FlavorQuota> quotas;
    new_walk().walk(body, level.span, [&](const Item& item, const Trail& trail) {
      if (const auto* setting = std::get_if<Setting>(&item.content)) {
        settle_setting(*setting, origin_of(setting->span, trail), level,
                       settings[std::to_underlying(setting->key)]);
      } else if (const auto* quota = std::get_if<FlavorQuota>(&item.content)) {
        const Origin origin = origin_of(quota->flavor.span, trail);
        if (!can_hold(level, "a quota", origin)) return;
        if (const auto [first, is_new] = flavors.try_emplace(quota->flavor.value, origin); is_new) {
          quotas.push_back(*quota);
        } else {
          report_twice(
              Code::Duplicate,
              fmt::format("{} has two quotas of flavor `{}`", level.description, quota->flavor.value), origin,
              first->second);
        }
      }
    });
    if (level.object) add_quotas(*level.object, std::move(quotas), *budget_);
    check_opt_outs(body, level);
  }

  void settle_setting(const Setting& setting, const Origin& origin, const Level& level,
                      std::optional<Origin>& first) {
    if (first) {
      report_twice(Code::Conflict,
                   fmt::format("`{}` is set twice for {}", spell(setting.key), level.description), origin,
                   *first);
      return;
    }
    first = origin;
    if (setting.key == SettingKey::Weight && can_hold(level, "a weight", origin))
      level.object->weight = {std::get<Quantity>(setting.value), origin.span};
    if (setting.key == SettingKey::Metadata && can_hold(level, "metadata", origin))
      add_metadata(level.object->meta, std::get<Metadata>(setting.value));
  }

  /// The bodies above a level, from the nearest. Cohorts may form a cycle, which is then followed once.
  std::vector<const Body*> bodies_above(const Level& level) const {
    std::vector<const Body*> bodies;
    llvm::SmallPtrSet<const QuotaOwner*, 8> seen = {level.object};
    const QuotaOwner* holder = level.object;
    while (holder != nullptr && holder->parent && budget_->spend(1, level.span)) {
      const std::string& name = holder->parent->value;
      holder = cohort_object(name);
      if (holder != nullptr && !seen.insert(holder).second) break;
      if (const auto found = levels_->cohorts.find(name); found != levels_->cohorts.end())
        bodies.push_back(&found->second);
    }
    bodies.push_back(&levels_->everywhere);
    return bodies;
  }

  void check_opt_outs(const Body& body, const Level& level) {
    if (body.without.empty() || !symbols_->is_complete()) return;
    Walk inherited = new_walk();
    for (const Body* above : bodies_above(level))
      inherited.walk(*above, level.span, [](const Item&, const Trail&) {});
    inherited.leave_level();
    for (const ast::Statement* statement : body.without) {
      const auto& without = *statement->as<ast::Without>();
      if (inherited.is_closed(without.id) || budget_->is_spent()) continue;
      diagnostics_->warning(
          Code::Conflict, statement->span,
          fmt::format("{} does not inherit policy `{}`", level.description, without.policy.value),
          "this has no effect");
    }
  }

  void inherit(const Body& own, const Level& level, Queue& queue) {
    EffectiveSettings settings;
    const auto take = [&](const Item& item, const Trail& trail) {
      if (const auto* rule = std::get_if<PreemptionRule>(&item.content)) {
        queue.preemption.push_back({rule->scope, rule->when, origin_of(rule->span, trail).span});
      } else if (const auto* other = std::get_if<Rule>(&item.content)) {
        queue.rules.emplace_back(*other).span = origin_of(other->span, trail).span;
      } else if (const auto* setting = std::get_if<Setting>(&item.content)) {
        const std::size_t key = std::to_underlying(setting->key);
        if (!level.written[key] && !settings[key].value)
          settings[key] = {setting, origin_of(setting->span, trail).span};
      }
    };

    std::vector<const Body*> bodies = bodies_above(level);
    bodies.insert(bodies.begin(), &own);
    Walk reached = new_walk();
    for (const Body* body : bodies) {
      reached.walk(*body, level.span, take);
      if (!budget_->spend(body->without.size(), level.span)) return;
      reached.leave_level();
      for (const ast::Statement* without : body->without) reached.close(without->as<ast::Without>()->id);
    }
    apply_settings(settings, queue, policy_->local_queues, *budget_);
  }

  const Levels* levels_;
  const Policies* policies_;
  const Symbols* symbols_;
  Policy* policy_;
  Budget* budget_;
  Diagnostics* diagnostics_;
};

}  // namespace

void push_down(const Levels& levels, const Policies& policies, const Symbols& symbols, Policy& policy,
               Budget& budget, Diagnostics& diagnostics) {
  Inheritance(levels, policies, symbols, policy, budget, diagnostics).run();
}

}  // namespace kueuec::language
