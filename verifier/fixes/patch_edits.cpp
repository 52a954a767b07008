#include "verifier/fixes/patch_edits.h"

#include <ranges>

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "verifier/fixes/layout.h"

namespace kueuec::fixes {
namespace {

QuotaOwner* quota_owner_in(Policy& policy) {
  if (!policy.queues.empty()) return &policy.queues.front();
  return policy.cohorts.empty() ? nullptr : &policy.cohorts.front();
}

/// The manifests may lack a map that only has defaults, so a patch goes no deeper than it is sure to find its
/// way: to the members of `spec`, and within those only through lists.
void add_operations(const Value& before, const Value& after, const std::string& path,
                    std::string& operations) {
  if (before == after) return;
  const bool is_there = path.empty() || path == "/spec" || path.starts_with("/spec/resourceGroups");
  if (after.is_null()) {
    operations += fmt::format("- {{op: remove, path: {}}}\n", path);
  } else if (is_there && !before.items().empty()) {
    for (const auto& [index, item] : std::views::enumerate(after.items())) {
      add_operations(index < std::ssize(before.items()) ? before.items()[index] : Value::null(), item,
                     fmt::format("{}/{}", path, index), operations);
    }
  } else if (is_there && !before.members().empty()) {
    for (const Member& member : after.members())
      add_operations(before[member.key], member.value, path + '/' + member.key, operations);
    for (const Member& member : before.members()) {
      if (after[member.key].is_null()) add_operations(member.value, {}, path + '/' + member.key, operations);
    }
  } else {
    operations += fmt::format("- {{op: add, path: {}, value: {}}}\n", path, to_json(after));
  }
}

}  // namespace

std::vector<TextEdit> draft_in_patched_numbers(const Sources& sources, Revision& revision) {
  std::vector<TextEdit> edits;
  const QuotaOwner* before = quota_owner_in(revision.before);
  QuotaOwner* after = quota_owner_in(revision.after);
  if (before == nullptr) return edits;
  const auto revise = [&](const Spanned<Quantity>& was, Spanned<Quantity>& now, std::string_view resource) {
    const Span span = was.span;
    if (was.value == now.value || !span.is_known() || span.file == revision.name.file) return;
    const std::size_t begin = offset_of(sources, span);
    const char first = char_at(sources.text(span.file), begin);
    const std::size_t quote = first == '"' || first == '\'' ? 1 : 0;
    edits.push_back({span.file, begin + quote, begin + span.length - quote,
                     show_amount(now.value.as_quota(resource), resource)});
    now = was;
  };
  if (before->weight && after->weight) revise(*before->weight, *after->weight, "");
  for (const auto& [old_group, group] : std::views::zip(before->groups, after->groups)) {
    for (const auto& [old_flavor, flavor] : std::views::zip(old_group.flavors, group.flavors)) {
      for (const auto& [was, now] : std::views::zip(old_flavor.resources, flavor.resources)) {
        revise(was.nominal, now.nominal, now.resource.value);
        for (const auto limit : {&ResourceQuota::borrowing_limit, &ResourceQuota::lending_limit}) {
          if (was.*limit && now.*limit) revise(*(was.*limit), *(now.*limit), now.resource.value);
        }
      }
    }
  }
  return edits;
}

std::vector<TextEdit> draft_patches(const Sources& sources, const Value& kustomization,
                                    std::span<const Revision> revisions) {
  Value wanted = kustomization;
  for (const Revision& revision : revisions) {
    const Value after = as_manifest(revision.after);
    std::string operations;
    add_operations(as_manifest(revision.before), after, "", operations);
    if (operations.empty()) continue;
    wanted.at("patches").mutable_items().push_back(Value::object(
        {{"target", Value::object({{"kind", after["kind"]}, {"name", after["metadata"]["name"]}})},
         {"patch", std::move(operations)}}));
  }
  return draft_in_document(sources, kustomization, wanted);
}

}  // namespace kueuec::fixes
