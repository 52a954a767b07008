#include "compiler/jobs/pod_group.h"

#include <map>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>

#include "compiler/base/json.h"
#include "compiler/jobs/job.h"

namespace kueuec {
namespace {

constexpr std::size_t shape_length = 8;

Value shapes_of(const Value& containers) {
  Value shapes;
  for (const Value& container : containers.items()) {
    shapes.mutable_items().emplace_back(
        Value::Object{{"ports", container["ports"]},
                      {"resources", Value::Object{{"requests", container["resources"]["requests"]}}}});
  }
  return shapes;
}

void check_agreement(const Value& pod, const Value& first, Diagnostics& diagnostics) {
  for (const auto& [section, key] :
       {std::pair("labels", queue_name_label), std::pair("annotations", pod_group_size_annotation)}) {
    const Value& value = pod["metadata"][section][key];
    if (value == first["metadata"][section][key]) continue;
    diagnostics.error(Code::Conflict, (value.is_null() ? pod["metadata"] : value).span(),
                      fmt::format("the pods of the group `{}` disagree on `{}`", pod_group_of(pod), key));
  }
}

}  // namespace

std::string_view pod_group_of(const Value& pod) {
  const std::string_view annotation = pod["metadata"]["annotations"][pod_group_key].text();
  return annotation.empty() ? pod["metadata"]["labels"][pod_group_key].text() : annotation;
}

std::optional<std::int32_t> pod_group_size(const Value& pod) {
  std::int32_t size = 0;
  const bool is_number =
      llvm::to_integer(pod["metadata"]["annotations"][pod_group_size_annotation].text(), size, 10);
  return is_number && size > 0 ? std::optional(size) : std::nullopt;
}

bool asks_for_fast_admission(const Value& pod) {
  return pod["metadata"]["annotations"][fast_admission_annotation].text() == "true";
}

std::string shape_of(const Value& pod_spec) {
  // The text must be Kueue's to the byte, nulls and order included: either may meet the other's groups.
  Value shape;
  for (const std::string_view key :
       {"affinity", "containers", "initContainers", "nodeSelector", "overhead", "priority", "resourceClaims",
        "resources", "runtimeClassName", "tolerations", "topologySpreadConstraints"}) {
    const Value& value = pod_spec[key];
    if (key != "resources") {
      shape.at(key) = key.ends_with("ontainers") ? shapes_of(value) : value;
    } else if (!value.is_null()) {
      shape.at(key) = value["requests"];
    }
  }
  const std::string text = to_json(Value::object({{"spec", std::move(shape)}}));
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)), /*LowerCase=*/true)
      .substr(0, shape_length);
}

std::string role_of(const Value& pod) {
  const std::string_view given = pod["metadata"]["annotations"][role_annotation].text();
  return given.empty() ? shape_of(pod["spec"]) : std::string(given);
}

std::vector<FoundPodSet> find_group_pod_sets(std::span<const Value* const> pods, Diagnostics& diagnostics) {
  const Value& first = *pods.front();
  const std::optional<std::int32_t> size = pod_group_size(first);
  if (!size) {
    diagnostics.error(
        Code::MissingField, first["metadata"].span(),
        fmt::format("a pod of a group needs a number above 0 in `{}`", pod_group_size_annotation));
  }
  const bool is_fast = asks_for_fast_admission(first);
  std::map<std::string, FoundPodSet> roles;
  for (const Value* pod : pods) {
    check_agreement(*pod, first, diagnostics);
    const auto [role, is_new] = roles.try_emplace(role_of(is_fast ? first : *pod));
    FoundPodSet& pod_set = role->second;
    if (is_new) {
      pod_set = find_described_pod_sets(built_in_kind(pod_framework), {*pod, "Pod", diagnostics}).front();
      pod_set.name = role->first;
    } else {
      ++pod_set.count;
    }
    if (is_fast) pod_set.count = size.value_or(1);
  }
  return {std::from_range, std::views::values(roles) | std::views::as_rvalue};
}

}  // namespace kueuec
