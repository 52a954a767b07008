#include <fmt/format.h>

#include "tests/cli/folder.h"
#include "tests/cli/workloads.h"

namespace kueuec::testing {
namespace {

/// `b` borrows everything for an hour, and `a` wants its half after ten minutes.
constexpr std::string_view history =
    "submitted,duration,queue,priority,pods,cpu\n0,1h,b,0,2,4\n10m,20m,a,5,1,4\n";

double number(const Value& value) { return std::stod(std::string(value.text())); }

TEST_CASE_METHOD(Folder, "a history gives the figures that can be worked out by hand") {
  write("history.csv", history);
  write("reclaiming.kq", contents_of(path() / "policy.kq") + "extend cohort c { preempt borrowers }\n");
  const std::string simulate = "kueuec simulate reclaiming.kq --against policy.kq --trace history.csv ";
  const Value both = json_of(simulate + "--stop-delay 0s --start-delay 0s --format json");
  CHECK(both["seconds"] == 3600);

  const std::span<const Value> before = both["against"]["queues"].items();
  CHECK(before[0]["waitSeconds"]["max"] == 3000);
  CHECK(before[1]["waitSeconds"]["max"] == 0);
  CHECK(number(before[1]["usage"].items().front()["meanUsed"]) == 8);
  CHECK(number(before[1]["usage"].items().front()["meanBorrowed"]) == 4);

  // `b` runs for ten minutes, waits for twenty, and starts over.
  const std::span<const Value> after = both["result"]["queues"].items();
  CHECK(after[0]["waitSeconds"]["max"] == 0);
  CHECK(after[1]["waitSeconds"]["max"] == 1200);
  CHECK(after[1]["preemptions"] == 1);
  CHECK(number(after[1]["usage"].items().front()["lostHours"]) == 1.333);
  CHECK(number(after[1]["usage"].items().front()["meanUsed"]) == 5.333);
  CHECK(number(both["result"]["cohorts"].items().front()["usage"].items().front()["meanUsed"]) == 6.667);
  CHECK(both["result"]["cluster"]["priorities"].items().front()["priority"] == 5);

  CHECK(run(simulate + "--replications 1").output.contains("50m -> 30s"));
  const Value slow = json_of(simulate + "--stop-delay 2m --start-delay 1m --format json");
  CHECK(slow["against"]["queues"].items().front()["waitSeconds"]["max"] == 3060);
  CHECK(slow["result"]["queues"].items().front()["waitSeconds"]["max"] == 120);
}

TEST_CASE_METHOD(Folder, "a dump is a history, even where its LocalQueues are not in the policy") {
  write("dump.yaml", dumped_workload("b", "first", 8, 0, 0, 30) +
                         dumped_workload("a", "second", 4, 10, 30, 40) +
                         dumped_workload("a", "runs", 1, 35, 35) + dumped_workload("a", "waits", 1, 40) +
                         dumped_workload("gone", "lost", 1, 0, 0, 1));
  write("routes.kq", "extend cohort c { local-queues = [] }\n");
  const Value simulated = json_of("kueuec simulate policy.kq routes.kq --trace dump.yaml --format json");
  CHECK(simulated["jobs"] == 5);
  const Value& queue = simulated["result"]["queues"].items().front();
  CHECK(queue["jobs"] == 3);
  CHECK(queue["waitSeconds"]["max"] == 1200);
  CHECK(simulated["notes"].items().size() == 2);
  CHECK(simulated["result"]["notes"].items().front() == "the policy has no queue for `gone` (1 job)");
}

TEST_CASE_METHOD(Folder, "a job that never runs is counted, with the reason") {
  write("history.csv",
        "submitted,duration,queue,cpu\n2026-03-01 09:00:00,60,a,9\n2026-03-01T09:00:01Z,60,a,1\n");
  CHECK(run("kueuec simulate policy.kq --trace history.csv")
            .output.contains("the queue can never have more than 8"));
  CHECK(json_of(
            "kueuec simulate policy.kq --trace history.csv --format json")["result"]["cluster"]["neverRan"] ==
        1);
}

TEST_CASE_METHOD(Folder, "jobs that preempt each other for ever do not keep a simulation from ending") {
  write("history.csv", "submitted,duration,queue,cpu\n0,1h,d,8\n1,1h,d,8\n");
  write("at-once.kq", "queue d { namespaces = all; quota f { cpu = 8 }; preempt own }\n");
  CHECK(run("kueuec simulate policy.kq at-once.kq --trace history.csv")
            .output.contains("preemptions went round in a loop"));
  write("in-time.kq", "extend queue d { protect when victim.running < 1m }\n");
  CHECK(json_of("kueuec simulate policy.kq at-once.kq in-time.kq --trace history.csv --format json")
            ["result"]["cluster"]["neverRan"] == 2);
}

TEST_CASE_METHOD(Folder, "generated load is as heavy as asked, and depends on the seed alone") {
  write("more.kq",
        "queue d { namespaces = all; quota f { cpu = 32 } }\nworkload w in d { requests = { cpu: 1 } }\n");
  const std::string simulate = "kueuec simulate policy.kq more.kq --load 50 --jobs 20000 --format json";
  const Value simulated = json_of(simulate + " --threads 1");
  for (const Value& queue : simulated["result"]["queues"].items()) {
    const Value& cpu = queue["usage"].items().front();
    CHECK(std::abs(number(cpu["meanUsed"]) / number(cpu["nominal"]) - 0.5) < 0.05);
  }
  CHECK(json_of(simulate + " --threads 3") == simulated);
  CHECK(json_of(simulate + " --seed 2") != simulated);
  CHECK(json_of(simulate + " --only-samples")["result"]["queues"].items().back()["jobs"] == 20000);
  CHECK(run("kueuec simulate policy.kq --only-samples").status == 2);
}

TEST_CASE_METHOD(Folder, "a mistake in a history is placed") {
  const auto messages = [&](std::string_view text) {
    write("history.csv", text);
    return run("kueuec simulate policy.kq --trace history.csv").messages;
  };
  CHECK(messages("submitted,duration,queue,cpu\n0,soon,a,1\n")
            .contains("`soon` is not a number of seconds, or a time such as `1h30m`\n  --> history.csv:2:3"));
  CHECK(messages("submitted,duration,queue,cpu\n0,1,a,-1\n").contains("`-1` is not a quantity"));
  CHECK(messages("submitted,duration,queue,cpu,gpu\n0,1,a,1,1\n").contains("the column `gpu` is not read"));
  CHECK(messages("submitted,queue,cpu\n0,a,1\n").contains("must name a column `duration`"));
  CHECK(messages("submitted,duration,queue,cpu\n").contains("holds no job"));
}

}  // namespace
}  // namespace kueuec::testing
