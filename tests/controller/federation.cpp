#include "tests/controller/federation.h"

#include <fmt/format.h>

#include "compiler/base/encodings.h"
#include "runtime/controller/api/conditions.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view kinds = "integrations: {frameworks: [batch/job, pod, jobset.x-k8s.io/jobset]}";

struct Cluster {
  struct WithCrds : ControlPlane {
    WithCrds() { install(crds_under_test()); }
  };

  WithCrds plane;
  Installation installation{plane, "kueue-system", Installation::Webhooks::Without, {}, kinds};
};

const Cluster& member(std::size_t index) {
  static const std::array<Cluster, 3> members;
  return members.at(index);
}

kube::ClusterAccess manager_access_to(const ControlPlane& worker) {
  worker.kubectl({"apply", "--filename", source_path("deploy/worker-access.yaml")});
  kube::ClusterAccess access = worker.access();
  access.token = worker.kubectl({"create", "token", "multikueue", "--namespace", "kueue-system"});
  std::erase(access.token, '\n');
  return access;
}

kube::ClusterAccess administrator_of(const ControlPlane& cluster) {
  kube::ClusterAccess access = cluster.access();
  access.token = contents_of(cluster.folder() / "token");
  std::erase(access.token, '\n');
  return access;
}

bool is_running(const Value& job) { return !job.is_null() && !job["spec"]["suspend"].is_true(); }

}  // namespace

std::string self_contained_kubeconfig(const kube::ClusterAccess& access) {
  return fmt::format(R"(
    current-context: c
    contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
    clusters: [{{name: c, cluster: {{server: '{}', certificate-authority-data: {}}}}}]
    users: [{{name: u, user: {{token: {}}}}}])",
                     access.server, to_base64(access.authority), access.token);
}

Federation::Site::Site(const ControlPlane& cluster, const Installation& installation, const Lab& manager,
                       int cpus)
    : Lab(cluster, installation, manager.expand("@")), access(manager_access_to(cluster)) {
  create(api::flavors, "@", "spec: {}");
  add_queue("main", cpus, "{preemption: {withinClusterQueue: LowerPriority}}");
}

void Federation::Site::cut_off(bool is_cut_off) {
  is_cut_off_ = is_cut_off;
  proxy.set_rule(
      [=](const Proxy::Request&) { return is_cut_off ? Proxy::Treatment::Fail : Proxy::Treatment::Pass; });
  if (is_cut_off) proxy.end_watches();
}

Federation::Federation(int cpus_of_a, int cpus_of_b, std::string_view rules, RunByKueue theirs)
    : Lab(theirs.manager ? *theirs.manager : member(0).plane, member(0).installation),
      configuration_(fmt::format("{}\nmultiKueue: {{origin: @, {}}}", kinds, rules)) {
  sites_.emplace_back(member(1).plane, member(1).installation, *this, cpus_of_a);
  sites_.emplace_back(theirs.b ? *theirs.b : member(2).plane, member(2).installation, *this, cpus_of_b);
  for (Site& site : sites_) {
    const std::string name = &site == &a() ? "@-a" : "@-b";
    if (theirs.b == nullptr || &site == &a()) site.start({.configuration = std::string(kinds)});
    // Kueue needs more permissions than we do.
    set_kubeconfig(name, theirs.manager ? self_contained_kubeconfig(administrator_of(site.cluster()))
                                        : contents_of(site.proxy.kubeconfig()));
    create(
        api::multikueue_clusters, name,
        fmt::format("spec: {{clusterSource: {{kubeConfig: {{locationType: Secret, location: {}}}}}}}", name));
  }
  create(api::multikueue_configs, "@", "spec: {clusters: [@-a, @-b]}");
  create(api::checks, "@", R"(
    spec:
      controllerName: kueue.x-k8s.io/multikueue
      parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: @})");
  create(api::flavors, "@", "spec: {nodeLabels: {only-on: manager}}");
  add_queue("main", 8,
            "{admissionChecksStrategy: {admissionChecks: [{name: @}]}, preemption: {withinClusterQueue: "
            "LowerPriority}}");
  meanwhile = [this] { watch_for_twins(); };
  if (!theirs.manager) start_manager();
  AWAIT(*this, condition_of(get(api::checks, "@"), "Active") == "True/Active");
}

// The next test's manager would try to reach them.
Federation::~Federation() {
  for (const char* name : {"@-a", "@-b"})
    api().call(&kube::Client::remove, api::multikueue_clusters,
               kube::new_object(api::multikueue_clusters, "", expand(name)));
}

Federation::Site* Federation::home_of(std::string_view job) {
  const std::string_view name = workload(job)["status"]["clusterName"].text();
  if (name.empty()) return nullptr;
  return name.ends_with("-a") ? &a() : &b();
}

bool Federation::runs_on(Site& site, std::string_view name, std::size_t pods) {
  return home_of(name) == &site && site.runs(name, pods) && job(name)["status"]["active"] == Value(pods);
}

bool Federation::is_done(std::string_view name) {
  const auto is_rid_of_it = [&](Site& site) {
    return site.job(name).is_null() && site.workload(name).is_null();
  };
  return condition(name, "Finished") == "True/Succeeded" && controller::is_true(job(name), "Complete") &&
         std::ranges::all_of(sites_, is_rid_of_it);
}

void Federation::start_manager(std::string kubeconfig) {
  launch({.configuration = configuration_, .kubeconfig = std::move(kubeconfig)});
}

void Federation::set_kubeconfig(std::string_view worker, std::string_view text) {
  Value secret = kube::new_object(api::secrets, "kueue-system", expand(worker));
  secret.at("data").at("kubeconfig") = to_base64(text);
  if (!api().call(&kube::Client::patch, api::secrets, secret).ok())
    api().must(&kube::Client::create, api::secrets, secret);
}

void Federation::dispatch(std::string name, int pods) {
  jobs_.push_back(name);
  api().must(&kube::Client::create, jobs,
             job_manifest({std::move(name), pods, "main", "spec: {managedBy: kueue.x-k8s.io/multikueue}"}));
}

void Federation::watch_for_twins() {
  for (Site& site : sites_) site.api().loop().turn({});
  if (a().is_cut_off() || b().is_cut_off()) return;
  for (const std::string& name : jobs_) {
    // One watch can be ahead of the other, so the servers have the last word.
    if (is_running(a().job(name)) && is_running(b().job(name)) && is_running(a().get(jobs, name)) &&
        is_running(b().get(jobs, name)) && is_running(a().get(jobs, name)))
      FAIL(name << " runs on both workers\n" << controller().log());
  }
}

}  // namespace kueuec::testing
