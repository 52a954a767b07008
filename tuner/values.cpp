#include "tuner/values.h"

namespace kueuec::tuner {

using fixes::QuotaField;

const QuotaOwner& owner_in(const Policy& policy, const fixes::Target& target) {
  if (target.kind == fixes::Target::Kind::Queue) return *find_named(policy.queues, target.name);
  return *find_named(policy.cohorts, target.name);
}

std::optional<Amount> quota_of(const QuotaOwner& owner, std::string_view flavor, std::string_view resource,
                               QuotaField field) {
  for (const ResourceGroup& group : owner.groups) {
    for (const FlavorQuota& quotas : group.flavors) {
      for (const ResourceQuota& quota : quotas.resources) {
        if (quotas.flavor.value != flavor || quota.resource.value != resource) continue;
        if (field == QuotaField::Nominal) return quota.nominal.value.as_quota(resource);
        const auto& limit = field == QuotaField::BorrowingLimit ? quota.borrowing_limit : quota.lending_limit;
        return limit ? std::optional(limit->value.as_quota(resource)) : std::nullopt;
      }
    }
  }
  return std::nullopt;
}

Amount total_quota(const Policy& policy, std::string_view flavor, std::string_view resource) {
  Amount total;
  const auto add = [&](const QuotaOwner& owner) {
    total += quota_of(owner, flavor, resource, QuotaField::Nominal).value_or(Amount());
  };
  std::ranges::for_each(policy.queues, add);
  std::ranges::for_each(policy.cohorts, add);
  return total;
}

Quantity weight_of(const QuotaOwner& owner) {
  return owner.weight ? owner.weight->value : Quantity::whole(1);
}

}  // namespace kueuec::tuner
