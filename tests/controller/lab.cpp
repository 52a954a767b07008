#include "tests/controller/lab.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/files.h"
#include "compiler/policy/metadata.h"
#include "runtime/kube/event_recorder.h"

namespace kueuec::testing {
namespace {

using kube::Client;

using api::pods;

struct SharedCluster {
  struct WithCrds : ControlPlane {
    WithCrds() { install(crds_under_test()); }
  };

  WithCrds plane;
  Installation for_objects{plane, "kueue-system", Installation::Webhooks::WhileRunning};
  Installation for_tables{
      plane, "tables", Installation::Webhooks::WhileRunning, {"--table-configmap", "kueuec-table"}};
  Installation for_pods{plane, "pods", Installation::Webhooks::WhileRunning, {}, with_pods};
};

const SharedCluster& shared() {
  static const SharedCluster cluster;
  return cluster;
}

std::string fresh_namespace() {
  static int count = 0;
  return fmt::format("test{}", ++count);
}

bool is_namespaced(const kube::Resource& resource) {
  if (resource.group == api::kueue_group) return resource.kind == "Workload" || resource.kind == "LocalQueue";
  return !std::ranges::contains(spelled_as("Namespace", "Node", "PriorityClass", "RuntimeClass",
                                           "ClusterTrainingRuntime", "DeviceClass", "ResourceSlice"),
                                resource.kind) &&
         !resource.group.starts_with("apiextensions") && !resource.group.starts_with("admissionregistration");
}

std::string with_cpu_quota(std::string_view quota) {
  return fmt::format(R"(
    spec:
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{{name: @, resources: [{{name: cpu, {}}}]}}])",
                     quota);
}

const Value& or_null(const std::map<std::string, Value, std::less<>>& objects, std::string_view name) {
  const auto found = objects.find(name);
  return found == objects.end() ? Value::null() : found->second;
}

}  // namespace

void define_from_corpus(const ControlPlane& cluster, std::string_view name) {
  const std::filesystem::path packed = corpus_path(fmt::format("kueue/crds/third-party/{}.yaml.gz", name));
  const Scratch scratch;
  cluster.install(scratch.write("crd.yaml", read_file(packed).value()));
}

void define_without_schema(const ControlPlane& cluster, const kube::Resource& resource) {
  const Scratch scratch;
  cluster.install(scratch.write(
      "crd.yaml", fmt::format(R"(
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {{name: {2}.{0}, annotations: {{api-approved.kubernetes.io: unapproved}}}}
    spec:
      group: {0}
      names: {{kind: {3}, plural: {2}}}
      scope: Namespaced
      versions:
        - name: {1}
          served: true
          storage: true
          subresources: {{status: {{}}}}
          schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}})",
                              resource.group, resource.version, resource.plural, resource.kind)));
}

void merge(Value& target, const Value& changes) {
  for (const Member& member : changes.members()) {
    if (member.value.is_null()) {
      target.erase(member.key);
    } else if (member.value.members().empty()) {
      target.at(member.key) = member.value;
    } else {
      merge(target.at(member.key), member.value);
    }
  }
}

std::string condition_of(const Value& object, std::string_view type) {
  const Value& found = find_condition(object, type);
  return found.is_null() ? "" : fmt::format("{}/{}", found["status"].text(), found["reason"].text());
}

Lab::Lab() : Lab(shared().plane, shared().for_objects) {
  installation_for_tables_ = &shared().for_tables;
  installation_for_pods_ = &shared().for_pods;
  create(api::flavors, "@", "spec: {}");
}

Lab::Lab(const ControlPlane& cluster, const Installation& installation, std::string namespace_name)
    : cluster_(&cluster),
      installation_(&installation),
      namespace_(namespace_name.empty() ? fresh_namespace() : std::move(namespace_name)),
      api_(cluster.access()) {
  create(api::namespaces, "@", "{}");
  caches_.emplace_back(api_.client(), kube::Selection(jobs, namespace_, ""),
                       follower_of(jobs_, &History::note_job));
  caches_.emplace_back(api_.client(), kube::Selection(pods, namespace_, ""),
                       follower_of(pods_, &History::note_pod));
  caches_.emplace_back(api_.client(), kube::Selection(api::workloads, namespace_, ""),
                       follower_of(workloads_, &History::note_workload));
  AWAIT(*this, std::ranges::all_of(caches_, &kube::Cache::is_filled));
}

// What it left would be the next test's controller's to deal with.
Lab::~Lab() {
  controller_.reset();
  unregister_webhooks();
  for (const std::string& name : jobs_ | std::views::keys | std::ranges::to<std::vector>())
    api_.call(&Client::remove, jobs, kube::new_object(jobs, namespace_, name));
  for (const std::string& name : workloads_ | std::views::keys | std::ranges::to<std::vector>()) {
    Value workload = kube::new_object(api::workloads, namespace_, name);
    api_.call(&Client::remove, api::workloads, workload);
    workload.at("metadata").at("finalizers");
    api_.call(&Client::patch, api::workloads, workload);
  }
}

kube::Cache::Listener Lab::follower_of(std::map<std::string, Value, std::less<>>& objects,
                                       void (History::*note)(kube::Change, const Value&)) {
  const auto changed = [this, &objects, note](kube::Change change, const Value& object) {
    const std::string name(kube::name_of(object));
    objects[name] = object;
    if (change == kube::Change::Removed) objects.erase(name);
    (history_.*note)(change, object);
  };
  return {changed, [](const kube::Reply&) {}};
}

const Installation& Lab::installation_for(const Launch& launch) const {
  if (launch.configuration.contains(with_pods)) return *installation_for_pods_;
  const bool has_table =
      !launch.policy.empty() || std::ranges::contains(launch.arguments, "--table-configmap");
  return has_table ? *installation_for_tables_ : *installation_;
}

void Lab::start(Launch launch) {
  unregister_webhooks();
  const Installation& installation = installation_for(launch);
  for (const Value& registration :
       launch.is_without_webhooks ? std::vector<Value>() : installation.registrations()) {
    const bool mutates = registration["kind"].text() == api::mutating_webhooks.kind;
    api_.must(&Client::create, mutates ? api::mutating_webhooks : api::validating_webhooks, registration);
    has_registered_webhooks_ = true;
  }
  this->launch(std::move(launch));
  AWAIT(*this, has_logged("the policy has"));
  if (has_registered_webhooks_ || installation.has_lasting_webhooks())
    AWAIT(*this, controller_->is_ready() && are_webhooks_clear());
}

void Lab::launch(Launch launch) {
  launch.policy = expand(launch.policy);
  launch.configuration = expand(launch.configuration);
  controller_.emplace(installation_for(launch), launch, has_registered_webhooks_);
}

int Lab::stop(int signal) {
  const int status = controller_->process().stop(signal);
  unregister_webhooks();
  return status;
}

bool Lab::are_webhooks_clear() {
  return !refusal_of_dry_run(jobs, job_manifest({"probe"})).contains("failed calling webhook") &&
         !refusal_of_dry_run(api::flavors, manifest(api::flavors, "@-probe", "{}"))
              .contains("failed calling webhook");
}

void Lab::unregister_webhooks() {
  if (!std::exchange(has_registered_webhooks_, false)) return;
  for (const kube::Resource* kind : {&api::mutating_webhooks, &api::validating_webhooks})
    api_.call(&Client::remove, *kind, kube::new_object(*kind, "", api::own_name));
  CHECK(eventually(api_.loop(), [this] { return are_webhooks_clear(); }));
}

std::string Lab::refusal_of_dry_run(const kube::Resource& resource, const Value& object) {
  const std::string_view space = kube::namespace_of(object);
  const kube::HttpResponse response = send_and_wait(
      api_.loop(), {.method = "POST",
                    .target = fmt::format("/{}/{}{}{}/{}?dryRun=All", resource.group.empty() ? "api" : "apis",
                                          resource.api_version(), space.empty() ? "" : "/namespaces/", space,
                                          resource.plural),
                    .content_type = "application/json",
                    .body = to_json(object),
                    .timeout = kube::request_timeout});
  return response.status == 201 ? "" : response.body;
}

bool Lab::has_logged(std::string_view text) const { return controller_->log().contains(expand(text)); }

std::string Lab::expand(std::string_view text) const {
  std::string expanded;
  for (const char c : text) expanded += c == '@' ? namespace_ : std::string(1, c);
  return expanded;
}

Value Lab::manifest(const kube::Resource& resource, std::string_view name, std::string_view text) const {
  Value object = yaml(expand(text));
  object.at("apiVersion") = resource.api_version();
  object.at("kind") = resource.kind;
  object.at("metadata").at("name") = expand(name);
  if (is_namespaced(resource)) object.at("metadata").at("namespace") = namespace_;
  return object;
}

void Lab::create(const kube::Resource& resource, std::string_view name, std::string_view text) {
  api_.must(&Client::create, resource, manifest(resource, name, text));
}

Value Lab::get(const kube::Resource& resource, std::string_view name) {
  kube::Reply reply =
      api_.call(&Client::get, resource, is_namespaced(resource) ? namespace_ : "", expand(name));
  return reply.ok() ? std::move(reply.body) : Value();
}

std::string Lab::refusal_of_patch(const kube::Resource& resource, std::string_view name,
                                  std::string_view changes) {
  return api_.call(&Client::patch, resource, manifest(resource, name, changes)).message;
}

void Lab::patch(const kube::Resource& resource, std::string_view name, std::string_view changes) {
  api_.must(&Client::patch, resource, manifest(resource, name, changes));
}

void Lab::patch_status(const kube::Resource& resource, std::string_view name, std::string_view changes) {
  api_.must(&Client::patch_status, resource, manifest(resource, name, changes));
}

void Lab::remove(const kube::Resource& resource, std::string_view name) {
  api_.must(&Client::remove, resource, manifest(resource, name, "{}"));
}

void Lab::remove_job(std::string_view name, std::string_view cascade) const {
  cluster_->kubectl({"delete", "job", std::string(name), "--namespace", namespace_, "--wait=false",
                     fmt::format("--cascade={}", cascade)});
}

bool Lab::can_write_status(std::string_view workload) {
  return api_.call(&Client::patch_status, api::workloads, manifest(api::workloads, workload, "status: {}"))
      .ok();
}

void Lab::add_queue(std::string_view name, int cpus, std::string_view changes) {
  const std::string queue = fmt::format("@-{}", name);
  Value object = manifest(api::cluster_queues, queue, with_cpu_quota(fmt::format("nominalQuota: {}", cpus)));
  object.at("spec").at("namespaceSelector") = Value::object();
  merge(object.at("spec"), yaml(expand(changes)));
  api_.must(&Client::create, api::cluster_queues, object);
  create(api::local_queues, name, "spec:\n  clusterQueue: " + queue);
}

void Lab::set_quota(std::string_view queue, std::string_view quota) {
  patch(api::cluster_queues, fmt::format("@-{}", queue), with_cpu_quota(quota));
}

Value Lab::job_manifest(const JobShape& shape) const {
  Value object = manifest(jobs, shape.name, R"(
    spec:
      suspend: true
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}])");
  object.at("spec").at("parallelism") = shape.pods;
  if (!shape.queue.empty()) object.at("metadata").at("labels").at("kueue.x-k8s.io/queue-name") = shape.queue;
  merge(object, yaml(expand(shape.changes)));
  return object;
}

void Lab::submit(const JobShape& shape) {
  api_.must(&Client::create, jobs, job_manifest(shape));
  AWAIT(*this, !job(shape.name).is_null() && (shape.queue.empty() || !workload(shape.name).is_null()));
}

void Lab::submit_pod(const PodShape& shape) {
  Value object = manifest(pods, shape.name, R"(
    spec:
      restartPolicy: Never
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}])");
  Value& metadata = object.at("metadata");
  if (!shape.queue.empty()) metadata.at("labels").at("kueue.x-k8s.io/queue-name") = shape.queue;
  if (shape.size > 0) {
    metadata.at("labels").at("kueue.x-k8s.io/pod-group-name") = shape.group;
    metadata.at("annotations").at("kueue.x-k8s.io/pod-group-total-count") = std::to_string(shape.size);
  }
  if (!has_registered_webhooks_ && !installation_->has_lasting_webhooks()) {
    merge(object, yaml(R"(
      metadata: {labels: {kueue.x-k8s.io/managed: 'true'}, finalizers: [kueue.x-k8s.io/managed]}
      spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]})"));
  }
  merge(object, yaml(expand(shape.changes)));
  api_.must(&Client::create, pods, object);
  AWAIT(*this, !pod(shape.name).is_null() || get(pods, shape.name).is_null());
}

void Lab::block(std::string_view name, int cpus, std::string_view queue, int priority) {
  create(api::workloads, name,
         fmt::format(R"(
    spec:
      queueName: {}
      priority: {}
      podSets:
        - {{name: main, count: {}, template: {{spec: {{containers: [{{name: c, resources: {{requests: {{cpu: 1}}}}}}]}}}}}})",
                     queue, priority, cpus));
}

void Lab::set_phase(std::string_view pod, std::string_view phase) {
  patch_status(pods, pod, fmt::format("status: {{phase: {}}}", phase));
}

void Lab::end_pods(std::string_view job, std::string_view phase, std::size_t at_most) {
  for (const std::string& name : live_pods(job) | std::views::take(std::min<std::size_t>(at_most, INT32_MAX)))
    set_phase(name, phase);
}

void Lab::set_pods_ready(std::string_view job, bool are_ready) {
  for (const std::string& name : live_pods(job))
    patch_status(
        pods, name,
        fmt::format("status: {{conditions: [{{type: Ready, status: '{}'}}]}}", are_ready ? "True" : "False"));
}

const Value& Lab::job(std::string_view name) const { return or_null(jobs_, name); }

const Value& Lab::pod(std::string_view name) const { return or_null(pods_, name); }

std::vector<std::string> Lab::pods_named(std::string_view prefix) const {
  std::vector<std::string> found;
  for (const auto& [name, pod] : pods_) {
    const std::string_view phase = pod["status"]["phase"].text();
    if (name.starts_with(prefix) && !kube::is_being_deleted(pod) &&
        (phase == "Pending" || phase == "Running"))
      found.push_back(name);
  }
  return found;
}

std::size_t Lab::free_pods(std::string_view prefix) const {
  return std::ranges::count_if(pods_named(prefix), [&](const std::string& name) {
    return pod(name)["spec"]["schedulingGates"].items().empty();
  });
}

bool Lab::has_held_pods() const {
  return std::ranges::any_of(pods_ | std::views::values, [](const Value& pod) {
    return kube::has_finalizer(pod, api::managed_key) || !pod["spec"]["schedulingGates"].items().empty();
  });
}

const Value& Lab::workload(std::string_view name) const {
  for (const auto& [key, workload] : workloads_) {
    // After the kind, and before the hash.
    const std::size_t start = key.find('-') + 1;
    if (start > 0 && key.size() == start + name.size() + 6 && key.substr(start).starts_with(name))
      return workload;
  }
  return or_null(workloads_, name);
}

std::string Lab::why_waiting(std::string_view name) const {
  const Value& found = find_condition(workload(name), "QuotaReserved");
  return std::string(found["status"].text() == "False" ? found["message"].text() : "");
}

std::vector<std::string> Lab::live_pods(std::string_view job) const {
  std::vector<std::string> found;
  for (const auto& [name, pod] : pods_) {
    if (kube::label_of(pod, "job-name") == job && !kube::is_being_deleted(pod) &&
        pod["status"]["phase"].text() == "Pending")
      found.push_back(name);
  }
  return found;
}

bool Lab::runs(std::string_view name, std::size_t pod_count) const {
  const bool is_admitted = workload(name).is_null() || condition(name, "Admitted") == "True/Admitted";
  return is_admitted && !job(name)["spec"]["suspend"].is_true() && live_pods(name).size() == pod_count &&
         job(name)["status"]["active"] == Value(pod_count);
}

bool Lab::waits(std::string_view name) const {
  return job(name)["spec"]["suspend"].is_true() && live_pods(name).empty() && !why_waiting(name).empty();
}

bool Lab::has_event(std::string_view name, std::string_view reason) {
  const kube::Selection selection(kube::events, name.starts_with('@') ? "default" : namespace_, "");
  const Value list = api_.must(&Client::list, selection, 0U, "");
  return std::ranges::any_of(list["items"].items(), [&](const Value& event) {
    return event["regarding"]["name"].text() == expand(name) && event["reason"].text() == reason &&
           event["reportingController"].text() == "kueuec";
  });
}

std::string Lab::describe() const {
  std::string text;
  for (const auto& [name, workload] : workloads_) {
    text += fmt::format("Workload {}:", name);
    for (const Value& each : workload["status"]["conditions"].items())
      text += fmt::format(" {}={}", each["type"].text(), condition_of(workload, each["type"].text()));
    text += fmt::format(" {}\n", why_waiting(name));
  }
  for (const auto& [name, pod] : pods_) {
    text += fmt::format("Pod {}: {}{}, gates {}\n", name, pod["status"]["phase"].text(),
                        kube::is_being_deleted(pod) ? ", being deleted" : "",
                        to_json(pod["spec"]["schedulingGates"]));
  }
  return text;
}

void Lab::await(const std::function<bool()>& condition, std::string_view text, Catch::SourceLineInfo where) {
  const auto is_met = [&] {
    meanwhile();
    return condition();
  };
  if (!eventually(api_.loop(), is_met))
    FAIL(where << ": never true: " << text << '\n' << describe() << (controller_ ? controller_->log() : ""));
}

}  // namespace kueuec::testing
