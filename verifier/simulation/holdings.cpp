#include "verifier/simulation/holdings.h"

namespace kueuec::verifier {

std::map<FlavorResource, Amount> quota_held_by(const Table& table, const Admission& admission) {
  std::map<FlavorResource, Amount> held;
  for (const PodSetAssignment& pods : admission.pod_sets) {
    for (const auto& [resource, amount] : pods.usage) {
      if (amount.is_positive())
        held[{table.find_flavor(pods.flavors.at(resource)), table.find_resource(resource)}] += amount;
    }
  }
  return held;
}

}  // namespace kueuec::verifier
