// From a grant to the release of its quota.

#include <catch2/catch_test_macros.hpp>

#include "tests/plan/planned_job.h"

namespace kueuec::controller {
namespace {

TEST_CASE("quota is reserved before the job starts on its flavor's nodes") {
  PlannedJob planned;
  CHECK(planned.admit() == Writes{"reserve quota in main", "start the job"});
  CHECK(is_true(planned.workload, "Admitted"));
  CHECK_FALSE(planned.is_suspended());
  CHECK(planned.pool() == "spot");
}

TEST_CASE("a victim keeps its quota until its pods are gone and its template is restored") {
  PlannedJob planned;
  planned.admit();
  planned.job.at("status").at("active") = 2;
  planned.internal.decision.eviction = {.message = "Preempted", .preemption = PreemptionReason::InQueue};
  CHECK(planned.settle() == Writes{"evict it: Preempted", "suspend the job"});
  CHECK(is_true(planned.workload, "QuotaReserved"));

  planned.job.at("status").at("active") = 0;
  CHECK(planned.settle() == Writes{"restore the job's pod templates", "release its quota"});
  CHECK(planned.pool().empty());
  CHECK_FALSE(is_true(planned.workload, "QuotaReserved"));
}

TEST_CASE("a victim whose companions cannot be read is stopped, and keeps its quota until they can") {
  PlannedJob planned;
  planned.admit();
  planned.lacks_companions = true;
  planned.internal.decision.eviction = {.message = "Preempted"};
  CHECK(planned.settle() == Writes{"evict it: Preempted", "suspend the job"});
  CHECK(planned.next().look_again);
  planned.lacks_companions = false;
  CHECK(planned.settle() == Writes{"restore the job's pod templates", "release its quota"});
}

TEST_CASE("the room that a preemptor has made stays recorded while its grant waits for other victims") {
  PlannedJob planned;
  planned.internal.decision.promise = Admission{"main"};
  CHECK(planned.settle().back() == "record the room that it has made");
  planned.internal.decision = {.is_grant_deferred = true};
  CHECK(planned.settle().empty());
  planned.internal.decision = {};
  CHECK(planned.settle() == Writes{"record that no room is held for it"});
}

TEST_CASE("a victim in a preemption loop keeps its quota until the scheduler says") {
  PlannedJob planned;
  planned.admit();
  planned.internal.decision = {.eviction = Eviction{.message = "Preempted"},
                               .release_at = planned.now.plus_seconds(8)};
  planned.settle();
  CHECK(is_true(planned.workload, "QuotaReserved"));
  planned.wait(8);
  CHECK(planned.settle() == Writes{"release its quota"});
}

TEST_CASE("a job waits for its admission check, and follows the answer") {
  PlannedJob planned(R"(check budget { controllerName = "example.com/budget" }
    extend queue main { checks = [budget] })");
  CHECK(planned.admit() == Writes{"reserve quota in main"});
  const auto answer = [&](const char* state) {
    planned.workload.at("status").at("admissionChecks").mutable_items().front().at("state") = state;
    return planned.settle();
  };

  SECTION("ready") { CHECK(answer("Ready") == Writes{"admit it", "start the job"}); }
  SECTION("retry") {
    answer("Retry");
    CHECK(reason_of(planned.workload, "Evicted") == "AdmissionCheck");
    CHECK_FALSE(is_true(planned.workload, "QuotaReserved"));
  }
  SECTION("rejected") {
    answer("Rejected");
    CHECK(planned.workload["spec"]["active"] == Value(false));
    CHECK(planned.is_suspended());
  }
}

TEST_CASE("a job that somebody resumes while it waits is suspended again") {
  PlannedJob planned;
  planned.settle();
  planned.job.at("spec").at("suspend") = false;
  CHECK(planned.settle() == Writes{"suspend the job"});
}

TEST_CASE("a job that the server will not start gives its quota back") {
  PlannedJob planned;
  planned.internal.start_refusal = "the node selector is invalid";
  planned.admit();
  CHECK(reason_of(planned.workload, "Finished") == "FailedToStart");
  CHECK(planned.is_suspended());
}

TEST_CASE("the Workload of a deleted job is finished and loses its finalizer") {
  PlannedJob planned;
  planned.admit();
  REQUIRE(kube::has_finalizer(planned.workload, api::in_use_finalizer));
  planned.job = Value();
  planned.settle();
  CHECK(reason_of(planned.workload, "Finished") == "OwnerNotFound");
  CHECK_FALSE(kube::has_finalizer(planned.workload, api::in_use_finalizer));
}

}  // namespace
}  // namespace kueuec::controller
