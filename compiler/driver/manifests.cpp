#include "compiler/driver/manifests.h"

#include <fmt/format.h>

#include "compiler/base/slips.h"
#include "compiler/base/yaml.h"
#include "compiler/jobs/job.h"
#include "compiler/jobs/workload_object.h"
#include "compiler/kueue/cluster_objects.h"
#include "compiler/kueue/configuration.h"
#include "compiler/kueue/reader.h"

namespace kueuec {
namespace {

constexpr std::string_view list_suffix = "List";

bool is_list(const Value& document) {
  const std::string_view kind = document["kind"].text();
  return kind == list_suffix || (kind.ends_with(list_suffix) && document.find("items") != nullptr);
}

/// Whether a string holds a manifest of an API group that ends in `group`, and is not a script that applies
/// one.
bool holds_manifest(const Value& value, std::string_view group) {
  const std::string_view text = value.text();
  if (text.starts_with("#!")) return false;
  for (std::size_t at = text.find("apiVersion"); at != std::string_view::npos;) {
    const std::size_t end = text.find('\n', at);
    if (text.substr(at, end - at).contains(group)) return true;
    at = text.find("apiVersion", end);
  }
  return false;
}

/// A Configuration usually travels as a string: in a ConfigMap, or in a Helm chart's values.
void read_embedded_configurations(const Value& value, const Sources& sources, Policy& policy,
                                  Diagnostics& diagnostics) {
  for (const Member& member : value.members()) {
    if (member.key != "annotations") read_embedded_configurations(member.value, sources, policy, diagnostics);
  }
  if (!holds_manifest(value, "kueue") || !value.text().contains("config.k")) return;
  for (const Value& document : read_embedded_yaml(sources, value, diagnostics)) {
    if (is_configuration(document)) {
      read_configuration(document, policy, diagnostics);
    } else if (document["kind"].is_null()) {
      read_embedded_configurations(document, sources, policy, diagnostics);
    }
  }
}

/// The first Kueue object inside `value`, as a map or as a string, or null.
const Value* find_nested_object(const Value& value) {
  if (is_configuration(value) || (is_kueue_object(value) && !value["metadata"].is_null())) return &value;
  if (holds_manifest(value, "kueue.x-k8s.io/") && !holds_manifest(value, configuration_group)) return &value;
  for (const Value& item : value.items()) {
    if (const Value* found = find_nested_object(item)) return found;
  }
  for (const Member& member : value.members()) {
    if (member.key == "annotations") continue;
    if (const Value* found = find_nested_object(member.value)) return found;
  }
  return nullptr;
}

/// Whether and where a wrapper's content is ever applied is up to the tool that reads the wrapper.
void warn_of_nested_object(const Value& document, Diagnostics& diagnostics) {
  const std::string_view kind = document["kind"].text();
  const bool is_scenario = kind.empty() && document.find("steps") != nullptr;
  const Value* nested = is_scenario || kind == "Kustomization" ? nullptr : find_nested_object(document);
  if (!nested) return;
  const Value& nested_kind = (*nested)["kind"];
  diagnostics
      .warning(Code::Unsupported, (nested_kind.is_null() ? *nested : nested_kind).span(),
               fmt::format("Kueue objects inside {} are not read",
                           kind.empty() ? "another value" : fmt::format("this `{}`", kind)))
      .with_help("give them as documents of their own, or in a `List`");
}

/// Two objects without `---` between them are one map, of which only the last would count.
bool report_run_on(const Value& document, Diagnostics& diagnostics) {
  const std::span<const Member> members = document.members();
  const auto first = std::ranges::find(members, "kind", &Member::key);
  const Member* last = document.find("kind");
  if (!last || last == &*first) return false;
  diagnostics.error(Code::Duplicate, last->key_span, "`kind` is set twice", "set again here")
      .label(first->key_span, "first set here")
      .with_help("if these are two objects, put a line of `---` between them");
  return true;
}

/// OpenShift's operator writes Kueue's Configuration from an object of its own.
void warn_of_operator_settings(const Value& document, Diagnostics& diagnostics) {
  for (const Member& setting : document["spec"]["config"].members()) {
    if (setting.key != "preemption" && setting.key != "resources") continue;
    diagnostics.warning(Code::Unsupported, setting.key_span, "the operator's settings are not read")
        .with_help("add the Configuration that the operator made of them to the input");
  }
}

/// Returns whether the document is a queued job.
bool read_sample(const Value& document, Policy& policy, Diagnostics& diagnostics) {
  // A Job that is not queued is none of our business, whatever is wrong with it.
  Diagnostics problems;
  std::optional<Workload> job = read_job(document, problems);
  if (!job) return false;
  // A label that is a number names no queue, but was meant to.
  if (!job->local_queue && document["metadata"]["labels"][queue_name_label].text().empty()) return false;
  for (const Diagnostic& problem : problems.all()) diagnostics.report(problem);
  policy.samples.push_back(std::move(*job));
  return true;
}

/// The items of a typed list, as the API server sends one, may leave their type to the list.
Value with_type_of(const Value& list, Value item) {
  const std::string_view kind = list["kind"].text();
  if (kind == list_suffix || item.type() != Value::Type::Object) return item;
  if (item["apiVersion"].is_null()) item.at("apiVersion") = list["apiVersion"];
  if (item["kind"].is_null()) {
    item.at("kind") = kind.substr(0, kind.size() - list_suffix.size());
    item.at("kind").set_span(list["kind"].span());
  }
  return item;
}

void read_list(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics) {
  const Field list(document, document["kind"].text(), diagnostics);
  if (list.name() == list_suffix || is_kueue_object(document)) {
    refuse_slips(list, {"items"});
    list["items"].items();
  }
  for (const Value& item : document["items"].items())
    read_manifest(with_type_of(document, item), sources, policy, diagnostics);
}

void read_foreign(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics) {
  const std::string_view kind = document["kind"].text();
  if (kind == "Kueue") warn_of_operator_settings(document, diagnostics);
  // A Kustomization's strings are patches, which say only a part of an object.
  if (kind != "Kustomization") read_embedded_configurations(document, sources, policy, diagnostics);
  warn_of_nested_object(document, diagnostics);
}

}  // namespace

std::vector<const Value*> objects_in(const Value& document) {
  if (!is_list(document) && document.type() != Value::Type::Array) return {&document};
  std::vector<const Value*> objects;
  for (const Value& item : (is_list(document) ? document["items"] : document).items())
    objects.append_range(objects_in(item));
  return objects;
}

void read_manifest(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics) {
  if (report_run_on(document, diagnostics)) return;
  if (document.type() == Value::Type::Array) {
    for (const Value& item : document.items()) read_manifest(item, sources, policy, diagnostics);
  } else if (is_list(document)) {
    read_list(document, sources, policy, diagnostics);
  } else if (is_workload_object(document)) {
    policy.samples.push_back(read_workload_object(document, diagnostics).workload);
  } else if (is_configuration(document)) {
    read_configuration(document, policy, diagnostics);
  } else if (is_kueue_object(document)) {
    read_kueue_object(document, policy, diagnostics);
  } else if (!read_cluster_object(document, policy, diagnostics) &&
             !read_sample(document, policy, diagnostics)) {
    read_foreign(document, sources, policy, diagnostics);
  }
}

}  // namespace kueuec
