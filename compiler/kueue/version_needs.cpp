#include "compiler/kueue/version_needs.h"

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/kueue/feature_gates.h"

namespace kueuec {
namespace {

/// An earlier Kueue would pass over these, but whoever wrote them has 0.20.
bool speaks_of_alpha_features(const Policy& policy) {
  const auto is_dynamic = [](const QuotaOwner& owner) { return owner.effective_quotas.has_value(); };
  return std::ranges::any_of(policy.cohorts, is_dynamic) ||
         std::ranges::any_of(policy.queues, [&](const Queue& queue) {
           return is_dynamic(queue) ||
                  queue.meta.annotations.contains(std::string(preemption_config_annotation));
         });
}

}  // namespace

std::optional<KueueVersion> read_kueue_version(const Field& field) {
  if (!field) return std::nullopt;
  // To YAML, an unquoted 0.20 is the number 0.2.
  const bool is_twenty = field.value().type() == Value::Type::Number && field.real() == 0.2;
  const std::optional<KueueVersion> version =
      is_twenty ? KueueVersion::V020 : parse_kueue_version(field.value().text());
  if (!version) field.refuse("must be a version of Kueue from 0.14 to 0.20", Code::UnknownVersion);
  return version;
}

void note_new_field(const Field& field, KueueVersion first, VersionRange& range) {
  if (field) range.start_at({first, {ticked(field.name()), field.key_span()}});
}

void choose_kueue_version(Policy& policy, VersionChoice choice, Diagnostics& diagnostics) {
  VersionRange range = std::exchange(policy.accepted_by, {});
  for (const Workload& sample : policy.samples) {
    if (sample.is_object && std::ranges::contains(sample.pod_sets, 0, &PodSet::min_count))
      range.start_at({KueueVersion::V020, {"`minCount` of 0", sample.meta.span}});
  }
  KueueVersion& version = policy.kueue_version = choice.version;
  if (!choice.is_stated && speaks_of_alpha_features(policy)) version = std::max(version, range.last.version);
  if (!choice.is_stated) version = std::max(version, range.first.version);

  const auto refuse = [&](const VersionRange::Bound& bound, std::string_view side) -> Diagnostic& {
    return diagnostics
        .error(Code::UnknownVersion, bound.reason.span,
               fmt::format("Kueue {} has no {}", spell(version), bound.reason.value))
        .with_help(fmt::format("the {} version that has it is {}", side, spell(bound.version)));
  };
  if (version < range.first.version) refuse(range.first, "first");
  if (version > range.last.version) {
    Diagnostic& error = refuse(range.last, "last");
    if (version == range.first.version) error.label(range.first.reason.span, "and no earlier Kueue has this");
  }
  for (Configuration& configuration : policy.configurations)
    judge_feature_gates(configuration, version, diagnostics);
}

}  // namespace kueuec
