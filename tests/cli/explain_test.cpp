#include <fmt/format.h>

#include "tests/cli/folder.h"
#include "tests/cli/workloads.h"

namespace kueuec::testing {
namespace {

std::string job(int cpu, std::string_view labels = "kueue.x-k8s.io/queue-name: a") {
  return fmt::format(R"(apiVersion: batch/v1
kind: Job
metadata: {{name: new, namespace: a, labels: {{{}}}}}
spec: {{template: {{spec: {{containers: [{{name: c, resources: {{requests: {{cpu: {}}}}}}}]}}}}}}
)",
                     labels, cpu);
}

TEST_CASE_METHOD(Folder, "a job is admitted, with what it borrows") {
  write("job.yaml", job(6));
  const Finished explained = run("kueuec explain policy.kq --job job.yaml");
  CHECK(explained.status == 0);
  CHECK(
      explained.output.starts_with("`a/new` (6 cpu, priority 0) is admitted: queue `a`, 1 pod on `f`\n    "
                                   "the queue then borrows 2 cpu on `f`\n"));
}

TEST_CASE_METHOD(Folder, "a job that waits is told what is short, and by which line") {
  write("job.yaml", job(3));
  write("dump.yaml", dumped_workload("b", "big", 7, 0, 0) + dumped_workload("b", "done", 1, 0, 0, 5));
  const std::string explain = "kueuec explain policy.kq --job job.yaml --workloads dump.yaml";
  CHECK(run(explain).status == 1);
  const Value shortage = json_of(explain + " --format json")["jobs"]
                             .items()
                             .front()["flavors"]
                             .items()
                             .front()["shortages"]
                             .items()
                             .front();
  CHECK(shortage["requested"] == "3");
  CHECK(shortage["available"] == "1");
  CHECK(shortage["location"]["line"] == 3);
}

TEST_CASE_METHOD(Folder, "a job that preempts is told whom, and by which rule") {
  write("job.yaml", job(3));
  write("rules.kq", "extend cohort c {\n  preempt borrowers\n  protect when victim.running < 10m\n}\n");
  write("dump.yaml", dumped_workload("b", "old", 4, 0, 0) + dumped_workload("b", "young", 4, 5, 5));
  const std::string explain = "kueuec explain policy.kq rules.kq --job job.yaml --workloads dump.yaml";
  CHECK(run(explain).status == 1);
  const Finished later = run(explain + " --at 2026-03-01T09:12:00Z");
  CHECK(later.status == 0);
  CHECK(later.output.contains("it preempts `b/old` of queue `b`, priority 0 (InCohortReclamation)"));
  CHECK(later.output.contains("--> rules.kq:2"));
  CHECK(run(explain + " --at 2026-03-01T10:00:00Z").output.contains("it preempts `b/young`"));
}

TEST_CASE_METHOD(Folder, "workloads that wait already go first") {
  write("job.yaml", job(3));
  write("dump.yaml", dumped_workload("b", "earlier", 6, 0));
  const Finished explained = run("kueuec explain policy.kq --job job.yaml --workloads dump.yaml");
  CHECK(explained.status == 1);
  CHECK(explained.output.contains("the policy admits 1 workload of the dump"));
}

TEST_CASE_METHOD(Folder, "a job is told when it can expect to start, if there is a way to tell") {
  write("job.yaml", job(3));
  write("dump.yaml", dumped_workload("b", "first", 4, 0, 0) + dumped_workload("b", "second", 4, 10, 10));
  const auto start = [&](std::string_view more) {
    const Value answer = json_of(
        fmt::format("kueuec explain policy.kq --job job.yaml --workloads dump.yaml --format json {}", more));
    return std::string(answer["jobs"].items().front()["expectedStart"].text());
  };
  CHECK(start("").empty());
  // The first row ended sooner than either job has already run.
  write("history.csv", "submitted,duration,queue,cpu\n0,1s,b,1\n0,1h,b,1\n0,9h,a,1\n");
  CHECK(start("--trace history.csv") == "2026-03-01T10:00:00Z");
  REQUIRE(run("sed -i 's/^  queueName: b/&\\n  maximumExecutionTimeSeconds: 1800/' dump.yaml").status == 0);
  CHECK(start("") == "2026-03-01T09:30:00Z");
  write("small.kq", "nodes n { count = 4; allocatable = { cpu: 2 } }\n");
  CHECK(start("small.kq").empty());
  CHECK(run("kueuec explain policy.kq small.kq --job job.yaml --workloads dump.yaml")
            .output.contains("even with quota, no node"));
}

TEST_CASE_METHOD(Folder, "a job that reaches no queue is told so") {
  write("job.yaml", job(1));
  const Finished lost = run("kueuec explain policy.kq --job job.yaml -n elsewhere");
  CHECK(lost.status == 1);
  CHECK(lost.output.contains("LocalQueue"));
  write("job.yaml", job(1, ""));
  CHECK(run("kueuec explain policy.kq --job job.yaml").messages.contains("this job has no label"));
  write("default.kq", "local-queue \"a/default\" in a\n");
  CHECK(run("kueuec explain policy.kq default.kq --job job.yaml").status == 0);
  CHECK(run("kueuec explain policy.kq --job /dev/null").status == 2);
}

}  // namespace
}  // namespace kueuec::testing
