#include "compiler/driver/manifests.h"

#include "compiler/base/yaml.h"
#include "compiler/jobs/job.h"
#include "compiler/jobs/workload_object.h"
#include "compiler/kueue/cluster_objects.h"
#include "compiler/kueue/configuration.h"
#include "compiler/kueue/reader.h"

namespace kueuec {
namespace {

/// A Configuration usually travels as a string: in a ConfigMap, or in a Helm chart's values.
void read_embedded_configurations(const Value& value, const Sources& sources, Policy& policy,
                                  Diagnostics& diagnostics) {
  for (const Member& member : value.members())
    read_embedded_configurations(member.value, sources, policy, diagnostics);
  const std::string_view text = value.text();
  if (!text.contains(configuration_group) || !text.contains("kind: Configuration")) return;
  for (const Value& document : read_embedded_yaml(sources, value, diagnostics)) {
    if (is_configuration(document)) read_configuration(document, policy, diagnostics);
  }
}

/// OpenShift's operator writes Kueue's Configuration from an object of its own.
void warn_of_operator_settings(const Value& document, Diagnostics& diagnostics) {
  for (const Member& setting : document["spec"]["config"].members()) {
    if (setting.key != "preemption" && setting.key != "resources") continue;
    diagnostics.warning(Code::Unsupported, setting.key_span, "the operator's settings are not read")
        .with_help("add the Configuration that the operator made of them to the input");
  }
}

void read_sample(const Value& document, Policy& policy, Diagnostics& diagnostics) {
  // A Job that is not queued is none of our business, whatever is wrong with it.
  Diagnostics problems;
  std::optional<Workload> job = read_job(document, problems);
  if (!job || !job->local_queue) return;
  for (const Diagnostic& problem : problems.all()) diagnostics.report(problem);
  policy.samples.push_back(std::move(*job));
}

}  // namespace

std::vector<const Value*> objects_in(const Value& document) {
  const bool is_list = document["kind"].text().ends_with("List") && document.find("items") != nullptr;
  if (!is_list && document.type() != Value::Type::Array) return {&document};
  std::vector<const Value*> objects;
  for (const Value& item : (is_list ? document["items"] : document).items())
    objects.append_range(objects_in(item));
  return objects;
}

void read_manifest(const Value& document, const Sources& sources, Policy& policy, Diagnostics& diagnostics) {
  for (const Value* object : objects_in(document)) {
    const std::string_view kind = (*object)["kind"].text();
    if (is_workload_object(*object)) {
      policy.samples.push_back(read_workload_object(*object, diagnostics).workload);
    } else if (is_kueue_object(*object)) {
      read_kueue_object(*object, policy, diagnostics);
    } else if (is_configuration(*object)) {
      read_configuration(*object, policy, diagnostics);
    } else if (kind == "ConfigMap" || kind == "HelmRelease" || kind.empty()) {
      read_embedded_configurations(kind == "ConfigMap" ? (*object)["data"] : *object, sources, policy,
                                   diagnostics);
    } else if (kind == "Kueue") {
      warn_of_operator_settings(*object, diagnostics);
    } else if (!read_cluster_object(*object, policy, diagnostics)) {
      read_sample(*object, policy, diagnostics);
    }
  }
}

}  // namespace kueuec
