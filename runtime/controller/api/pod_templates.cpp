#include "runtime/controller/api/pod_templates.h"

#include <algorithm>
#include <cassert>

#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/jobs/job.h"
#include "compiler/jobs/pod_group.h"
#include "compiler/jobs/pod_template.h"
#include "compiler/policy/names.h"
#include "runtime/controller/api/conditions.h"
#include "runtime/controller/api/names.h"

namespace kueuec::controller {
namespace {

const Value& part_of(const Value& pod_template, TemplatePart part) {
  return pod_template[part.section][part.key];
}
Value& part_in(Value& pod_template, TemplatePart part) { return pod_template.at(part.section).at(part.key); }

bool is_empty(const Value& value) { return value.members().empty() && value.items().empty(); }

/// Adds to one pod template, and remembers the first contradiction.
class Injector {
 public:
  explicit Injector(Value& pod_template) : template_(&pod_template) {}

  const std::string& contradiction() const { return contradiction_; }

  void add_flavors(const PodSetAssignment& assignment, const Policy& policy) {
    for (const auto& [resource, flavor] : assignment.flavors) add_flavor(*find_named(policy.flavors, flavor));
  }

  void add_flavor(const Flavor& flavor) {
    for (const auto& [key, value] : flavor.node_labels) add(template_selector, key, value);
    tolerate(write_tolerations(flavor.tolerations));
  }

  /// One of the `podSetUpdates` of an admission check.
  void add_update(const Value& update) {
    for (const TemplatePart part : {template_labels, template_annotations, template_selector}) {
      for (const Member& member : update[part.key].members()) add(part, member.key, member.value.text());
    }
    tolerate(update[template_tolerations.key]);
  }

  /// Its pods wait until each is given a domain. The annotation tells them from pods that just take room.
  void await_placement() {
    add_gate(*template_, api::topology_gate);
    if (!is_for_topology(*template_))
      part_in(*template_, template_annotations).at(any_topology_annotation) = "true";
  }

  /// A template that was copied from another job can have these already, so they are replaced.
  void mark(const Value& workload, std::string_view pod_set, std::string_view queue) {
    part_in(*template_, template_annotations).at(api::workload_annotation) = kube::name_of(workload);
    if (const std::string_view first = first_slice_of(workload); !first.empty())
      part_in(*template_, template_annotations).at(api::slice_name_annotation) = first;
    const auto label = [&](std::string_view key, std::string_view value) {
      if (follows(NameRule::DnsLabel, value)) part_in(*template_, template_labels).at(key) = value;
    };
    label(api::pod_set_label, pod_set);
    label(api::local_queue_label, workload["spec"]["queueName"].text());
    label(api::cluster_queue_label, queue);
    if (!kube::label_of(workload, api::origin_label).empty()) label(api::worker_pod_label, "true");
  }

 private:
  void add(TemplatePart part, std::string_view key, std::string_view value) {
    Value& present = part_in(*template_, part).at(key);
    if (!present.is_null() && present.text() != value && contradiction_.empty()) {
      contradiction_ = fmt::format("`{}` in `{}` would have to be both `{}` and `{}`", key, part.key,
                                   present.text(), value);
    }
    present = value;
  }

  void tolerate(const Value& more) {
    for (const Value& toleration : more.items()) {
      Value::Array& present = part_in(*template_, template_tolerations).mutable_items();
      if (!std::ranges::contains(present, toleration)) present.push_back(toleration);
    }
  }

  Value* template_;
  std::string contradiction_;
};

void unmark(Value& pod_template) {
  part_in(pod_template, template_annotations).erase(api::workload_annotation);
  part_in(pod_template, template_annotations).erase(api::slice_name_annotation);
  for (const std::string_view key :
       {api::pod_set_label, api::local_queue_label, api::cluster_queue_label, api::worker_pod_label}) {
    part_in(pod_template, template_labels).erase(key);
  }
}

void restore(JobPodSet& pod_set, const Value& original, const Value& admission) {
  copy_adjustable_parts(original["template"], pod_set.pod_template);
  // A count that is not the admitted one is the user's own edit.
  const Value& assignment = entry_named(admission["podSetAssignments"], original["name"].text());
  if (!original["minCount"].is_null() &&
      assignment["count"].integer().value_or(pod_set.count) == pod_set.count) {
    pod_set.count = static_cast<std::int32_t>(original["count"].integer().value_or(pod_set.count));
  }
}

}  // namespace

std::string_view first_slice_of(const Value& workload) {
  if (kube::annotation_of(workload, elastic_annotation) != "true") return "";
  const std::string_view first = kube::annotation_of(workload, api::slice_name_annotation);
  return first.empty() ? kube::name_of(workload) : first;
}

bool is_for_topology(const Value& pod_template) {
  return std::ranges::any_of(
      std::array{required_topology_annotation, preferred_topology_annotation, any_topology_annotation},
      [&](std::string_view key) { return !kube::annotation_of(pod_template, key).empty(); });
}

bool has_gate(const Value& pod_template, std::string_view gate) {
  return !entry_named(part_of(pod_template, template_gates), gate).is_null();
}

void add_gate(Value& pod_template, std::string_view gate) {
  entry_in(part_in(pod_template, template_gates), "name", gate);
}

void remove_gate(Value& pod_template, std::string_view gate) {
  std::erase_if(part_in(pod_template, template_gates).mutable_items(),
                [&](const Value& each) { return each["name"].text() == gate; });
}

bool are_marked(std::span<const JobPodSet> pod_sets) {
  return std::ranges::any_of(pod_sets, [](const JobPodSet& pod_set) {
    return !kube::annotation_of(pod_set.pod_template, api::workload_annotation).empty();
  });
}

bool are_injected(std::span<const JobPodSet> pod_sets, std::string_view workload_name,
                  std::string_view first_slice) {
  return std::ranges::any_of(pod_sets, [&](const JobPodSet& pod_set) {
    return kube::annotation_of(pod_set.pod_template, api::workload_annotation) == workload_name ||
           (!first_slice.empty() &&
            kube::annotation_of(pod_set.pod_template, api::slice_name_annotation) == first_slice);
  });
}

std::string_view missing_flavor(const Admission& admission, const Policy& policy) {
  for (const PodSetAssignment& assignment : admission.pod_sets) {
    for (const auto& [resource, flavor] : assignment.flavors) {
      if (!find_named(policy.flavors, flavor)) return flavor;
    }
  }
  return "";
}

std::expected<Value, std::string> inject_flavors(Value pod_template, const PodSetAssignment& assignment,
                                                 const Policy& policy) {
  Injector injector(pod_template);
  injector.add_flavors(assignment, policy);
  if (!injector.contradiction().empty()) return std::unexpected(injector.contradiction());
  return pod_template;
}

std::expected<Value, std::string> inject(Value pod_template, std::string_view pod_set, const Value& workload,
                                         const Admission& admission, const Policy& policy) {
  const auto assignment = std::ranges::find(admission.pod_sets, pod_set, &PodSetAssignment::name);
  if (assignment == admission.pod_sets.end())
    return std::unexpected(fmt::format("the admission has nothing for the pod set `{}`", pod_set));
  Injector injector(pod_template);
  injector.add_flavors(*assignment, policy);
  for (const Value& check : workload["status"]["admissionChecks"].items())
    injector.add_update(entry_named(check["podSetUpdates"], pod_set));
  if (!injector.contradiction().empty()) return std::unexpected(injector.contradiction());
  if (!assignment->domains.empty()) injector.await_placement();
  if (!first_slice_of(workload).empty()) add_gate(pod_template, api::slice_gate);
  injector.mark(workload, pod_set, admission.queue);
  return pod_template;
}

std::expected<std::vector<JobPodSet>, std::string> inject(std::vector<JobPodSet> pod_sets,
                                                          const Value& workload, const Admission& admission,
                                                          const Policy& policy) {
  const std::span<const Value> originals = workload["spec"]["podSets"].items();
  assert(originals.size() == pod_sets.size());
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    const std::string_view name = originals[i]["name"].text();
    auto injected = inject(std::move(pod_sets[i].pod_template), name, workload, admission, policy);
    if (!injected) return std::unexpected(injected.error());
    pod_sets[i].pod_template = std::move(*injected);
    if (!originals[i]["minCount"].is_null())
      pod_sets[i].count = std::ranges::find(admission.pod_sets, name, &PodSetAssignment::name)->count;
  }
  return pod_sets;
}

std::vector<JobPodSet> restore_pod_sets(std::vector<JobPodSet> pod_sets, const Value& workload) {
  const std::span<const Value> originals = workload["spec"]["podSets"].items();
  const bool has_originals = originals.size() == pod_sets.size();
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    if (has_originals) restore(pod_sets[i], originals[i], workload["status"]["admission"]);
    if (!has_originals || are_injected({&pod_sets[i], 1}, kube::name_of(workload), first_slice_of(workload)))
      unmark(pod_sets[i].pod_template);
  }
  return pod_sets;
}

Value additions_to(const Value& plain, const Value& injected) {
  Value added = Value::object();
  for (const TemplatePart part : adjustable_parts) {
    for (const Member& member : part_of(injected, part).members()) {
      if (part_of(plain, part)[member.key] != member.value)
        part_in(added, part).at(member.key) = member.value;
    }
    for (const Value& item : part_of(injected, part).items()) {
      if (!std::ranges::contains(part_of(plain, part).items(), item))
        part_in(added, part).mutable_items().push_back(item);
    }
  }
  return added;
}

bool agree_in_size_and_injection(const JobPodSet& a, const JobPodSet& b) {
  return a.count == b.count && agree_where_injected(a.pod_template, b.pod_template);
}

bool agree_but_for_marks(std::span<const JobPodSet> a, std::span<const JobPodSet> b) {
  return std::ranges::equal(a, b, [](JobPodSet one, JobPodSet other) {
    unmark(one.pod_template);
    unmark(other.pod_template);
    return agree_in_size_and_injection(one, other);
  });
}

bool agree_where_injected(const Value& a, const Value& b) {
  return std::ranges::all_of(adjustable_parts, [&](TemplatePart part) {
    return part_of(a, part) == part_of(b, part) || (is_empty(part_of(a, part)) && is_empty(part_of(b, part)));
  });
}

void number_after_leader(Value& pod_template) {
  if (kube::annotation_of(pod_template, pod_set_group_annotation).empty())
    pod_template.at("metadata").at("annotations").at(api::rank_offset_annotation) = "1";
}

void gate_pod(Value& pod) {
  add_gate(pod, api::admission_gate);
  // A gate cannot be added later, and Kueue expects this one if it takes over.
  add_gate(pod, api::topology_gate);
  if (const std::string_view source = kube::annotation_of(pod, api::rank_source_annotation);
      !source.empty()) {
    const std::string rank(kube::label_of(pod, source));
    pod.at("metadata").at("labels").at(api::rank_label) = rank;
  }
  const std::string role = role_of(pod);
  pod.at("metadata").at("annotations").at(role_annotation) = role;
}

}  // namespace kueuec::controller
