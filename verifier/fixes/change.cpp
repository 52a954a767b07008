#include "verifier/fixes/change.h"

#include "compiler/language/standard_library.h"
#include "compiler/policy/validate.h"

namespace kueuec::fixes {
namespace {

/// Calls `visit` with the member of Policy that lists objects of a kind.
auto with_list(Target::Kind kind, auto visit) {
  switch (kind) {
    case Target::Kind::Queue: return visit(&Policy::queues);
    case Target::Kind::Cohort: return visit(&Policy::cohorts);
    case Target::Kind::Flavor: return visit(&Policy::flavors);
    case Target::Kind::Priority: return visit(&Policy::priorities);
  }
  std::unreachable();
}

/// If one group has the flavor and another the resource, this leaves the quota node invalid.
ResourceQuota& flavor_resource_in(QuotaOwner& quota_node, const std::string& flavor,
                                  const std::string& resource) {
  const auto name_of = [](const FlavorQuota& quota) -> const std::string& { return quota.flavor.value; };
  auto group = std::ranges::find_if(quota_node.groups, [&](const ResourceGroup& other) {
    return std::ranges::contains(other.flavors, flavor, name_of) ||
           std::ranges::contains(other.resources, resource, &Reference::value);
  });
  if (group == quota_node.groups.end()) group = quota_node.groups.emplace(group);
  auto covered = std::ranges::find(group->resources, resource, &Reference::value);
  if (covered == group->resources.end()) covered = group->resources.insert(covered, {resource});
  auto quota = std::ranges::find(group->flavors, flavor, name_of);
  if (quota == group->flavors.end()) quota = group->flavors.insert(quota, {.flavor = {flavor}});
  for (FlavorQuota& each : group->flavors) {
    while (each.resources.size() < group->resources.size())
      each.resources.push_back({{group->resources[each.resources.size()].value}});
  }
  return quota->resources[covered - group->resources.begin()];
}

void act(const SetQuota& action, QuotaOwner& quota_node) {
  ResourceQuota& flavor_resource = flavor_resource_in(quota_node, action.flavor, action.resource);
  // It is what the edited text will be read as, down to its being in powers of two.
  const Spanned<Quantity> quantity{Quantity::parse(show_amount(action.amount, action.resource)).value()};
  switch (action.field) {
    case QuotaField::Nominal: flavor_resource.nominal = quantity; break;
    case QuotaField::BorrowingLimit: flavor_resource.borrowing_limit = quantity; break;
    case QuotaField::LendingLimit: flavor_resource.lending_limit = quantity; break;
  }
}

void act(const SetVictims& action, Queue& queue) {
  std::erase_if(queue.preemption, [&](const PreemptionRule& rule) {
    return action.victims == Victims::Nobody ? applies_to(rule, action.scope) : rule.scope == action.scope;
  });
  if (action.victims != Victims::Nobody)
    queue.preemption.push_back({action.scope, condition_for(action.victims)});
}

void act(const SetScan& action, Queue& queue) {
  (action.when_borrowing ? queue.when_borrowing : queue.when_preempting) = {action.choice};
}

void act(const SetWeight& action, QuotaOwner& quota_node) {
  quota_node.weight = {Quantity::whole(static_cast<std::int64_t>(action.amount.units()))};
}

void act(const SetPriority& action, PriorityClass& priority) { priority.value = action.value; }
void act(QueueingStrategy strategy, Queue& queue) { queue.strategy = {strategy}; }
void act(StopPolicy stop, Queue& queue) { queue.stop = {stop}; }
void act(const Selector& selector, Queue& queue) { queue.namespaces = {selector}; }

void act(const Toleration& toleration, Flavor& flavor) {
  if (!std::ranges::contains(flavor.tolerations, toleration)) flavor.tolerations.push_back(toleration);
}

bool make(const UsePolicy& use, Policy& policy) {
  const std::vector<Rule> rules = queue_using(use.policy).rules;
  return std::ranges::all_of(use.queues, [&](const std::string& name) {
    const Queue* queue = find_named(policy.queues, name);
    if (queue) policy.queues[queue - policy.queues.data()].rules.append_range(rules);
    return queue != nullptr && !queue->meta.is_context;
  });
}

bool make(const Change& change, Policy& policy) {
  if (const auto* use = std::get_if<UsePolicy>(&change.action)) return make(*use, policy);
  return with_list(change.target.kind, [&](auto list) {
    auto& objects = policy.*list;
    const auto* found = find_named(objects, change.target.name);
    if (!found || found->meta.is_context) return false;
    auto& object = objects[found - objects.data()];
    const auto act_on_object = [&](const auto& action) {
      constexpr bool suits = requires { act(action, object); };
      if constexpr (suits) act(action, object);
      return suits;
    };
    return std::visit(act_on_object, change.action);
  });
}

}  // namespace

Condition condition_for(Victims victims) {
  switch (victims) {
    case Victims::Nobody: return Condition::any({});
    case Victims::LowerPriority: return Condition::test(Input::PriorityGap, Comparison::Less);
    case Victims::Anyone: return {};
  }
  std::unreachable();
}

std::optional<Policy> with_changes(Policy policy, std::span<const Change> changes) {
  if (!std::ranges::all_of(changes, [&](const Change& change) { return make(change, policy); }))
    return std::nullopt;
  Diagnostics problems;
  for (const Target& target : targets_of(changes)) validate(only(target, policy), problems);
  if (problems.has_errors()) return std::nullopt;
  return policy;
}

bool has_rules(const Policy& policy) {
  return std::ranges::any_of(policy.queues, [](const Queue& queue) { return !queue.rules.empty(); });
}

std::set<Target> targets_of(std::span<const Change> changes) {
  std::set<Target> targets;
  for (const Change& change : changes) targets.insert(change.target);
  return targets;
}

Policy only(const Target& target, const Policy& policy) {
  Policy part;
  with_list(target.kind, [&](auto list) { (part.*list).push_back(*find_named(policy.*list, target.name)); });
  return part;
}

std::vector<SetQuota> quota_settings_of(const Policy& policy) {
  std::vector<SetQuota> settings;
  for (const ResourceGroup& group :
       policy.queues.empty() ? policy.cohorts.front().groups : policy.queues.front().groups) {
    for (const FlavorQuota& flavor : group.flavors) {
      for (const ResourceQuota& quota : flavor.resources) {
        const std::string& resource = quota.resource.value;
        const auto add = [&](QuotaField field, const std::optional<Spanned<Quantity>>& number) {
          if (number)
            settings.push_back({flavor.flavor.value, resource, field, number->value.as_quota(resource)});
        };
        add(QuotaField::Nominal, quota.nominal);
        add(QuotaField::BorrowingLimit, quota.borrowing_limit);
        add(QuotaField::LendingLimit, quota.lending_limit);
      }
    }
  }
  return settings;
}

const Metadata* find_metadata(const Target& target, const Policy& policy) {
  return with_list(target.kind, [&](auto list) {
    const auto* found = find_named(policy.*list, target.name);
    return found ? &found->meta : nullptr;
  });
}

}  // namespace kueuec::fixes
