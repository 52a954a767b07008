#include "compiler/base/label_fields.h"

namespace kueuec {

std::vector<Requirement> read_requirements(const Field& list) {
  std::vector<Requirement> requirements;
  for (const Field& item : list.items()) {
    item.allow_only({"key", "operator", "values"});
    const Field key = item.required("key");
    if (const auto op = item.required("operator").choice<Operator>(); op && key) {
      requirements.push_back({key.string(), *op, item["values"].strings()});
    }
  }
  return requirements;
}

Selector read_selector(const Field& field) {
  field.allow_only({"matchLabels", "matchExpressions"});
  return {field["matchLabels"].labels(), read_requirements(field["matchExpressions"])};
}

std::vector<Taint> read_taints(const Field& list) {
  std::vector<Taint> taints;
  for (const Field& item : list.items()) {
    item.allow_only({"key", "value", "effect", "timeAdded"});
    const Field key = item.required("key");
    if (const auto effect = item.required("effect").choice<TaintEffect>(); effect && key) {
      taints.push_back({key.string(), item["value"].string(), *effect});
    }
  }
  return taints;
}

std::vector<Toleration> read_tolerations(const Field& list) {
  std::vector<Toleration> tolerations;
  for (const Field& item : list.items()) {
    item.allow_only({"key", "operator", "value", "effect", "tolerationSeconds"});
    Toleration& toleration = tolerations.emplace_back();
    toleration.key = item["key"].string();
    toleration.value = item["value"].string();
    toleration.seconds = item["tolerationSeconds"].int64();
    // An empty string is how Go leaves these two unset.
    if (item["operator"].reference())
      toleration.op = item["operator"].choice<TolerationOperator>().value_or(toleration.op);
    if (item["effect"].reference()) toleration.effect = item["effect"].choice<TaintEffect>();
  }
  return tolerations;
}

Value write_labels(const Labels& labels) {
  Value map;
  for (const auto& [key, value] : labels) map.at(key) = value;
  return map;
}

Value write_resources(const ResourceList& resources) {
  Value map;
  for (const auto& [name, quantity] : resources) map.at(name) = quantity.str();
  return map;
}

Value write_requirements(std::span<const Requirement> requirements) {
  return write_list(requirements, [](const Requirement& requirement) {
    return Value::object({{"key", requirement.key},
                          {"operator", spell(requirement.op)},
                          {"values", write_list(requirement.values, std::identity())}});
  });
}

Value write_selector(const Selector& selector) {
  return Value::object({{"matchLabels", write_labels(selector.match_labels)},
                        {"matchExpressions", write_requirements(selector.requirements)}});
}

Value write_taints(std::span<const Taint> taints) {
  return write_list(taints, [](const Taint& taint) {
    return Value::object(
        {{"key", taint.key}, {"value", unless_empty(taint.value)}, {"effect", spell(taint.effect)}});
  });
}

Value write_tolerations(std::span<const Toleration> tolerations) {
  return write_list(tolerations, [](const Toleration& toleration) {
    return Value::object({{"key", unless_empty(toleration.key)},
                          {"operator", spell(toleration.op)},
                          {"value", unless_empty(toleration.value)},
                          {"effect", unless_empty(toleration.effect ? spell(*toleration.effect) : "")},
                          {"tolerationSeconds", write_optional(toleration.seconds)}});
  });
}

Value unless_empty(std::string_view text) { return text.empty() ? Value() : Value(text); }

}  // namespace kueuec
