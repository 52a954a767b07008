// A whole installation: the webhooks, their certificates, and taking it all away again.

#include "runtime/controller/webhooks/webhooks.h"

#include <csignal>
#include <thread>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "compiler/base/encodings.h"
#include "compiler/policy/policy.h"
#include "tests/controller/installed.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using kube::Client;

/// A controller whose webhooks are being called.
struct Guarded : InstalledLab {
  explicit Guarded(Launch launch = {}, const Installed& where = default_installation())
      : InstalledLab(where, std::move(launch)) {
    // Each definition is told of the webhook, and of new certificates, on its own.
    AWAIT(*this, controller().is_ready() &&
                     converted(api::cluster_queues, "{cohort: c}")["spec"]["cohortName"] == "c");
    AWAIT(*this, !converted(api::cohorts, "{}").is_null());
    AWAIT(*this,
          get(api::crds, "localqueues.kueue.x-k8s.io")["spec"]["conversion"]["strategy"] == "Webhook" &&
              !converted(api::local_queues, "{clusterQueue: probe}").is_null());
    AWAIT(*this, converted(api::workloads, R"({
                   priority: 1, priorityClassName: c, priorityClassSource: scheduling.k8s.io/priorityclass,
                   podSets: [{name: main, count: 1, template: {spec: {containers: [{name: c}]}}}]})")
                         ["spec"]["priorityClassRef"]["name"] == "c");
  }

  /// What becomes of an object that is written as v1beta1. Null if that is refused.
  Value converted(const kube::Resource& resource, std::string_view spec) {
    const kube::Resource old{api::kueue_group, "v1beta1", resource.plural, resource.kind};
    const bool is_namespaced = &resource == &api::workloads || &resource == &api::local_queues;
    const std::string space = is_namespaced ? "default" : "";
    Value probe = kube::new_object(old, space, expand("@-probe"));
    probe.at("spec") = yaml(spec);
    probe.at("metadata").at("annotations").at(api::override_annotation) = "a probe";
    const bool is_taken = api().call(&Client::create, old, probe).ok();
    Value stored = api().call(&Client::get, resource, space, expand("@-probe")).body;
    return api().call(&Client::remove, old, probe).ok() && is_taken ? stored : Value();
  }

  std::string refusal_of_job(const JobShape& shape) {
    return api().call(&Client::create, jobs, job_manifest(shape)).message;
  }
};

TEST_CASE("Kueue's first steps work in both versions") {
  Guarded lab;
  std::string version;
  std::string cohort;
  SECTION("v1beta1") { std::tie(version, cohort) = std::pair("v1beta1", "cohort"); }
  SECTION("v1beta2") { std::tie(version, cohort) = std::pair("v1beta2", "cohortName"); }
  const Scratch scratch;
  const auto kubectl = [&](std::vector<std::string> arguments) {
    arguments.push_back(lab.expand("--namespace=@"));
    return lab.cluster().kubectl(std::move(arguments));
  };
  kubectl({"apply", "--filename",
           scratch.write("setup.yaml", lab.expand(fmt::format(R"(
apiVersion: kueue.x-k8s.io/{0}
kind: ResourceFlavor
metadata: {{name: @-flavor}}
---
apiVersion: kueue.x-k8s.io/{0}
kind: ClusterQueue
metadata: {{name: @-queue}}
spec:
  {1}: @-cohort
  namespaceSelector: {{}}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors: [{{name: @-flavor, resources: [{{name: cpu, nominalQuota: 9}}, {{name: memory, nominalQuota: 36Gi}}]}}]
---
apiVersion: kueue.x-k8s.io/{0}
kind: LocalQueue
metadata: {{name: main}}
spec: {{clusterQueue: @-queue}}
---
apiVersion: kueue.x-k8s.io/{0}
kind: WorkloadPriorityClass
metadata: {{name: @-high}}
value: 7
)",
                                                              version, cohort)))});
  lab.submit({"sample", 3, "main", "metadata: {labels: {kueue.x-k8s.io/priority-class: @-high}}"});
  AWAIT(lab, lab.runs("sample", 3) && lab.has_event(lab.workload_name("sample"), "Admitted") &&
                 lab.get(api::local_queues, "main")["status"]["admittedWorkloads"] == 1);

  const auto kind = [&](std::string_view plural) {
    return fmt::format("{}.{}.kueue.x-k8s.io", plural, version);
  };
  CHECK_THAT(kubectl({"get", kind("workloads")}),
             ContainsSubstring(lab.expand("@-queue")) && ContainsSubstring("True"));
  CHECK_THAT(kubectl({"get", kind("clusterqueues")}), ContainsSubstring(lab.expand("@-cohort")));
  CHECK_THAT(kubectl({"get", kind("localqueues")}), ContainsSubstring("ADMITTED WORKLOADS"));
  CHECK_THAT(kubectl({"describe", kind("workloads")}),
             ContainsSubstring("Admitted by ClusterQueue") &&
                 ContainsSubstring(version == "v1beta1" ? "Priority Class Source" : "Priority Class Ref"));
  CHECK_THAT(kubectl({"describe", kind("localqueues")}),
             ContainsSubstring(version == "v1beta1" ? "Flavor Usage" : "Flavors Usage"));
  CHECK_THAT(kubectl({"describe", kind("clusterqueues"), lab.expand("@-queue")}),
             ContainsSubstring("Flavors Reservation"));
}

TEST_CASE("a Job is suspended, and put in the default queue, before it can have a pod") {
  Guarded lab;
  lab.add_queue("main", 1);
  const auto create = [&](const JobShape& shape) {
    return lab.api().must(&Client::create, jobs, lab.job_manifest(shape));
  };
  CHECK(create({"eager", 2, "main", "spec: {suspend: false}"})["spec"]["suspend"].is_true());
  CHECK_FALSE(create({"free", 1, "", "spec: {suspend: null}"})["spec"]["suspend"].is_true());

  lab.create(api::local_queues, "default", "spec: {clusterQueue: @-main}");
  AWAIT(lab, !lab.get(api::local_queues, "default")["status"]["conditions"].is_null());
  const Value unlabelled = create({"unlabelled", 1, "", "spec: {suspend: null}"});
  CHECK(unlabelled["spec"]["suspend"].is_true());
  CHECK(kube::label_of(unlabelled, "kueue.x-k8s.io/queue-name") == "default");
  AWAIT(lab, lab.runs("unlabelled", 1) && lab.waits("eager"));
  CHECK(lab.history().unadmitted_runs() == std::vector<std::string>{"free"});
}

TEST_CASE("a Job whose queue dispatches to workers is left to them, unless it names a third controller") {
  Guarded lab;
  lab.create(api::checks, "@", "spec: {controllerName: kueue.x-k8s.io/multikueue}");
  lab.add_queue("main", 1, "{admissionChecksStrategy: {admissionChecks: [{name: @}]}}");
  lab.add_queue("here", 1);
  AWAIT(lab, !lab.get(api::local_queues, "here")["status"]["conditions"].is_null() &&
                 condition_of(lab.get(api::checks, "@"), "Active") == "False/BadConfig");
  const auto manager_of = [&](const JobShape& shape) {
    return std::string(
        lab.api().must(&Client::create, jobs, lab.job_manifest(shape))["spec"]["managedBy"].text());
  };
  CHECK(manager_of({"a"}) == multikueue_controller);
  CHECK(manager_of({"b", 1, "main", "spec: {managedBy: kubernetes.io/job-controller}"}) ==
        multikueue_controller);
  CHECK(manager_of({"c", 1, "main", "spec: {managedBy: example.com/own}"}) == "example.com/own");
  CHECK(manager_of({"d", 1, "here"}).empty());
}

TEST_CASE("what must not be made or changed is refused, with the reason") {
  Guarded lab;
  lab.add_queue("main", 2, "{cohortName: @}");
  CHECK_THAT(lab.refusal_of_job(
                 {"a", 2, "main", "metadata: {annotations: {kueue.x-k8s.io/job-min-parallelism: '2'}}"}),
             ContainsSubstring("below the Job's 2 pods"));
  CHECK_THAT(
      lab.refusal_of_job({"a", 2, "main", "metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: '0'}}"}),
      ContainsSubstring("above 0"));
  CHECK_THAT(lab.refusal_of_job({"a", 2, "Not_A_Queue"}), ContainsSubstring("cannot be the name"));

  lab.submit({"running", 2});
  AWAIT(lab, lab.runs("running", 2));
  lab.submit({"waiting", 2});
  const auto label = [&](std::string_view job, std::string_view text) {
    return lab.refusal_of_patch(jobs, job, fmt::format("metadata: {{labels: {{kueue.x-k8s.io/{}}}}}", text));
  };
  for (const char* text :
       {"queue-name: other", "queue-name: null", "max-exec-time-seconds: '9'", "priority-class: high"})
    CHECK_THAT(label("running", text), ContainsSubstring("unless the job is suspended"));
  CHECK(label("waiting", "queue-name: other").empty());
  CHECK(label("waiting", "priority-class: high").empty());
  CHECK_THAT(label("waiting", "priority-class: null"), ContainsSubstring("cannot be removed"));
  CHECK_THAT(lab.refusal_of_patch(jobs, "waiting",
                                  "metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: a.test/b}}"),
             ContainsSubstring("after creation"));

  Value smaller = lab.get(api::workloads, lab.workload_name("running"));
  smaller.at("spec").at("podSets").mutable_items().front().at("count") = 1;
  CHECK_THAT(lab.api().call(&Client::update, api::workloads, smaller).message,
             ContainsSubstring("while the Workload holds quota"));
  CHECK_THAT(lab.refusal_of_patch(api::cluster_queues, "@-main", R"(
    spec:
      resourceGroups:
        - coveredResources: [cpu]
          flavors: [{name: @, resources: [{name: cpu, nominalQuota: 9, lendingLimit: 10}]}])"),
             ContainsSubstring("lend"));
  CHECK_THAT(lab.refusal_of_patch(api::local_queues, "main", "spec: {clusterQueue: other}"),
             ContainsSubstring("clusterQueue"));
}

TEST_CASE("the verifier refuses a change that brings a new error, unless it is overridden") {
  Guarded lab({.arguments = {"--verify-changes"}});
  lab.add_queue("main", 2);
  const auto rename_flavor = [&](std::string_view flavor, std::string_view annotations) {
    return lab.refusal_of_patch(api::cluster_queues, "@-main",
                                fmt::format(R"(
      metadata: {{annotations: {}}}
      spec:
        resourceGroups:
          - coveredResources: [cpu]
            flavors: [{{name: {}, resources: [{{name: cpu, nominalQuota: 3}}]}}])",
                                            annotations, flavor));
  };
  CHECK(rename_flavor("@", "{}").empty());
  CHECK_THAT(rename_flavor("misspelt", "{}"),
             ContainsSubstring("never-admitted") && ContainsSubstring("misspelt"));
  CHECK(lab.refusal_of_patch(api::cluster_queues, "@-main", "spec: {stopPolicy: Hold}").empty());
  CHECK(lab.refusal_of_patch(api::cluster_queues, "@-main", "spec: {stopPolicy: None}").empty());
  CHECK(rename_flavor("misspelt", "{kueuec/override-verifier: the flavor comes next}").empty());
  CHECK(lab.has_logged("the verifier is overridden: the flavor comes next"));

  // An error that is there already stops no other change, and an old reason opens no gate.
  AWAIT(lab, condition_of(lab.get(api::cluster_queues, "@-main"), "Active") == "False/FlavorNotFound");
  CHECK(lab.refusal_of_patch(api::cluster_queues, "@-main", "spec: {queueingStrategy: StrictFIFO}").empty());
  CHECK(rename_flavor("@", "{}").empty());
  AWAIT(lab, condition_of(lab.get(api::cluster_queues, "@-main"), "Active") == "True/Ready");
  CHECK_FALSE(rename_flavor("misspelt", "{}").empty());
}

TEST_CASE("certificates are rotated, and a damaged set is replaced, while Jobs keep being created") {
  Guarded lab({.arguments = {"--certificate-lifetime", "9s"}});
  const auto stored = [&] {
    return lab.api().must(&Client::get, api::secrets, "kueue-system", api::certificate_secret)["data"];
  };
  Value damage = kube::new_object(api::secrets, "kueue-system", api::certificate_secret);
  damage.at("data").at("tls.key") = to_base64("junk");
  lab.api().must(&Client::patch, api::secrets, damage);
  AWAIT(lab, stored()["tls.key"] != damage["data"]["tls.key"]);

  // Each look is on a new connection, as an API server's would be.
  const auto is_trusted = [&](const Value& bundle) {
    return fetch({.server = "https://" + default_installation().installation.webhook_address(),
                  .authority = from_base64(bundle.text()).value()},
                 "/absent")
               .status == 404;
  };
  const auto bundle = [&] {
    return lab.get(api::validating_webhooks, "kueuec")["webhooks"].items().front()["clientConfig"]
                                                                                  ["caBundle"];
  };
  AWAIT(lab, from_base64(bundle().text())->contains(*from_base64(stored()["tls.crt"].text())) &&
                 is_trusted(bundle()) && lab.refusal_of_job({"probe"}).empty());
  const Value first_bundle = bundle();
  int created = 0;
  while (is_trusted(first_bundle)) {
    REQUIRE(is_trusted(bundle()));
    REQUIRE(lab.refusal_of_job({fmt::format("job{}", ++created)}).empty());
    REQUIRE(created < 200);

    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }

  CHECK(is_trusted(bundle()));
  lab.stop(SIGTERM);
  lab.api().must(&Client::patch, api::secrets, damage);
}

TEST_CASE("uninstalling leaves no finalizer, no webhook and no permission, and Jobs run on") {
  const Installed own("", {"--service-monitor"});
  Guarded lab({.arguments = {"--leader-elect"}}, own);
  lab.add_queue("main", 1);
  lab.submit({"running", 1});
  AWAIT(lab, lab.runs("running", 1) &&
                 kube::has_finalizer(lab.get(api::cluster_queues, "@-main"), api::in_use_finalizer));
  lab.submit({"waiting", 1});

  const Scratch scratch;
  Process uninstaller({program_path("kueuec"), "uninstall", "--kubeconfig", own.cluster.kubeconfig()},
                      scratch.path() / "log");
  // With a kubelet, that would end the pods.
  AWAIT(lab, uninstaller.output().contains("deleted Deployment"));
  CHECK(lab.stop(SIGTERM) == 0);
  REQUIRE(uninstaller.wait() == 0);

  const std::string left = own.cluster.kubectl(
      {"get", "workloads,clusterqueues,resourceflavors", "--all-namespaces", "--output=yaml"});
  CHECK_THAT(left, ContainsSubstring("job-waiting") && !ContainsSubstring("finalizers"));
  CHECK_THAT(
      own.cluster.kubectl(
          {"get", "--all-namespaces", "--output=name",
           "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings,"
           "roles,rolebindings,serviceaccounts,services,secrets,configmaps,deployments,pdb,servicemonitors"}),
      !ContainsSubstring("kueuec"));
  CHECK(lab.get(api::crds, "workloads.kueue.x-k8s.io")["spec"]["conversion"] == yaml("{strategy: None}"));
  CHECK(lab.runs("running", 1));
}

}  // namespace
}  // namespace kueuec::testing
