// Files as people have them.

#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

TEST_CASE_METHOD(Folder, "a history is read as databases, pandas, Slurm and people write it") {
  const auto longest_wait = [&](std::string_view header, std::string_view first, std::string_view second) {
    write("jobs.csv", fmt::format("{}\n{}\n{}\n", header, first, second));
    const Finished finished =
        run("kueuec simulate policy.kq --trace jobs.csv --format json | grep -o '\"max\": *[0-9]*' | tr -dc "
            "'0-9\\n' | sort -n | tail -1");
    return finished.output.empty() ? finished.messages : finished.output;
  };
  const std::string_view header = "submitted,duration,queue,pods,cpu";
  for (const char* length : {"93600", "93600.0", "26h", "1d 2h", "1d2h", "25h 60m", "26:00:00", "1-02:00:00",
                             "1 day 02:00:00", "1 days 02:00:00.000"}) {
    CAPTURE(length);
    CHECK(longest_wait(header, fmt::format("0,{},a,1.0,8", length), "0,1h,a,1,8") == "93600\n");
  }
  for (const char* time : {"2026-03-01 09:00", "2026-03-01 09:00:00+00", "2026-03-01T11:00:00+0200",
                           "2026-03-01 04:00:00.5-05:00", "2026-03-01 09:00:00 UTC"}) {
    CAPTURE(time);
    CHECK(longest_wait(header, "2026-03-01T08:30:00Z,1h,a,1,8", fmt::format("{},1h,a,1,8", time)) ==
          "1800\n");
  }
  CHECK(longest_wait("SUBMITTED,DURATION,LOCAL_QUEUE,NAMESPACE,CPU", "0,1h,a,a,8", "0,1h,a,a,8") == "3600\n");
  for (const char* ambiguous : {"01:30", "1 30", "1-02", "2d 5"})
    CHECK(longest_wait(header, fmt::format("0,{},a,1,8", ambiguous), "")
              .contains("is not a number of seconds"));
  CHECK(longest_wait(header, "0,1h,a,1,8", "0,1h,a,1").contains("this row ends before the column `cpu`"));
  CHECK(longest_wait("Jobs, March\n\nsubmitted;duration;queue;cpu", "0;1.8E+03;a;8", "0;1h;a;8") == "1800\n");
  CHECK(longest_wait("submitted;duration;queue;cpu", "0;5.400;a;8", "").contains("can mean 5400"));
  CHECK(longest_wait(header, "0,1h,A,1,8", "0,1h,a,1,8") == "3600\n");
  write("jobs.csv", fmt::format("{}\n0,1h,a.,1,8\n", header));
  CHECK(run("kueuec simulate policy.kq --trace jobs.csv").messages.contains("no queue can be called `a.`"));
  CHECK(longest_wait("submitted,duration,queue,cpu,CPU", "0,1h,a,1,8", "").contains("two columns"));
}

TEST_CASE_METHOD(Folder, "a damaged file or a dead link that is none of ours blocks nothing") {
  REQUIRE(run("rm nodes.kq && ln -s gone other.yaml").status == 0);
  write("menu.yaml", "# caf\xe9\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: menu}\n");
  const Finished skipped = run("kueuec verify .");
  CHECK(skipped.status == 0);
  CHECK(skipped.messages.contains("menu.yaml"));
  CHECK(skipped.messages.contains("other.yaml"));
  CHECK(run("ln -s gone queues.yaml && kueuec verify .").status == 2);
  REQUIRE(run("rm queues.yaml").status == 0);
  write("menu.yaml", "# caf\xe9\napiVersion: v1\nkind: Node\nmetadata: {name: n}\n");
  CHECK(run("kueuec verify .").status == 2);
}

TEST_CASE_METHOD(Folder, "no output has a character that steers a terminal or turns a line round") {
  write(
      "job.json",
      R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a\u009b31m\u202eb", "namespace": "a",
    "labels": {"kueue.x-k8s.io/queue-name": "a"}}, "spec": {"template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "99"}}}]}}}})");
  for (const char* format : {"text", "markdown", "json", "sarif", "junit"}) {
    CAPTURE(format);
    const Finished finished = run(fmt::format("kueuec verify policy.kq job.json --format {} 2>&1", format));
    CHECK(finished.output.contains("u009b"));
    CHECK_FALSE(finished.output.contains("\xc2\x9b"));
    CHECK_FALSE(finished.output.contains(std::string{'\xe2', '\x80', '\xae'}));
  }
}

TEST_CASE_METHOD(Folder, "queues are read inside a ConfigMap and a ManifestWork") {
  const std::string queue =
      "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: inner}}";
  write(
      "map.yaml",
      fmt::format("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: m}}\ndata:\n  queues.yaml: |\n    {}\n",
                  queue));
  write("work.yaml", fmt::format("{{apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork, "
                                 "spec: {{workload: {{manifests: [{}]}}}}}}",
                                 queue));
  write("nodes.yaml",
        fmt::format(
            "{{apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork, spec: {{workload: "
            "{{manifests: [{}, {}]}}}}}}",
            queue, "{apiVersion: v1, kind: Node, metadata: {name: small}, status: {allocatable: {cpu: 1}}}"));
  CHECK(run("kueuec verify policy.kq nodes.yaml").output.contains("error[over-commit]"));
  CHECK(run("kueuec verify map.yaml").output.contains("map.yaml:6"));
  CHECK(run("kueuec compile work.yaml --emit text --no-verify").output.contains("queue inner"));
}

TEST_CASE_METHOD(Folder, "totals have limits, and what is large and not ours is skipped") {
  write("many.kq", "for i in [1, 2, 3] { nodes \"n${i}\" { count = 100000; allocatable = { cpu: 1 } } }\n");
  CHECK(run("kueuec verify policy.kq many.kq").messages.contains("at most 200000 nodes in all"));
  REQUIRE(
      run("rm many.kq nodes.kq; (echo '['; yes '0,' | head -n 4000001; echo '0]') >numbers.json").status ==
      0);
  CHECK(run("kueuec verify .").status == 0);
  REQUIRE(run("sed -i '1a {\"apiVersion\": \"kueue.x-k8s.io/v1beta2\", \"kind\": \"Cohort\"},' numbers.json")
              .status == 0);
  CHECK(run("kueuec verify . 2>&1 | head -n 3").output.contains("more than 4000000 values in one file"));
  CHECK_FALSE(run("kueuec simulate policy.kq --trace numbers.json 2>&1 | head -n 3")
                  .output.contains("values in one file"));
}

TEST_CASE_METHOD(Folder, "a long report is shortened to one screen, unless all of it is asked for") {
  write("many.kq",
        "for i in [1, 2, 3, 4] {\n  queue \"idle${i}\" { namespaces = all; quota f { cpu = 0; memory = 0 } "
        "}\n}\n"
        "cohort d {\n  namespaces = all\n  queue e { quota f { cpu = 4 }; preempt borrowers; preempt own "
        "when victim.priority < workload.priority }\n"
        "  queue g { quota f { cpu = 2 }; strategy = StrictFIFO }\n}\n");
  const std::string shortened = run("kueuec verify policy.kq many.kq").output;
  CHECK(std::ranges::count(shortened, '\n') <= 40);
  CHECK(shortened.contains("this report is shortened"));
  CHECK(std::ranges::count(run("kueuec verify policy.kq many.kq --verbose").output, '\n') > 40);
}

TEST_CASE_METHOD(Folder, "a tiny weight is imported") {
  write("config.yaml",
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, admissionFairSharing: "
        "{usageHalfLifeTime: 1h, resourceWeights: {memory: 1.0e-12}}}");
  CHECK(run("kueuec import config.yaml").output.contains("memory: 0.000000000001"));
}

TEST_CASE_METHOD(Folder, "explain says who is in the way, until when, why they stay, and who is ahead") {
  const auto workload = [](std::string_view space, std::string_view name, int cpus, int minute, bool runs) {
    const std::string status = fmt::format(R"(
status:
  admission: {{clusterQueue: {}, podSetAssignments: [{{name: main, count: 1, flavors: {{cpu: f}}, resourceUsage: {{cpu: {}}}}}]}}
  conditions: [{{type: QuotaReserved, status: 'True', lastTransitionTime: '2026-03-01T09:00:00Z'}}])",
                                           space, cpus);
    return fmt::format(R"(---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: job-{1}
  namespace: {0}
  creationTimestamp: '2026-03-01T09:0{3}:00Z'
  ownerReferences: [{{kind: Job, name: {1}, controller: true}}]
spec:
  queueName: {0}
  priority: 0
  maximumExecutionTimeSeconds: 7200
  podSets: [{{name: main, count: 1, template: {{spec: {{containers: [{{name: c, resources: {{requests: {{cpu: {2}}}}}}}]}}}}}}]{4}
)",
                       space, name, cpus, minute, runs ? status : "");
  };
  write("dump.yaml", workload("b", "borrower", 8, 0, true) + workload("a", "first", 5, 1, false) +
                         workload("a", "mine", 6, 2, false) + workload("a", "last", 5, 3, false));
  const auto explained = [&](std::string_view more) {
    write("more.kq", more);
    return run("kueuec explain policy.kq more.kq --workloads dump.yaml --job a/mine").output;
  };
  CHECK(explained("").contains(
      "held by `b/job-borrower` (8 in queue `b`, priority 0, until 2026-03-01T11:00:00Z at the latest)"));
  CHECK(explained("").contains("never evicts borrowers"));
  CHECK(
      explained("").contains("behind 1 waiting workload in queue `a`, of which the first is `a/job-first`"));
  CHECK(explained("extend queue a { preempt borrowers }")
            .contains("would borrow 2 cpu, and it may not evict from other queues while borrowing"));
  CHECK(explained("extend queue a { preempt borrowers when victim.priority < workload.priority "
                  "}\nconfiguration { fairSharing = { preemptionStrategies: [LessThanInitialShare] } }")
            .contains("`b` has share 500 at weight 1"));
  CHECK(run("kueuec explain policy.kq --workloads dump.yaml --job a/other")
            .messages.contains("no unfinished job"));

  write("job.yaml", workload("a", "wide", 7, 0, false));
  CHECK(run("kueuec explain policy.kq nodes.kq --job job.yaml")
            .output.contains("but no node in the input can run its pods"));
}

}  // namespace
}  // namespace kueuec::testing
