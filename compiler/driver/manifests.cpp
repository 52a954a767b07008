#include "compiler/driver/manifests.h"

#include "compiler/base/misspellings.h"
#include "compiler/driver/embedded.h"
#include "compiler/jobs/workload_object.h"
#include "compiler/kueue/cluster_objects.h"
#include "compiler/kueue/configuration.h"
#include "compiler/kueue/openshift.h"
#include "compiler/kueue/reader.h"

namespace kueuec {
namespace {

constexpr std::string_view list_suffix = "List";

bool is_list(const Value& document) {
  const std::string_view kind = document["kind"].text();
  if (kind == list_suffix) return true;
  return document.find("items") != nullptr &&
         (kind.ends_with(list_suffix) ||
          (document["apiVersion"].text() == "v1" && resembles(kind, list_suffix)));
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

void read_list(const Value& document, const Sources& sources, Policy& policy, JobDocuments& jobs,
               Diagnostics& diagnostics) {
  const Field list(document, document["kind"].text(), diagnostics);
  if (!list.name().ends_with(list_suffix)) {
    list["kind"].one_of(std::span(&list_suffix, 1));
    return;
  }
  if (list.name() == list_suffix || is_kueue_object(document)) {
    refuse_misspellings(list, {"items"});
    list["items"].items();
  }
  for (const Value& item : document["items"].items())
    read_manifest(with_type_of(document, item), sources, policy, jobs, diagnostics);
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
  JobDocuments jobs;
  read_manifest(document, sources, policy, jobs, diagnostics);
  policy.samples.append_range(jobs.read(diagnostics));
}

void read_manifest(const Value& document, const Sources& sources, Policy& policy, JobDocuments& jobs,
                   Diagnostics& diagnostics) {
  if (report_run_on(document, diagnostics)) return;
  if (document.type() == Value::Type::Array) {
    for (const Value& item : document.items()) {
      // An array of scalars is some other tool's data.
      if (!item.members().empty() || !item.items().empty())
        read_manifest(item, sources, policy, jobs, diagnostics);
    }
  } else if (document.type() != Value::Type::Object) {
    diagnostics
        .warning(Code::WrongType, document.span(), "this is plain text and not an object, so it is not read")
        .with_help(
            "YAML needs a space after each `:`, and the policy language a file name that ends in `.kq`");
  } else if (is_list(document)) {
    read_list(document, sources, policy, jobs, diagnostics);
  } else if (is_workload_object(document)) {
    policy.samples.push_back(read_workload_object(document, diagnostics).workload);
  } else if (is_configuration(document)) {
    read_configuration(document, policy, diagnostics);
  } else if (is_openshift_settings(document)) {
    read_openshift_settings(document, policy, diagnostics);
  } else if (is_kueue_object(document)) {
    read_kueue_object(document, policy, diagnostics);
  } else if (!read_cluster_object(document, policy, diagnostics) && !jobs.add(document)) {
    read_embedded(document, sources, policy, diagnostics);
  }
}

}  // namespace kueuec
