#include "compiler/jobs/device_prices.h"

#include <expected>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/cel/selector.h"

namespace kueuec {
namespace {

using Mappings = std::vector<const DeviceMapping*>;
using Devices = std::vector<const Device*>;

DeviceBill refused(std::string why) { return {.refusal = std::move(why)}; }
DeviceBill lacking(std::string what) { return {.refusal = std::move(what), .lacks_object = true}; }
DeviceBill unmodelled(const std::string& why) { return {.refusal = why, .doubt = why}; }

/// A refusal that is certain says more than one that is not.
void add(DeviceBill& bill, const DeviceBill& more) {
  for (const auto& [resource, quantity] : more.charged)
    bill.charged[resource] = quantity + bill.charged[resource];
  bill.replaced.append_range(more.replaced);
  if (bill.doubt.empty()) bill.doubt = more.doubt;
  if (more.refusal.empty() || (!bill.refusal.empty() && !bill.lacks_object)) return;
  bill.refusal = more.refusal;
  bill.lacks_object = more.lacks_object;
}

Mappings mappings_of(std::string_view device_class, const Policy& policy) {
  Mappings found;
  for (const DeviceMapping& mapping : policy.configuration().device_mappings) {
    if (std::ranges::contains(mapping.classes, device_class)) found.push_back(&mapping);
  }
  return found;
}

bool counts_devices(const DeviceMapping& mapping) {
  return mapping.counters.empty() && mapping.capacities.empty();
}

/// A driver that republishes a pool does so slice by slice, and only all of the latest are the pool.
std::vector<const DeviceSlice*> whole_pools_of(std::string_view driver, const Policy& policy) {
  std::map<std::string_view, std::vector<const DeviceSlice*>> pools;
  for (const DeviceSlice& slice : policy.device_slices) {
    if (slice.driver != driver) continue;
    std::vector<const DeviceSlice*>& latest = pools[slice.pool];
    if (!latest.empty() && latest.front()->generation < slice.generation) latest.clear();
    if (latest.empty() || latest.front()->generation == slice.generation) latest.push_back(&slice);
  }
  std::vector<const DeviceSlice*> slices;
  for (const auto& pool : pools | std::views::values) {
    if (std::cmp_equal(pool.size(), pool.front()->slices_in_pool)) slices.append_range(pool);
  }
  return slices;
}

/// Prices the requests of one claim.
class Quotation {
 public:
  explicit Quotation(const Policy& policy) : policy_(policy) {}

  DeviceBill price(const DeviceRequest& request) {
    if (request.mode == DeviceRequest::Mode::AdminAccess && policy_.kueue_version >= KueueVersion::V020)
      return {};
    if (request.mode != DeviceRequest::Mode::ExactCount)
      return refused(
          fmt::format("it claims devices with `{}`, which quota cannot count", spell(request.mode)));
    const Mappings mappings = mappings_of(request.device_class, policy_);
    if (mappings.empty()) {
      return {.refusal = fmt::format("the Configuration does not map its device class `{}` to a resource",
                                     request.device_class),
              .lacks_object = policy_.configurations.empty()};
    }
    DeviceBill bill;
    if (!request.selectors.empty()) bill = look_for(request);
    for (const DeviceMapping* mapping : mappings) {
      if (counts_devices(*mapping)) add(bill, {{{mapping->resource, Quantity::whole(request.count)}}});
      if (!mapping->capacities.empty())
        add(bill,
            unmodelled(fmt::format("`{}` is charged by capacity, which is not modelled", mapping->resource)));
      for (const DeviceMapping::Counter& counter : mapping->counters)
        add(bill, price_by(counter, mapping->resource, request));
    }
    return bill;
  }

 private:
  using Found = std::expected<Devices, DeviceBill>;

  /// Up to `enough` devices that are not taken, and that the request and `more` select. The error says why
  /// there are fewer than it needs.
  Found select(const DeviceRequest& request, std::vector<std::string> more, const auto& slices,
               const std::set<const Device*>& taken, std::int64_t enough) const {
    const DeviceClass* device_class = find_named(policy_.device_classes, request.device_class);
    if (!device_class)
      return std::unexpected(lacking(fmt::format("there is no DeviceClass `{}`", request.device_class)));
    more.append_range(device_class->selectors);
    more.append_range(request.selectors);
    const std::expected<cel::Selector, std::string> selector = cel::Selector::parse(more);
    if (!selector) return std::unexpected(unmodelled("a selector of its devices " + selector.error()));

    Devices found;
    for (const DeviceSlice* slice : slices) {
      for (const Device& device : slice->devices) {
        if (std::cmp_equal(found.size(), enough)) return found;
        if (taken.contains(&device)) continue;
        const std::expected<bool, cel::Failure> matches = selector->matches(device, slice->driver);
        if (!matches) {
          const std::string why =
              fmt::format("a selector of its devices fails on `{}`: {}", device.name, matches.error().cause);
          return std::unexpected(matches.error().is_ours ? unmodelled(why) : refused(why));
        }
        if (*matches) found.push_back(&device);
      }
    }
    if (std::cmp_greater_equal(found.size(), request.count)) return found;
    return std::unexpected(DeviceBill{
        .refusal = fmt::format("it claims {} of class `{}`, and the ResourceSlices have {} to match",
                               count_of(request.count, "device"), request.device_class, found.size()),
        .lacks_object = policy_.device_slices.empty()});
  }

  /// Quota is not given for devices that do not exist.
  DeviceBill look_for(const DeviceRequest& request) {
    const auto slices =
        policy_.device_slices | std::views::transform([](const DeviceSlice& slice) { return &slice; });
    const Found found = select(request, {}, slices, taken_, request.count);
    if (found) {
      taken_.insert_range(*found);
      return {};
    }
    // The charge does not depend on this search, so a selector that is beyond us holds nothing up.
    return found.error().doubt.empty() ? found.error() : DeviceBill{.doubt = found.error().doubt};
  }

  /// The scheduler may pick any device that matches, so each is charged as the largest.
  DeviceBill price_by(const DeviceMapping::Counter& counter, const std::string& resource,
                      const DeviceRequest& request) const {
    const Found found =
        select(request, {counter.selector}, whole_pools_of(counter.driver, policy_), {}, INT64_MAX);
    if (!found) return found.error();
    std::optional<Quantity> largest;
    for (const Device* device : *found) {
      if (const auto use = device->consumed.find(counter.name); use != device->consumed.end())
        largest = std::max(largest, std::optional(use->second));
    }
    if (!largest) return refused(fmt::format("no device that it claims has the counter `{}`", counter.name));
    return {{{resource, *largest * Quantity::whole(request.count)}}};
  }

  const Policy& policy_;
  std::set<const Device*> taken_;
};

const DeviceClass* class_behind(std::string_view resource, const Policy& policy) {
  const DeviceClass* latest = nullptr;
  for (const DeviceClass& device_class : policy.device_classes) {
    if (device_class.extended_resource == resource &&
        (latest == nullptr || device_class.created > latest->created))
      latest = &device_class;
  }
  return latest;
}

DeviceBill bill_for_extended(const std::string& resource, Quantity quantity, const Policy& policy) {
  const DeviceClass* device_class = quantity.is_zero() ? nullptr : class_behind(resource, policy);
  if (!device_class) return {};
  const Mappings mappings = mappings_of(device_class->meta.name, policy);
  if (mappings.empty()) return {{{resource, quantity}}, {resource}};
  if (counts_devices(*mappings.front())) return {{{mappings.front()->resource, quantity}}, {resource}};
  return refused(fmt::format("`{}` stands for device class `{}`, whose quota needs a ResourceClaimTemplate",
                             resource, device_class->meta.name));
}

}  // namespace

DeviceBill DevicePrices::bill_for(std::span<const DeviceClaim> claims, const ResourceList& requests,
                                  std::string_view namespace_name) {
  DeviceBill bill;
  for (const DeviceClaim& claim : claims) add(bill, bill_for(claim, namespace_name));
  if (policy_->device_classes.empty()) return bill;
  for (const auto& [resource, quantity] : requests)
    add(bill, bill_for_extended(resource, quantity, *policy_));
  return bill;
}

DeviceBill DevicePrices::bill_for(const DeviceClaim& claim, std::string_view namespace_name) {
  if (claim.is_shared) {
    return refused(fmt::format("it names the ResourceClaim `{}`, and quota counts only what templates claim",
                               claim.name));
  }
  const std::vector<DeviceRequest>* requests = &claim.requests;
  if (requests->empty()) {
    if (policy_->configuration().device_mappings.empty()) {
      return {.refusal = "it claims devices, and the Configuration has no `deviceClassMappings`",
              .lacks_object = policy_->configurations.empty()};
    }
    const ClaimTemplate* found = find_named(policy_->claim_templates, claim.name, namespace_name);
    if (!found)
      return lacking(fmt::format("there is no ResourceClaimTemplate `{}/{}`", namespace_name, claim.name));
    requests = &found->requests;
  }
  const auto [known, is_new] = known_.try_emplace(*requests);
  if (is_new) {
    Quotation quotation(*policy_);
    for (const DeviceRequest& request : *requests) add(known->second, quotation.price(request));
  }
  return known->second;
}

}  // namespace kueuec
