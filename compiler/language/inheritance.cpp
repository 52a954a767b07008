#include "compiler/language/inheritance.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "compiler/language/quota.h"

namespace kueuec::language {
namespace {

/// The `use`s through which an item is reached, from the outermost.
using Trail = std::vector<Use>;

/// Walks bodies, putting the items of each policy in the place of its `use`.
///
/// A walk enters a policy once, however many paths lead to it. So a policy says the same thing when it is
/// used twice, and the work cannot be exponential.
class Expansion {
 public:
  using Visit = llvm::function_ref<void(const Item&, const Trail&)>;

  Expansion(const Policies& policies, Budget& budget) : policies_(&policies), budget_(&budget) {}

  /// `owner` is blamed if the budget runs out.
  void walk(const Body& body, Span owner, Visit visit) {
    for (const Item& item : body.items) {
      if (!budget_->spend(item.size, trail_.empty() ? owner : trail_.front().span)) return;
      const auto* use = std::get_if<Use>(&item.content);
      if (!use) {
        visit(item, trail_);
      } else if (trail_.size() >= max_depth) {
        budget_->report(too_deep(*use));
      } else if (closed_.insert(std::to_underlying(use->policy)).second) {
        trail_.push_back(*use);
        walk((*policies_)[use->policy].body, owner, visit);
        trail_.pop_back();
      }
    }
  }

  /// Keeps the rest of the walk out of a policy.
  void close(PolicyId policy) { closed_.insert(std::to_underlying(policy)); }
  bool is_closed(PolicyId policy) const { return closed_.contains(std::to_underlying(policy)); }

 private:
  const Policies* policies_;
  Budget* budget_;
  llvm::SmallDenseSet<std::uint32_t, 8> closed_;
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
    QuotaHolder* object = nullptr;
    PerSetting<std::optional<Span>> written;
  };

  Expansion expansion() const { return {*policies_, *budget_}; }

  Cohort* cohort_object(std::string_view name) const {
    const Symbol* symbol = symbols_->find(ExternalKind::Cohort, name);
    return symbol && symbol->index ? &policy_->cohorts[*symbol->index] : nullptr;
  }

  /// What the author wrote for an item: the item itself, or the `use` that took it from the standard library.
  Origin origin_of(Span span, Trail trail) const {
    while (!trail.empty() && (*policies_)[trail.back().policy].is_standard) {
      span = trail.back().span;
      trail.pop_back();
    }
    return {span, std::move(trail)};
  }

  void show(Diagnostic& diagnostic, const Origin& origin, std::string text) const {
    diagnostic.label(origin.span, std::move(text));
    for (const Use& use : origin.trail | std::views::reverse) {
      diagnostic.label(
          use.span, fmt::format("`{}` is expanded here", (*policies_)[use.policy].declaration->name.value));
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
    expansion().walk(body, level.span, [&](const Item& item, const Trail& trail) {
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
  }

  /// The bodies above a level, from the nearest. Cohorts may form a cycle, which is then followed once.
  std::vector<const Body*> bodies_above(const Level& level) const {
    std::vector<const Body*> bodies;
    llvm::SmallPtrSet<const QuotaHolder*, 8> seen = {level.object};
    const QuotaHolder* holder = level.object;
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
    Expansion inherited = expansion();
    for (const Body* above : bodies_above(level))
      inherited.walk(*above, level.span, [](const Item&, const Trail&) {});
    for (const Use& without : body.without) {
      if (inherited.is_closed(without.policy) || budget_->is_spent()) continue;
      diagnostics_->warning(Code::Conflict, without.span,
                            fmt::format("{} does not inherit policy `{}`", level.description,
                                        (*policies_)[without.policy].declaration->name.value),
                            "this has no effect");
    }
  }

  void inherit(const Body& own, const Level& level, Queue& queue) {
    EffectiveSettings settings;
    const auto take = [&](const Item& item, const Trail& trail) {
      if (const auto* rule = std::get_if<PreemptionRule>(&item.content)) {
        queue.preemption.push_back({rule->scope, rule->when, origin_of(rule->span, trail).span});
      } else if (const auto* setting = std::get_if<Setting>(&item.content)) {
        const std::size_t key = std::to_underlying(setting->key);
        if (!level.written[key] && !settings[key].value)
          settings[key] = {setting, origin_of(setting->span, trail).span};
      }
    };

    std::vector<const Body*> bodies = bodies_above(level);
    bodies.insert(bodies.begin(), &own);
    Expansion reached = expansion();
    for (const Body* body : bodies) {
      reached.walk(*body, level.span, take);
      if (!budget_->spend(body->without.size(), level.span)) return;
      for (const Use& without : body->without) reached.close(without.policy);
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
