// Other controllers answer admission checks.

#include <fmt/format.h>

#include "tests/controller/lab.h"

namespace kueuec::testing {
namespace {

/// A queue `main` that needs the check `@`, and a Job `job` that has quota and waits for the check.
struct Checked : Lab {
  Checked() {
    create(api::checks, "@", "spec: {controllerName: example.com/test}");
    add_queue("main", 1, "{admissionChecksStrategy: {admissionChecks: [{name: @}]}}");
    start();
    submit({"job", 1, "main", "spec: {template: {spec: {nodeSelector: {disk: fast}}}}"});
    AWAIT(*this, has_logged("ClusterQueue @-main admits nothing"));
    patch_status(api::checks, "@", R"(
      status:
        conditions:
          - {type: Active, status: 'True', reason: Up, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'})");
    AWAIT(*this, is_reserved_and_pending());
  }

  const Value& check() const { return workload("job")["status"]["admissionChecks"].items().front(); }

  bool is_reserved_and_pending() const {
    return condition("job", "QuotaReserved") == "True/QuotaReserved" &&
           !condition("job", "Evicted").starts_with("True") && check()["state"].text() == "Pending";
  }

  void answer(std::string_view fields) {
    patch_status(
        api::workloads, workload_name("job"),
        fmt::format("status: {{admissionChecks: [{{name: @, message: '', lastTransitionTime: '{}', {}}}]}}",
                    check()["lastTransitionTime"].text(), fields));
  }
};

TEST_CASE("a Job starts when its checks are Ready, is evicted by Retry and is deactivated by Rejected") {
  Checked lab;
  CHECK(lab.condition("job", "Admitted").empty());
  CHECK(lab.job("job")["spec"]["suspend"].is_true());

  lab.answer("state: Ready, podSetUpdates: [{name: main, nodeSelector: {booking: b1}}]");
  AWAIT(lab, lab.runs("job", 1));
  CHECK(lab.job("job")["spec"]["template"]["spec"]["nodeSelector"] == yaml("{disk: fast, booking: b1}"));

  lab.answer("state: Retry, requeueAfterSeconds: 2");
  AWAIT(lab, lab.is_reserved_and_pending() && lab.job("job")["spec"]["suspend"].is_true());
  CHECK(lab.check()["retryCount"].integer() == 1);
  CHECK(lab.condition("job", "Requeued") == "True/BackoffFinished");

  lab.answer("state: Rejected");
  AWAIT(lab, lab.waits("job"));
  CHECK(lab.workload("job")["spec"]["active"] == Value(false));
  CHECK(lab.condition("job", "Evicted") == "True/DeactivatedDueToAdmissionCheck");
}

TEST_CASE("a Job that cannot be started as its check says gives its quota back") {
  Checked lab;
  SECTION("a contradiction") {
    lab.answer("state: Ready, podSetUpdates: [{name: main, nodeSelector: {disk: slow}}]");
  }
  SECTION("an invalid label") {
    lab.answer("state: Ready, podSetUpdates: [{name: main, labels: {a: 'b c'}}]");
  }
  AWAIT(lab, lab.condition("job", "Finished") == "True/FailedToStart");
  lab.submit({"next", 1});
  AWAIT(lab, lab.condition("next", "QuotaReserved") == "True/QuotaReserved");
  CHECK(lab.job("job")["spec"]["suspend"].is_true());
}

}  // namespace
}  // namespace kueuec::testing
