// Administrators change the policy under running Jobs.

#include "compiler/base/settings.h"
#include "tests/controller/lab.h"

namespace kueuec::testing {
namespace {

TEST_CASE("a change of quota takes effect at once, and takes nothing from those who run") {
  Lab lab;
  lab.add_queue("main", 2);
  lab.start();
  lab.submit({"first", 2});
  lab.submit({"second", 2});
  AWAIT(lab, lab.runs("first", 2) && lab.waits("second"));

  lab.set_quota("main", "nominalQuota: 4");
  AWAIT(lab, lab.runs("second", 2));

  lab.set_quota("main", "nominalQuota: 1");
  lab.submit({"third", 1});
  AWAIT(lab, lab.waits("third"));
  CHECK(lab.runs("first", 2));
  CHECK(lab.runs("second", 2));
}

TEST_CASE("an invalid object leaves its last valid version in force") {
  Lab lab;
  lab.add_queue("main", 2, "{cohortName: @}");
  lab.start({.is_without_webhooks = true});
  lab.set_quota("main", "nominalQuota: 9, lendingLimit: 10");
  AWAIT(lab, lab.has_logged("ClusterQueue @-main: it is invalid, so its last valid version stays in force"));

  lab.add_queue("other", 1);
  lab.submit({"small", 2});
  lab.submit({"large", 3});
  lab.submit({"elsewhere", 1, "other"});
  AWAIT(lab, lab.runs("small", 2) && lab.waits("large") && lab.runs("elsewhere", 1));
}

TEST_CASE("cohorts that nest too deep do not stop admission") {
  Lab lab;
  const auto name = [](std::uint32_t depth) { return "@-" + std::to_string(depth); };
  for (std::uint32_t depth = 1; depth <= max_cohort_depth; ++depth) {
    lab.create(api::cohorts, name(depth), "spec:\n  parentName: " + name(depth - 1));
  }
  lab.add_queue("main", 1);
  lab.start();
  lab.submit({"job", 1});
  AWAIT(lab, lab.runs("job", 1) && lab.has_logged("Cohort " + name(max_cohort_depth) + " is left out"));
  lab.remove(api::cohorts, name(max_cohort_depth));
}

TEST_CASE("a drained queue stops its Jobs, and starts them again when it is restarted") {
  Lab lab;
  lab.add_queue("main", 1);
  lab.start();
  lab.submit({"job", 1});
  AWAIT(lab, lab.runs("job", 1));

  const auto drain = [&](const kube::Resource& kind, std::string_view name) {
    lab.patch(kind, name, "spec: {stopPolicy: HoldAndDrain}");
    AWAIT(lab, lab.waits("job"));
    CHECK(lab.condition("job", "Evicted") == "True/" + std::string(kind.kind) + "Stopped");
    lab.patch(kind, name, "spec: {stopPolicy: None}");
    AWAIT(lab, lab.runs("job", 1));
    CHECK(lab.condition("job", "Requeued") == "True/" + std::string(kind.kind) + "Restarted");
  };
  drain(api::cluster_queues, "@-main");
  drain(api::local_queues, "main");
}

TEST_CASE("a Job waits for its queue to exist, and for its namespace to be selected") {
  Lab lab;
  lab.start();
  lab.submit({"job", 1});
  AWAIT(lab, lab.condition("job", "QuotaReserved") == "False/Inadmissible");
  lab.add_queue("main", 1, "{namespaceSelector: {matchLabels: {team: @}}}");
  AWAIT(lab, lab.condition("job", "QuotaReserved") == "False/Pending");
  CHECK(lab.why_waiting("job").contains("namespace"));
  lab.patch(api::namespaces, "@", "metadata: {labels: {team: @}}");
  AWAIT(lab, lab.runs("job", 1));
}

TEST_CASE("a LimitRange's default request is charged") {
  Lab lab;
  lab.create(api::limit_ranges, "defaults", "spec: {limits: [{type: Container, defaultRequest: {cpu: 2}}]}");
  lab.add_queue("main", 3);
  lab.start();
  lab.submit({"job", 2, "main", "spec: {template: {spec: {containers: [{name: main, image: none}]}}}"});
  AWAIT(lab, lab.waits("job"));
  CHECK(lab.workload("job")["status"]["resourceRequests"] == yaml("[{name: main, resources: {cpu: '4'}}]"));
}

TEST_CASE("a table is the authority, and the cluster supplies only what it leaves open") {
  Lab lab;
  lab.patch(api::flavors, "@", "spec: {nodeLabels: {pool: live}}");
  lab.add_queue("main", 9);
  lab.add_queue("stranger", 9);
  lab.add_queue("invited", 1);
  lab.start(R"(
    external flavor @
    external queue @-invited
    queue @-main {
      namespaces = ["@"]
      quota @ { cpu = 1 }
    })");
  lab.submit({"small", 1});
  lab.submit({"large", 2});
  lab.submit({"stranger", 1, "stranger"});
  lab.submit({"invited", 1, "invited"});
  AWAIT(lab, lab.runs("small", 1) && lab.waits("large") && lab.waits("stranger") && lab.runs("invited", 1));
  CHECK(lab.job("small")["spec"]["template"]["spec"]["nodeSelector"] == yaml("{pool: live}"));
}

}  // namespace
}  // namespace kueuec::testing
