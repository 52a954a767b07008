// The controller and Kueue, one after the other under the same loads, each on a fresh control plane and with
// its webhooks and leader election on. It is a Catch2 program only for the sake of the tests' fixtures.

#include <algorithm>
#include <cstdlib>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <unistd.h>

#include "compiler/base/time.h"
#include "tests/controller/kueue.h"
#include "tests/controller/lab.h"
#include "tests/support/environment.h"

namespace kueuec::testing {
namespace {

using namespace std::chrono_literals;
using kube::Client;
using kube::Clock;

constexpr int queue_count = 30;
constexpr int submitters = 4;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// What has been used so far.
struct Meter {
  double cpu_seconds = 0;
  double writes = 0;
  double events = 0;
  double lease_writes = 0;
};

/// One controller on a control plane of its own, with 30 queues in cohorts of six.
class Track {
 public:
  Track(bool is_kueue, int cpus_per_queue) : name_(is_kueue ? "Kueue" : "kueuec") {
    if (is_kueue) {
      process_ = &kueue_.emplace(cluster_).process();
    } else {
      cluster_.install(std::getenv("KUEUEC_CORPUS") ? corpus_path("kueue/crds") : crds_under_test());
      const Installation& installation =
          installation_.emplace(cluster_, "kueue-system", Installation::Webhooks::With);
      process_ = &replica_.emplace(installation, Launch{.arguments = {"--leader-elect"}}).process();
    }
    await_idle();
    api_.must(&Client::create, api::flavors, kube::new_object(api::flavors, "", "default"));
    for (int i = 0; i < queue_count; ++i) add_queue(i, cpus_per_queue);
    await_idle();
  }

  std::string_view name() const { return name_; }
  const std::vector<std::string>& started() const { return started_; }

  void submit(int count) {
    int sent = 0;
    int done = 0;
    const std::function<void()> send_next = [&] {
      if (sent == count) return;
      api_.client().create(jobs.metadata_only(), job(sent++), [&](const kube::Reply& reply) {
        if (!reply.ok()) FAIL_CHECK(reply.message);
        ++done;
        send_next();
      });
    };
    for (int i = 0; i < submitters; ++i) send_next();
    while (done < count) api_.loop().turn(1s);
  }

  void finish(const std::string& name) {
    Value change = kube::new_object(jobs, "default", name);
    change.at("status") = yaml(
        fmt::format("{{succeeded: 1, startTime: '{0}', completionTime: '{0}', conditions: ["
                    "{{type: SuccessCriteriaMet, status: 'True'}}, {{type: Complete, status: 'True'}}]}}",
                    Instant{std::time(nullptr)}.str()));
    api_.must(&Client::patch_status, jobs, change);
  }

  void await_started(std::size_t count) {
    const Clock::time_point deadline = Clock::now() + 15min;
    while (started_.size() < count && Clock::now() < deadline) api_.loop().turn(1s);
    REQUIRE(started_.size() >= count);
  }

  void rest(Clock::duration time) {
    for (const Clock::time_point end = Clock::now() + time; Clock::now() < end;)
      api_.loop().turn(end - Clock::now());
  }

  /// Until the controller has used less than a hundredth of a core for three seconds.
  void await_idle() {
    for (double before = -1; cpu_seconds() - before >= 0.03; rest(3s)) before = cpu_seconds();
  }

  Meter meter() const {
    const std::string text = fetch(cluster_.access(), "/metrics").body;
    const auto writes_of = [&](const std::string& resource) {
      double sum = 0;
      for (const char* verb : {"POST", "PUT", "PATCH", "APPLY", "DELETE"})
        sum += sum_of_series(text, "apiserver_request_total", {fmt::format("verb=\"{}\"", verb), resource})
                   .value_or(0);
      return sum;
    };
    const double events = writes_of(R"(resource="events")");
    const double leases = writes_of(R"(resource="leases")");
    return {cpu_seconds(), writes_of("") - events - leases, events, leases};
  }

  long peak_mib() const { return process_->memory("VmHWM") / 1024; }

 private:
  static Value job(int index) {
    static const Value spec = yaml(R"(
      suspend: true
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}])");
    Value object = kube::new_object(jobs, "default", fmt::format("j{}", index));
    object.at("metadata").at("labels").at("kueue.x-k8s.io/queue-name") =
        fmt::format("q{}", index % queue_count);
    object.at("spec") = spec;
    return object;
  }

  void add_queue(int index, int cpus) {
    const std::string name = fmt::format("q{}", index);
    Value queue = kube::new_object(api::cluster_queues, "", name);
    queue.at("spec") = yaml(fmt::format(R"(
      cohortName: c{}
      namespaceSelector: {{}}
      resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: default, resources: [{{name: cpu, nominalQuota: {}}}]}}]}}])",
                                        index / 6, cpus));
    api_.must(&Client::create, api::cluster_queues, queue);
    Value local_queue = kube::new_object(api::local_queues, "default", name);
    local_queue.at("spec").at("clusterQueue") = name;
    api_.must(&Client::create, api::local_queues, local_queue);
  }

  double cpu_seconds() const {
    const std::string stat = contents_of(fmt::format("/proc/{}/stat", process_->id()));
    llvm::SmallVector<llvm::StringRef> fields;
    llvm::SplitString(llvm::StringRef(stat).rsplit(')').second, fields);
    return (std::stod(fields[11].str()) + std::stod(fields[12].str())) /
           static_cast<double>(sysconf(_SC_CLK_TCK));
  }

  void on_job(kube::Change, const Value& job) {
    const std::string name(kube::name_of(job));
    if (!job["spec"]["suspend"].is_true() && known_to_run_.insert(name).second) started_.push_back(name);
  }

  std::string_view name_;
  ControlPlane cluster_{/*has_controllers=*/false};
  std::optional<Kueue> kueue_;
  std::optional<Installation> installation_;
  std::optional<Replica> replica_;
  const Process* process_ = nullptr;

  Api api_{cluster_.access()};
  std::set<std::string> known_to_run_;
  std::vector<std::string> started_;
  kube::Cache jobs_{api_.client(), jobs, {std::bind_front(&Track::on_job, this), [](const kube::Reply&) {}}};
};

/// Kueue runs too if `$KUEUEC_KUEUE` names it.
void for_each_controller(int cpus_per_queue, const std::function<std::string(Track&)>& measure) {
  for (const bool is_kueue : {false, true}) {
    if (is_kueue) Kueue::require();
    Track track(is_kueue, cpus_per_queue);
    const std::string figures = measure(track);
    fmt::println("{:<8} {:<7} {}, {} MiB", Catch::getResultCapture().getCurrentTestName(), track.name(),
                 figures, track.peak_mib());
    std::fflush(stdout);
  }
}

/// The Jobs' own creation is not the controller's write.
std::string cost_per_job(const Meter& before, const Meter& after, int count) {
  return fmt::format(
      "for each of {} Jobs {:.2f} ms of CPU, {:.2f} writes, {:.2f} events and {:.2f} writes of a Lease",
      count, 1000 * (after.cpu_seconds - before.cpu_seconds) / count,
      (after.writes - before.writes - count) / count, (after.events - before.events) / count,
      (after.lease_writes - before.lease_writes) / count);
}

int job_count(int usual) { return static_cast<int>(from_environment("KUEUEC_BENCH_JOBS", usual)); }

TEST_CASE("burst") {
  for_each_controller(100'000, [count = job_count(2000)](Track& track) {
    const Meter before = track.meter();
    const Clock::time_point start = Clock::now();
    track.submit(count);
    track.await_started(count);
    const double rate = count / seconds_since(start);
    track.await_idle();
    return fmt::format("{:.1f} admissions/s, {}", rate, cost_per_job(before, track.meter(), count));
  });
}

TEST_CASE("backlog") {
  for_each_controller(1, [count = job_count(10'000)](Track& track) {
    const Meter before = track.meter();
    track.submit(count);
    track.await_idle();
    CHECK(track.started().size() == queue_count);
    return cost_per_job(before, track.meter(), count);
  });
}

TEST_CASE("handoff") {
  for_each_controller(1, [](Track& track) {
    track.submit(job_count(300));
    track.await_started(queue_count);
    track.await_idle();
    std::vector<double> delays;
    for (std::size_t turn = 0; turn < 15; ++turn, track.rest(1300ms)) {
      const Clock::time_point start = Clock::now();
      track.finish(std::string(track.started()[turn]));
      track.await_started(queue_count + turn + 1);
      delays.push_back(seconds_since(start));
    }
    std::ranges::sort(delays);
    return fmt::format("{:.0f} ms from one Job's end to the next one's start",
                       1000 * delays[delays.size() / 2]);
  });
}

}  // namespace
}  // namespace kueuec::testing
