#include "runtime/controller/plan/deadlines.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/plan/planned_job.h"

namespace kueuec::controller {
namespace {

TEST_CASE("a back-off doubles up to its limit, and the tries run out") {
  const ReadinessRules rules{.backoff_base = 60, .backoff_max = 200, .max_requeues = 100};
  const auto after = [&](int count) {
    return next_backoff(testing::yaml(fmt::format("status: {{requeueState: {{count: {}}}}}", count)), rules);
  };
  CHECK(after(0) == 60);
  CHECK(after(1) == 120);
  CHECK(after(99) == 200);
  CHECK_FALSE(after(100));
}

TEST_CASE("a job whose pods are not ready in time is evicted, and waits out its back-off") {
  PlannedJob planned;
  planned.settings.readiness = {.timeout = 300, .backoff_base = 60};
  planned.admit();
  CHECK(planned.next().look_again == planned.now.plus_seconds(300));
  planned.wait(299);
  CHECK(planned.settle().empty());

  planned.wait(1);
  planned.settle();
  CHECK(reason_of(planned.workload, "Evicted") == "PodsReadyTimeout");
  CHECK(planned.is_suspended());
  CHECK_FALSE(is_true(planned.workload, "Requeued"));
  planned.now = planned.next().look_again.value();
  CHECK(planned.settle() == Writes{"put it back in its queue"});
}

TEST_CASE("a job that has run for its maximum time is deactivated") {
  PlannedJob planned;
  planned.job.at("metadata").at("labels").at("kueue.x-k8s.io/max-exec-time-seconds") = "60";
  planned.admit();
  planned.wait(59);
  CHECK(planned.settle().empty());
  planned.wait(1);
  planned.settle();
  CHECK(planned.workload["spec"]["active"] == Value(false));
  CHECK(planned.is_suspended());
  CHECK_FALSE(is_true(planned.workload, "QuotaReserved"));
}

TEST_CASE("a finished Workload is deleted when its retention is over") {
  PlannedJob planned;
  planned.settings.finished_retention = 3600;
  planned.admit();
  planned.job.at("status") = testing::yaml("conditions: [{type: Complete, status: 'True'}]");
  planned.settle();
  CHECK(reason_of(planned.workload, "Finished") == "Succeeded");
  planned.wait(3600);
  CHECK(planned.settle() == Writes{"delete the Workload, whose retention is over"});
}

}  // namespace
}  // namespace kueuec::controller
