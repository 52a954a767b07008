// Users create, change and delete Jobs and Workloads.

#include <chrono>
#include <csignal>

#include "compiler/base/time.h"
#include "tests/controller/lab.h"

namespace kueuec::testing {
namespace {

/// A queue `main` of 2 CPUs, all of which the Job `first` holds.
struct FullQueue : Lab {
  FullQueue() {
    add_queue("main", 2);
    start();
    submit({"first", 2});
    AWAIT(*this, runs("first", 2));
  }
};

TEST_CASE("deleting a Job frees its quota and leaves no Workload behind") {
  FullQueue lab;
  lab.submit({"second", 2});
  SECTION("while the controller runs") { lab.remove(jobs, "first"); }
  SECTION("in the foreground") { lab.remove_job("first", "foreground"); }
  SECTION("while the controller is down") {
    lab.stop(SIGKILL);
    lab.remove(jobs, "first");
    lab.start();
  }
  AWAIT(lab, lab.runs("second", 2) && lab.workload("first")["metadata"]["finalizers"].items().empty());
  AWAIT(lab, lab.workload("first").is_null());
}

TEST_CASE("a Workload that its Job leaves as an orphan gives up its quota and its finalizer") {
  FullQueue lab;
  lab.submit({"second", 2});
  lab.remove_job("first", "orphan");
  AWAIT(lab, lab.runs("second", 2) && lab.workload("first")["metadata"]["finalizers"].items().empty());
}

TEST_CASE("deleting a Workload stops its Job, which is queued again") {
  FullQueue lab;
  lab.submit({"second", 2});
  lab.remove(api::workloads, lab.workload_name("first"));
  AWAIT(lab, lab.runs("second", 2) && lab.waits("first"));
  CHECK(lab.job("first")["spec"]["template"]["metadata"]["annotations"].is_null());
  CHECK(lab.peak_reserved_pods() == 2);
}

TEST_CASE("a deactivated Workload stops, and runs again when it is reactivated") {
  FullQueue lab;
  lab.patch(api::workloads, lab.workload_name("first"), "spec: {active: false}");
  AWAIT(lab, lab.waits("first"));
  CHECK(lab.condition("first", "Evicted") == "True/Deactivated");
  CHECK(lab.condition("first", "Requeued") == "False/Deactivated");

  lab.patch(api::workloads, lab.workload_name("first"), "spec: {active: true}");
  AWAIT(lab, lab.runs("first", 2));
  CHECK(lab.condition("first", "Requeued") == "True/Reactivated");
}

TEST_CASE("a Job that runs without quota is suspended") {
  FullQueue lab;
  lab.start({.is_without_webhooks = true});
  lab.submit({"eager", 2, "main", "spec: {suspend: false}"});
  AWAIT(lab, lab.waits("eager"));

  const auto generation = [&] { return lab.job("eager")["metadata"]["generation"].integer().value(); };
  const std::int64_t before = generation();
  lab.patch(jobs, "eager", "spec: {suspend: false}");
  AWAIT(lab, generation() == before + 2 && lab.waits("eager"));

  lab.end_pods("first");
  AWAIT(lab, lab.runs("eager", 2));
}

TEST_CASE("a Job's Workload follows its edits") {
  FullQueue lab;
  const std::string uid(kube::uid_of(lab.workload("first")));
  lab.patch(jobs, "first", "spec: {parallelism: 3}");
  AWAIT(lab, kube::uid_of(lab.workload("first")) != uid && lab.waits("first"));
  CHECK(lab.job("first")["spec"]["parallelism"].integer() == 3);

  const std::string second_uid(kube::uid_of(lab.workload("first")));
  lab.patch(jobs, "first", "spec: {parallelism: 1, template: {spec: {nodeSelector: {disk: fast}}}}");
  AWAIT(lab, lab.runs("first", 1));
  CHECK(kube::uid_of(lab.workload("first")) == second_uid);
  CHECK(lab.job("first")["spec"]["template"]["spec"]["nodeSelector"] == yaml("{disk: fast}"));
}

TEST_CASE("the default LocalQueue takes new Jobs, and not those that ran before it") {
  Lab lab;
  lab.submit({"old", 2, "", "spec: {suspend: false}"});
  AWAIT(lab, lab.runs("old", 2));
  // Times have whole seconds.
  const Instant created = Instant::parse(lab.job("old")["metadata"]["creationTimestamp"].text()).value();
  AWAIT(lab,
        std::chrono::system_clock::now().time_since_epoch() > std::chrono::seconds(created.unix_seconds + 1));
  lab.add_queue("default", 1);
  lab.start();

  lab.submit({"new", 2, "", "spec: {suspend: false}"});
  AWAIT(lab, lab.waits("new"));
  CHECK(lab.workload("new")["spec"]["queueName"].text() == "default");
  CHECK(lab.workload("old").is_null());
  CHECK(lab.runs("old", 2));
}

TEST_CASE("a gated Job is not queued until its gate opens") {
  Lab lab;
  lab.add_queue("main", 1);
  lab.start();
  lab.submit(
      {"gated", 1, "main", "metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: example.com/a}}"});
  AWAIT(lab, lab.why_waiting("gated").contains("example.com/a"));
  lab.patch(jobs, "gated", "metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: null}}");
  AWAIT(lab, lab.runs("gated", 1));
}

TEST_CASE("a Job that cannot be queued is named in the log, where its text stays text") {
  Lab lab;
  lab.add_queue("main", 2);
  lab.start();
  lab.submit(
      {"gated", 1, "main", R"(metadata: {annotations: {kueue.x-k8s.io/admission-gated-by: "{}\nforged"}})"});
  AWAIT(lab, lab.has_logged(R"({}\x0aforged)"));

  lab.submit({"early", 1, "", R"(
    metadata:
      labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: @-later})"});
  AWAIT(lab, lab.has_logged("its priority class `@-later` does not exist"));
  lab.create(api::priorities, "@-later", "value: 5");
  AWAIT(lab, lab.runs("early", 1));
}

}  // namespace
}  // namespace kueuec::testing
