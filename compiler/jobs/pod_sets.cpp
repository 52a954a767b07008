#include "compiler/jobs/pod_sets.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/misspellings.h"
#include "compiler/base/text.h"
#include "compiler/jobs/pod_template.h"

namespace kueuec {
namespace {

/// A field that may be absent. One that is misspelt would silently be taken as that.
Field optional_field(const Path& path, const Field& base) {
  const Field field = path.in(base);
  if (!field && !path.empty()) refuse_misspellings(path.parent().in(base), {field.name()});
  return field;
}

std::optional<std::int32_t> read_number(const Path& path, const Field& base) {
  return path.empty() ? std::nullopt : optional_field(path, base).int32();
}

std::int32_t multiply(std::span<const PodSetRule::Factor> factors, const Field& base) {
  std::int64_t product = 1;
  for (const PodSetRule::Factor& factor : factors) {
    const std::int32_t written = read_number(factor.at, base).value_or(factor.fallback);
    const std::int32_t capped = std::min(written, read_number(factor.at_most, base).value_or(written));
    // Validation reports it, in the same words as for any other workload.
    if (capped < 0) return capped;
    product *= std::max({capped, factor.floor, read_number(factor.at_least, base).value_or(0)});
    if (product > std::numeric_limits<std::int32_t>::max()) {
      base.refuse("has more pods than can be counted");
      return 0;
    }
  }
  return static_cast<std::int32_t>(product);
}

FoundPodSet read_pod_set(const PodSetRule& rule, const std::string& name, const Field& base,
                         const Path& place) {
  const Field pod_template = rule.pod_template.required_in(base);
  return {.name = llvm::StringRef(name).lower(),
          .count = multiply(rule.count, base),
          .pod_template = pod_template.value(),
          .path = place / rule.pod_template,
          .ranking = {rule.rank_label, rule.subgroup_label, multiply(rule.subgroups, base)},
          .span = pod_template.key_span()};
}

/// The operators take a role in any case. The pods of one that is not known would run without quota.
void read_roles(const PodSetRule& rule, const Field& roles, std::vector<FoundPodSet>& found) {
  const std::vector<Field> entries = roles.entries();
  const auto is_for = [](const Field& entry, std::string_view role) {
    return llvm::StringRef(entry.name()).equals_insensitive(role);
  };
  for (const std::string& role : rule.roles) {
    for (const Field& entry : entries) {
      if (entry && is_for(entry, role))
        found.push_back(read_pod_set(rule, role, entry, rule.within / entry.name()));
    }
  }
  for (const Field& entry : entries) {
    if (std::ranges::none_of(rule.roles, std::bind_front(is_for, entry)))
      entry.refuse("is not one of the roles " + join_words(rule.roles), Code::UnknownField);
  }
}

}  // namespace

std::vector<FoundPodSet> find_described_pod_sets(const KindDescription& kind, const Field& job) {
  std::vector<FoundPodSet> found;
  for (const PodSetRule& rule : kind.pod_sets) {
    const Field base = rule.roles.empty() ? optional_field(rule.within, job) : rule.within.required_in(job);
    if (!rule.roles.empty()) {
      read_roles(rule, base, found);
    } else if (rule.is_for_each) {
      std::size_t index = 0;
      for (const Field& item : base.items())
        found.push_back(
            read_pod_set(rule, rule.name_at.required_in(item).string(), item, rule.within.item(index++)));
    } else if (base) {
      found.push_back(read_pod_set(rule, rule.name, base, rule.within));
    }
  }
  return found;
}

std::vector<FoundPodSet> PodSetAdapter::find(const KindDescription& kind, const Field& job,
                                             const Value& /*companion*/) const {
  return find_described_pod_sets(kind, job);
}

void PodSetAdapter::adjust(Value& job, const FoundPodSet& found, const Value& wanted) const {
  Value& written = found.path.make_in(job);
  // The operator would have made this template itself.
  if (written.is_null()) written = found.pod_template;
  copy_adjustable_parts(wanted, written);
}

}  // namespace kueuec
