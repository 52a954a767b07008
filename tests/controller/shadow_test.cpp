// A shadow watches another controller decide. Here that is one of our own; handover_test.cpp has Kueue.

#include <csignal>

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "tests/controller/lab.h"
#include "tests/kube/proxy.h"

namespace kueuec::testing {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("a shadow of the same policy agrees, writes nothing, and lists what it could not take over") {
  Lab lab;
  lab.add_queue("owner", 2, "{cohortName: @, preemption: {reclaimWithinCohort: Any}}");
  lab.add_queue("borrower", 2, "{cohortName: @}");
  lab.create(api::workloads, "ray", R"(
    metadata: {ownerReferences: [{apiVersion: ray.io/v1, kind: RayJob, name: ray, uid: @, controller: true}]}
    spec: {queueName: absent, podSets: [{name: main, count: 1, template: {spec: {containers: [{name: c}]}}}]})");
  const std::string only_jobs = "integrations: {frameworks: [batch/job]}";
  lab.start({.configuration = only_jobs});
  Proxy proxy(lab.installation_for({}).access());
  proxy.set_rule([](const Proxy::Request& request) {
    return request.is_write() ? Proxy::Treatment::Fail : Proxy::Treatment::Pass;
  });
  Replica shadow(
      lab.installation_for({}),
      {.configuration = "pprofBindAddress: ':8083'\nleaderElection: {leaderElect: true}\n" + only_jobs,
       .arguments = {"--shadow"},
       .kubeconfig = proxy.kubeconfig()});
  AWAIT(lab, shadow.log().contains("nothing is written"));

  lab.submit({"guest", 4, "borrower"});
  AWAIT(lab, lab.runs("guest", 4));
  lab.submit({"host", 2, "owner"});
  AWAIT(lab, lab.runs("host", 2));
  lab.end_pods("host");
  AWAIT(lab, lab.runs("guest", 4));

  CHECK(shadow.process().stop(SIGTERM) == 0);
  CHECK_THAT(shadow.log(), ContainsSubstring("summary: 4 decisions the same as ours, 0 differences"));
  for (const char* obstacle : {"the setting `pprofBindAddress`", "jobs of the kind RayJob"})
    CHECK_THAT(shadow.log(), ContainsSubstring(obstacle));
  CHECK(proxy.count(Proxy::Treatment::Fail) == 0);
}

TEST_CASE("a shadow of another policy says how each decision differs") {
  Lab lab;
  lab.add_queue("main", 3, "{preemption: {withinClusterQueue: LowerPriority}}");
  lab.add_queue("side", 1);
  lab.create(api::priorities, "@-high", "value: 100");
  lab.start();
  const Launch launch{.policy = lab.expand(R"(
    flavor @ {}
    flavor cheap {}
    queue @-main {
      namespaces = ["@"]
      quota @ { cpu = 2 }
    }
    queue @-side {
      namespaces = ["@"]
      quota cheap { cpu = 9 }
    })"),
                      .configuration = "namespace: tables",
                      .arguments = {"--shadow", "--shadow-patience", "2s"}};
  const Replica shadow(lab.installation_for(launch), launch);
  AWAIT(lab, shadow.log().contains("nothing is written"));
  const auto has_said = [&](std::string_view job, std::string_view how) {
    return shadow.log().contains(lab.expand(fmt::format("differs: @/{}: {}", lab.workload_name(job), how)));
  };

  lab.submit({"large", 3});
  AWAIT(lab, has_said("large",
                      "Kueue admitted it to @-main (3 cpu on @, 3 pods); we would have it wait, because"));
  lab.submit({"urgent", 1, "main", "metadata: {labels: {kueue.x-k8s.io/priority-class: @-high}}"});
  AWAIT(lab, has_said("large", "Kueue preempted it; we would have preempted nobody"));
  lab.submit({"small", 1, "side"});
  AWAIT(lab, has_said("small",
                      "Kueue admitted it to @-side (1 cpu on @, 1 pod); we would have admitted it to @-side "
                      "(1 cpu on cheap"));
  lab.submit({"more", 1, "side"});
  AWAIT(lab, has_said("more", "we would admit it to @-side (1 cpu on cheap, 1 pod); Kueue has not"));
}

}  // namespace
}  // namespace kueuec::testing
