#include "compiler/base/transformation.h"

#include <algorithm>

namespace kueuec {

void add(ResourceList& sum, const ResourceList& more) {
  for (const auto& [resource, quantity] : more) sum[resource] = sum[resource] + quantity;
}

ResourceList charge_for(ResourceList requests, std::span<const std::string> excluded_prefixes,
                        std::span<const Transformation> transformations, KueueVersion version) {
  ResourceList charged = requests;
  std::erase_if(charged, [&](const ResourceList::value_type& request) {
    return std::ranges::any_of(excluded_prefixes,
                               [&](const std::string& prefix) { return request.first.starts_with(prefix); });
  });
  if (version < KueueVersion::V020) requests = charged;
  ResourceList generated;
  for (const Transformation& transformation : transformations) {
    const auto input = requests.find(transformation.input);
    if (input == requests.end()) continue;
    const auto multiplier = requests.find(transformation.multiply_by);
    const Quantity charged_input =
        multiplier == requests.end() ? input->second : input->second * multiplier->second;
    for (const auto& [resource, factor] : transformation.outputs)
      generated[resource] = generated[resource] + charged_input * factor;
    if (transformation.replaces_input) charged.erase(transformation.input);
  }
  for (auto& [resource, quantity] : generated) quantity = std::max(quantity, Quantity());
  add(charged, generated);
  return charged;
}

Amounts to_amounts(const ResourceList& resources) {
  Amounts amounts;
  for (const auto& [resource, quantity] : resources)
    amounts.emplace_hint(amounts.end(), resource, quantity.as_request(resource));
  return amounts;
}

}  // namespace kueuec
