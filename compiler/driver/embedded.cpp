#include "compiler/driver/embedded.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/yaml.h"
#include "compiler/jobs/resident_pods.h"
#include "compiler/kueue/cluster_objects.h"
#include "compiler/kueue/configuration.h"
#include "compiler/kueue/reader.h"

namespace kueuec {
namespace {

bool has_version_with(llvm::StringRef text, llvm::StringRef group) {
  return text.contains(group) && llvm::any_of(llvm::split(text, '\n'), [&](llvm::StringRef line) {
           return line.contains_insensitive("apiVersion") && line.contains(group);
         });
}

/// A script that applies a manifest starts with a command instead.
bool starts_as_yaml(llvm::StringRef text) {
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    line = line.trim();
    if (line.empty() || line.starts_with('#')) continue;
    return line.starts_with("---") || line.starts_with('{') || line.split(' ').first.ends_with(':');
  }
  return false;
}

bool may_hold_configuration(llvm::StringRef text) {
  return has_version_with(text, "config.k") && text.contains(".x-k8s.io") &&
         (text.contains("kueue") || text.contains(" Configuration")) && starts_as_yaml(text);
}

/// One with placeholders is a template for some other tool.
bool may_hold_objects(llvm::StringRef text) {
  return has_version_with(text, "kueue.x-k8s.io/") && starts_as_yaml(text) && !text.contains("{{") &&
         !text.contains("${");
}

struct Search {
  const Sources* sources;
  Policy* policy;
  Diagnostics* diagnostics;
  /// Whether the document is meant to have the objects in it applied.
  bool carries_objects = false;
  /// The first Kueue object that was met and not read.
  std::optional<Span> unread;
  /// What else it carries, which counts only beside Kueue's objects.
  std::vector<Value> others;
  bool has_kueue_objects = false;

  /// An item of a list is one of several, such as a patch or an overlay, and so is not the Configuration.
  void visit(const Value& value, bool is_in_list) {
    const bool is_object = is_kueue_object(value) && !value["metadata"].is_null();
    if (is_object && carries_objects && value["kind"].text() != "Workload") {
      read_kueue_object(value, *policy, *diagnostics);
      has_kueue_objects = true;
      return;
    }
    if (carries_objects && !value["kind"].is_null() && !value["metadata"].is_null()) others.push_back(value);
    if (is_object || is_configuration(value)) {
      note(value["kind"].is_null() ? value : value["kind"]);
      return;
    }
    for (const Value& item : value.items()) visit(item, true);
    for (const Member& member : value.members()) {
      if (member.key != "annotations") visit(member.value, is_in_list);
    }
    if ((!is_in_list && may_hold_configuration(value.text())) ||
        (carries_objects && may_hold_objects(value.text()))) {
      read_string(value);
    } else if (has_version_with(value.text(), "kueue.x-k8s.io/")) {
      note(value);
    }
  }

  void read_string(const Value& string) {
    for (const Value& document : read_embedded_yaml(*sources, string, *diagnostics)) {
      if (is_configuration(document)) {
        read_configuration(document, *policy, *diagnostics);
      } else if (document.type() == Value::Type::Object) {
        visit(document, false);
      }
    }
  }

  void note(const Value& value) {
    if (!unread) unread = value.span();
  }
};

}  // namespace

void read_embedded(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics) {
  const std::string_view kind = document["kind"].text();
  const bool is_scenario = kind.empty() && document.find("steps") != nullptr;
  // A kustomization has a warning of its own.
  if (is_scenario || kind == "Kustomization") return;
  Search search{
      &sources, &policy, &diagnostics,
      std::ranges::contains(spelled_as("ConfigMap", "ManifestWork", "ManifestWorkReplicaSet"), kind)};
  search.visit(document, false);
  for (const Value& other : search.has_kueue_objects ? search.others : std::vector<Value>()) {
    if (!read_cluster_object(other, policy, diagnostics) &&
        (!other["metadata"]["labels"][queue_name_label].is_null() || is_daemon_set(other)))
      search.note(other["kind"]);
  }
  if (!search.unread) return;
  diagnostics
      .warning(Code::Unsupported, *search.unread,
               fmt::format("Kueue objects inside {} are not read",
                           kind.empty() ? "another value" : fmt::format("this `{}`", kind)))
      .with_help("give them as documents of their own, or in a `List`");
}

}  // namespace kueuec
