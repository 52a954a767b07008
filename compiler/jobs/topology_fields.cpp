#include "compiler/jobs/topology_fields.h"

#include <algorithm>

#include "compiler/base/label_fields.h"

namespace kueuec {
namespace {

constexpr std::int32_t max_domains_in_slice = 100'000;

/// One level's value for each of a slice's domains.
std::vector<std::string> read_level_values(const Field& field, std::size_t count) {
  if (const Field universal = field["universal"]) return std::vector(count, universal.string());
  const Field individual = field["individual"];
  const std::string prefix = individual["prefix"].string();
  const std::string suffix = individual["suffix"].string();
  std::vector<std::string> values = individual["roots"].strings();
  if (values.size() != count) field.refuse("must have one value for each domain");
  values.resize(count);
  for (std::string& value : values) value.insert(0, prefix).append(suffix);
  return values;
}

void read_slice(const Field& slice, std::vector<DomainAssignment>& domains) {
  const std::int32_t count = slice.required("domainCount").int32().value_or(0);
  if (count < 0 || count > max_domains_in_slice) {
    slice["domainCount"].refuse("is out of range");
    return;
  }
  std::vector<DomainAssignment> added(static_cast<std::size_t>(count),
                                      {.count = slice["podCounts"]["universal"].int32().value_or(0)});
  const std::vector<Field> counts = slice["podCounts"]["individual"].items();
  for (std::size_t i = 0; i < std::min(counts.size(), added.size()); ++i)
    added[i].count = counts[i].int32().value_or(0);
  for (const Field& level : slice["valuesPerLevel"].items()) {
    std::vector<std::string> values = read_level_values(level, added.size());
    for (std::size_t i = 0; i < added.size(); ++i) added[i].values.push_back(std::move(values[i]));
  }
  domains.append_range(added);
}

}  // namespace

std::vector<SliceConstraint> read_slice_constraints(const Field& list) {
  std::vector<SliceConstraint> slices;
  for (const Field& layer : list.items())
    slices.push_back({layer.required("topology").string(), layer.required("size").int32().value_or(1)});
  return slices;
}

TopologyRequest read_topology_request(const Field& field) {
  if (!field) return {};
  field.allow_only({"required", "preferred", "unconstrained", "podSetGroupName",
                    "podSetSliceRequiredTopology", "podSetSliceSize",
                    "podsetSliceRequiredTopologyConstraints", "podIndexLabel", "subGroupIndexLabel",
                    "subGroupCount"});
  TopologyRequest request{field["required"].string(), field["preferred"].string(),
                          field["unconstrained"].boolean().value_or(false),
                          read_slice_constraints(field["podsetSliceRequiredTopologyConstraints"]),
                          field["podSetGroupName"].string()};
  if (const Field level = field["podSetSliceRequiredTopology"]; level && request.slices.empty()) {
    request.slices.push_back({level.string(), field.required("podSetSliceSize").int32().value_or(1)});
  }
  return request;
}

Value write_topology_request(const TopologyRequest& request) {
  if (request == TopologyRequest()) return {};
  Value slices = write_list(request.slices, [](const SliceConstraint& slice) {
    return Value::object({{"topology", slice.level}, {"size", slice.size}});
  });
  const bool has_one_layer = request.slices.size() == 1;
  return Value::object(
      {{"required", unless_empty(request.required)},
       {"preferred", unless_empty(request.preferred)},
       {"unconstrained", request.unconstrained ? true : Value()},
       {"podSetGroupName", unless_empty(request.group)},
       {"podSetSliceRequiredTopology", has_one_layer ? request.slices.front().level : Value()},
       {"podSetSliceSize", has_one_layer ? request.slices.front().size : Value()},
       {"podsetSliceRequiredTopologyConstraints", has_one_layer ? Value() : std::move(slices)}});
}

void read_topology_assignment(const Field& field, PodSetAssignment& assignment) {
  assignment.levels = field["levels"].strings();
  for (const Field& domain : field["domains"].items())
    assignment.domains.push_back({domain["values"].strings(), domain["count"].int32().value_or(0)});
  for (const Field& slice : field["slices"].items()) read_slice(slice, assignment.domains);
  const auto is_malformed = [&](const DomainAssignment& domain) {
    return domain.count < 0 || domain.values.empty() || domain.values.size() != assignment.levels.size();
  };
  if (std::erase_if(assignment.domains, is_malformed) > 0)
    field.refuse("has a domain that does not match its levels");
}

Value write_topology_assignment(const PodSetAssignment& assignment) {
  if (assignment.domains.empty()) return {};
  const auto universal_or = [](const Value& list, const Value& individual) {
    const bool are_all_same =
        std::ranges::adjacent_find(list.items(), std::not_equal_to()) == list.items().end();
    return Value::object(
        {are_all_same ? Member{"universal", list.items().front()} : Member{"individual", individual}});
  };
  Value::Array values_per_level(assignment.levels.size());
  for (std::size_t level = 0; level < values_per_level.size(); ++level) {
    Value values =
        write_list(assignment.domains, [&](const DomainAssignment& domain) { return domain.values[level]; });
    values_per_level[level] = universal_or(values, Value::object({{"roots", values}}));
  }
  Value slice = Value::object(
      {{"domainCount", assignment.domains.size()}, {"valuesPerLevel", std::move(values_per_level)}});
  const Value counts =
      write_list(assignment.domains, [](const DomainAssignment& domain) { return domain.count; });
  slice.at("podCounts") = universal_or(counts, counts);
  return Value::object({{"levels", write_list(assignment.levels, std::identity())},
                        {"slices", Value::Array{std::move(slice)}}});
}

}  // namespace kueuec
