#include "runtime/controller/api/conversion.h"

#include <array>

#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/jobs/topology_fields.h"
#include "compiler/policy/metadata.h"
#include "runtime/controller/api/names.h"

namespace kueuec::controller {
namespace {

constexpr std::string_view v1beta1 = "kueue.x-k8s.io/v1beta1";

/// A field of `spec` or `status` that has only changed its name. Without a new one, it is gone.
struct Renaming {
  std::string_view kind;
  std::string_view section;
  std::string_view before;
  std::string_view after;
};

constexpr auto renamings = std::to_array<Renaming>({
    {"ClusterQueue", "spec", "cohort", "cohortName"},
    {"ClusterQueue", "status", "pendingWorkloadsStatus", ""},
    {"LocalQueue", "status", "flavorUsage", "flavorsUsage"},
    {"LocalQueue", "status", "flavors", ""},
    {"AdmissionCheck", "spec", "retryDelayMinutes", ""},
    {"Workload", "status", "accumulatedPastExexcutionTimeSeconds", "accumulatedPastExecutionTimeSeconds"},
});

/// Removes a member, and returns what it was.
Value take(Value& object, std::string_view section, std::string_view key) {
  if (object[section].find(key) == nullptr) return {};
  Value taken = std::move(object.at(section).at(key));
  object.at(section).erase(key);
  return taken;
}

void move_field(Value& object, std::string_view section, std::string_view from, std::string_view to) {
  if (Value value = take(object, section, from); !value.is_null() && !to.empty())
    object.at(section).at(to) = std::move(value);
}

/// What v1beta1 calls the source of a priority.
std::string source_of(const kube::Resource& kind) {
  return fmt::format("{}/{}", kind.group,
                     &kind == &api::priorities ? "workloadpriorityclass" : "priorityclass");
}

template <class Write>
void rewrite_placements(Value& workload, Write write) {
  if (workload["status"]["admission"]["podSetAssignments"].is_null()) return;
  for (Value& item : workload.at("status").at("admission").at("podSetAssignments").mutable_items()) {
    if (item["topologyAssignment"].is_null()) continue;
    Diagnostics ignored;
    PodSetAssignment assignment;
    read_topology_assignment({item["topologyAssignment"], "topologyAssignment", ignored}, assignment);
    if (!assignment.domains.empty()) item.at("topologyAssignment") = write(assignment);
  }
}

Value write_plain_domains(const PodSetAssignment& assignment) {
  Value domains = write_list(assignment.domains, [](const DomainAssignment& domain) {
    return Value::object({{"values", write_list(domain.values, std::identity())}, {"count", domain.count}});
  });
  return Value::object(
      {{"levels", write_list(assignment.levels, std::identity())}, {"domains", std::move(domains)}});
}

void upgrade_queue(Value& queue) {
  if (const Value checks = take(queue, "spec", "admissionChecks"); !checks.items().empty()) {
    queue.at("spec").at("admissionChecksStrategy").at("admissionChecks") =
        write_list(checks.items(), [](const Value& name) { return Value::object({{"name", name}}); });
  }
  for (const auto& [key, old_word] : {std::pair("whenCanBorrow", "Borrow"), {"whenCanPreempt", "Preempt"}}) {
    if (queue["spec"]["flavorFungibility"][key].text() == old_word)
      queue.at("spec").at("flavorFungibility").at(key) = "MayStopSearch";
  }
}

void upgrade_workload(Value& workload) {
  const Value name = take(workload, "spec", "priorityClassName");
  const Value source = take(workload, "spec", "priorityClassSource");
  for (const kube::Resource* kind : {&api::priorities, &api::pod_priorities}) {
    if (source.text() == source_of(*kind))
      workload.at("spec").at("priorityClassRef") =
          Value::object({{"group", kind->group}, {"kind", kind->kind}, {"name", name}});
  }
  rewrite_placements(workload, write_topology_assignment);
}

void downgrade_workload(Value& workload) {
  const Value reference = take(workload, "spec", "priorityClassRef");
  for (const kube::Resource* kind : {&api::priorities, &api::pod_priorities}) {
    if (reference["kind"].text() != kind->kind) continue;
    workload.at("spec").at("priorityClassName") = reference["name"];
    workload.at("spec").at("priorityClassSource") = source_of(*kind);
  }
  rewrite_placements(workload, write_plain_domains);
}

void rename_fields_to_v1beta1(Value& object) {
  const std::string kind(object["kind"].text());
  for (const Renaming& renaming : renamings) {
    if (renaming.kind == kind) move_field(object, renaming.section, renaming.after, renaming.before);
  }
  if (kind == api::workloads.kind) downgrade_workload(object);
  if (kind != "MultiKueueCluster") return;
  const Value source = take(object, "spec", "clusterSource");
  for (const Member& member : source.members()) object.at("spec").at(member.key) = member.value;
}

}  // namespace

void rename_fields_to_v1beta2(Value& object) {
  const std::string kind(object["kind"].text());
  for (const Renaming& renaming : renamings) {
    if (renaming.kind == kind) move_field(object, renaming.section, renaming.before, renaming.after);
  }
  if (kind == api::cluster_queues.kind) upgrade_queue(object);
  if (kind == api::workloads.kind) upgrade_workload(object);
  if (kind != "MultiKueueCluster") return;
  for (const std::string_view key : {"kubeConfig", "clusterProfileRef"}) {
    Value source = take(object, "spec", key);
    // v1beta1 fills in an empty `kubeConfig` beside a profile.
    if (!source["location"].text().empty() || !source["name"].text().empty())
      object.at("spec").at("clusterSource").at(key) = std::move(source);
  }
}

std::expected<Value, std::string> convert(Value object, std::string_view api_version) {
  for (const std::string_view version : {object["apiVersion"].text(), api_version}) {
    if (version != v1beta1 && version != kueue_api_version)
      return std::unexpected(fmt::format("the version `{}` is unknown", version));
  }
  if (object["apiVersion"].text() == api_version) return object;
  api_version == v1beta1 ? rename_fields_to_v1beta1(object) : rename_fields_to_v1beta2(object);
  object.at("apiVersion") = api_version;
  return object;
}

}  // namespace kueuec::controller
