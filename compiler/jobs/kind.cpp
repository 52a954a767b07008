#include "compiler/jobs/kind.h"

#include <algorithm>
#include <cassert>
#include <ranges>

#include <llvm/ADT/StringRef.h>

#include "built_in_kinds.h"
#include "compiler/base/yaml.h"
#include "compiler/jobs/pod_sets.h"
#include "compiler/policy/metadata.h"
#include "compiler/policy/names.h"

namespace kueuec {
namespace {

constexpr std::string_view description_version = "kueuec/v1";

enum class Matches : bool { One, Many };

std::string_view text_of(const Value& value) {
  if (value.type() != Value::Type::Boolean) return value.text();
  return value.is_true() ? "true" : "false";
}

bool is_something(const Value& value) {
  if (value.type() == Value::Type::Number) return value.integer() != 0;
  return value.is_true() || !value.text().empty() || !value.items().empty() || !value.members().empty();
}

bool passes(const Criterion::Test& test, const Value& object) {
  if (!test.condition.empty()) return find_condition(object, test.condition)["status"].text() == "True";
  return std::ranges::any_of(test.at.all_in(object), [&](const Value* value) {
    return test.among.empty() ? is_something(*value) : std::ranges::contains(test.among, text_of(*value));
  });
}

/// A list of one may be written as its item.
std::vector<Field> one_or_more(const Field& field) {
  return !field || field.value().type() == Value::Type::Array ? field.items() : std::vector{field};
}

Path read_path(const Field& field, Matches matches = Matches::One) {
  const std::optional<Path> path = Path::parse(field.string());
  if (!path) field.refuse("must be a path like `spec.workers[0].template`");
  if (path && path->is_plural() && matches == Matches::One)
    field.refuse("cannot have a `*`: only a test can");
  return path.value_or(Path());
}

Criterion read_criterion(const Field& field) {
  Criterion criterion;
  for (const Field& test : one_or_more(field)) {
    test.allow_only({"condition", "at", "in", "not"});
    if (test["condition"].string().empty() == test["at"].string().empty() || (test["in"] && !test["at"]))
      test.refuse("needs either a `condition`, or `at` with or without `in`");
    criterion.tests.push_back({test["condition"].string(), read_path(test["at"], Matches::Many),
                               test["in"].strings(), test["not"].boolean().value_or(false)});
  }
  return criterion;
}

PodSetRule::Factor read_factor(const Field& field) {
  if (field.value().type() == Value::Type::Number) return {.fallback = field.int32().value_or(1)};
  if (field.value().type() == Value::Type::String) return {read_path(field)};
  field.allow_only({"at", "default", "atLeast", "atMost"});
  const Field least = field["atLeast"];
  const bool is_fixed = least.value().type() == Value::Type::Number;
  return {read_path(field.required("at")), field["default"].int32().value_or(1),
          is_fixed ? least.int32().value_or(0) : 0, is_fixed ? Path() : read_path(least),
          read_path(field["atMost"])};
}

std::vector<PodSetRule::Factor> read_product(const Field& field) {
  return {std::from_range, one_or_more(field) | std::views::transform(read_factor)};
}

PodSetRule read_rule(const Field& field) {
  field.allow_only(
      {"within", "each", "roles", "name", "nameAt", "template", "count", "rankLabel", "subgroups"});
  if (field["each"] && (field["within"] || field["roles"]))
    field["each"].refuse("goes with neither `within` nor `roles`", Code::Conflict);
  const Field subgroups = field["subgroups"];
  subgroups.allow_only({"label", "count"});
  return {.within = read_path(field["each"] ? field["each"] : field["within"]),
          .is_for_each = static_cast<bool>(field["each"]),
          .roles = field["roles"].strings(),
          .name = field["name"].string("main"),
          .name_at = read_path(field["each"] ? field.required("nameAt") : field["nameAt"]),
          .pod_template = read_path(field.required("template")),
          .count = read_product(field["count"]),
          .rank_label = field["rankLabel"].string(),
          .subgroup_label = subgroups.required("label").string(),
          .subgroups = read_product(subgroups.required("count"))};
}

ResourceName read_resource(const Field& field) {
  field.allow_only({"apiVersion", "kind", "plural"});
  const std::string api_version = field.required("apiVersion").string();
  const auto [group, version] = llvm::StringRef(api_version).split('/');
  return {version.empty() ? "" : group.str(), version.empty() ? group.str() : version.str(),
          field.required("kind").string(), field.required("plural").string()};
}

KindDescription read_description(const Field& root) {
  const Field spec = root.required("spec");
  spec.allow_only({"resource", "minCount", "companions", "suspend", "priorityClass", "managedBy", "podSets",
                   "elastic", "ignore", "refuse", "active", "ready", "succeeded", "failed", "message"});
  spec["managedBy"].allow_only({"at", "default"});
  KindDescription kind{
      .name = root.required("metadata").required("name").string(),
      .resource = read_resource(spec.required("resource")),
      .adapter = std::make_shared<PodSetAdapter>(),
      .companions = {std::from_range, spec["companions"].items() | std::views::transform(read_resource)},
      .suspend = read_path(spec["suspend"]),
      .priority_class = read_path(spec["priorityClass"]),
      .managed_by = read_path(spec["managedBy"].required("at")),
      .operator_name = spec["managedBy"]["default"].string(),
      .pod_sets = {std::from_range, spec["podSets"].items() | std::views::transform(read_rule)},
      .min_count = read_path(spec["minCount"]),
      .can_be_elastic = spec["elastic"].boolean().value_or(false),
      .ignored = read_criterion(spec["ignore"]),
      .active = read_criterion(spec["active"]),
      .ready = read_criterion(spec["ready"]),
      .succeeded = read_criterion(spec["succeeded"]),
      .failed = read_criterion(spec["failed"]),
      .message = read_path(spec["message"])};
  for (const Field& refusal : spec["refuse"].items()) {
    refusal.allow_only({"when", "because"});
    kind.refusals.push_back({read_criterion(refusal.required("when")), refusal.required("because").string()});
  }
  return kind;
}

void check_resource(const ResourceName& resource, const Field& field) {
  if (!follows(NameRule::DnsSubdomain, resource.group) || !follows(NameRule::DnsLabel, resource.version))
    field["apiVersion"].refuse("must be like `example.com/v1`");
  if (!follows(NameRule::DnsLabel, resource.plural)) field["plural"].refuse("must be like `renderjobs`");
  if (!follows(NameRule::DnsLabel, llvm::StringRef(resource.kind).lower()))
    field["kind"].refuse("must be like `RenderJob`");
  // Any other may be described anew, for another version of its operator.
  if (std::ranges::any_of(built_in_kinds(), [&](const KindDescription& other) {
        return other.resource.group == resource.group && other.resource.kind == resource.kind &&
               (other.is_gated() || other.name == batch_job_framework);
      }))
    field["kind"].refuse("names a kind that is built in, and cannot be replaced", Code::Duplicate);
}

}  // namespace

bool Criterion::holds_for(const Value& object) const {
  return !tests.empty() && std::ranges::all_of(tests, [&](const Test& test) {
    return passes(test, object) != test.is_negated;
  });
}

bool ResourceName::is_type_of(const Value& object) const {
  llvm::StringRef api_version = object["apiVersion"].text();
  return object["kind"].text() == kind &&
         (group.empty() || (api_version.consume_front(group) && api_version.consume_front("/"))) &&
         api_version == version;
}

bool is_kind_description(const Value& document) {
  return document["kind"].text() == "JobKind" && document["apiVersion"].text().starts_with("kueuec/");
}

KindDescription read_kind_description(const Value& document, Diagnostics& diagnostics) {
  Diagnostics problems;
  const Field root(document, "JobKind", problems);
  root["apiVersion"].one_of(std::span(&description_version, 1));
  KindDescription kind = read_description(root);
  const Field spec = root["spec"];
  for (const std::string_view key : {"minCount", "companions"}) {
    if (spec[key]) spec[key].refuse("is only for the kinds that are built in", Code::UnknownField);
  }
  if (!problems.has_errors()) {
    check_resource(kind.resource, spec["resource"]);
    if (kind.is_gated() || spec["suspend"].string().contains('['))
      spec["suspend"].refuse("must be the path of the flag that holds a job back, like `spec.suspend`");
    if (const Field at = spec["managedBy"]["at"]; at.string().contains('['))
      at.refuse("must be the path of a field, like `spec.managedBy`");
    if (kind.pod_sets.empty()) spec["podSets"].refuse("must say where the pod templates are");
    // Without it, quota would be handed on while the pods still run.
    if (kind.active.tests.empty()) spec["active"].refuse("must say how to tell that a job has pods");
  }
  for (const Diagnostic& problem : problems.all()) diagnostics.report(problem);
  return kind;
}

std::span<const KindDescription> built_in_kinds() {
  static const std::vector<KindDescription> kinds = [] {
    Sources sources;
    Diagnostics diagnostics;
    std::vector<KindDescription> described;
    for (const BuiltInKinds& file : all_built_in_kinds()) {
      for (const Value& document :
           read_yaml(sources, sources.add("kinds", std::string(file.descriptions)), diagnostics))
        described.emplace_back(read_description({document, "JobKind", diagnostics})).adapter = file.adapter;
    }
    assert(!diagnostics.has_errors());
    return described;
  }();
  return kinds;
}

const KindDescription& built_in_kind(std::string_view name) {
  const auto found = std::ranges::find(built_in_kinds(), name, &KindDescription::name);
  assert(found != built_in_kinds().end());
  return *found;
}

const KindDescription* find_kind(std::span<const KindDescription> kinds, const Value& object) {
  const auto found = std::ranges::find_if(
      kinds, [&](const KindDescription& kind) { return kind.resource.is_type_of(object); });
  return found == kinds.end() ? nullptr : &*found;
}

}  // namespace kueuec
