// Half an hour of churn, kills and API server restarts: `./dev bench controller soak`.

#include <csignal>
#include <random>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "runtime/controller/api/conditions.h"
#include "tests/controller/installed.h"
#include "tests/support/environment.h"

namespace kueuec::testing {
namespace {

using namespace std::chrono_literals;
using controller::is_true;
using kube::Client;
using kube::Clock;

constexpr int teams = 4;
constexpr int cohort_cpus = 40;
constexpr std::size_t live_jobs = 60;

/// Adds up the Workloads' quota after every single change. A cache would not do, since it takes in a new list
/// one object at a time, and so passes through states that never were.
class QuotaAudit {
 public:
  explicit QuotaAudit(Client& client) : client_(&client) { list(); }

  std::size_t workloads() const { return held_.size(); }

  std::int64_t peak = 0;
  /// A Workload keeps `QuotaReserved` after it has finished, here as in Kueue.
  std::int64_t peak_with_finished = 0;
  std::int64_t changes = 0;

 private:
  struct Held {
    std::int64_t cpus = 0;
    bool is_finished = false;
  };

  void list() {
    client_->list(api::workloads, 0, "", [this](const kube::Reply& reply) {
      if (!reply.ok()) {
        client_->loop().after(200ms, [this] { list(); });
        return;
      }
      held_.clear();
      for (const Value& workload : reply.body["items"].items()) note("ADDED", workload);
      version_ = kube::version_of(reply.body);
      watch();
    });
  }

  void watch() {
    client_->watch(api::workloads, version_, std::bind_front(&QuotaAudit::note, this),
                   [this](const kube::Reply& reply) { reply.ok() ? watch() : list(); });
  }

  void note(std::string_view type, const Value& workload) {
    version_ = kube::version_of(workload);
    if (type == "BOOKMARK") return;
    Held& held = held_[kube::key_of(workload)] = {.is_finished = is_true(workload, "Finished")};
    for (const Value& pods : workload["status"]["admission"]["podSetAssignments"].items())
      held.cpus += is_true(workload, "QuotaReserved") ? pods["count"].integer().value_or(0) : 0;
    if (type == "DELETED") held_.erase(kube::key_of(workload));

    std::int64_t live = 0;
    std::int64_t all = 0;
    for (const Held& each : held_ | std::views::values) {
      live += each.is_finished ? 0 : each.cpus;
      all += each.cpus;
    }
    peak = std::max(peak, live);
    peak_with_finished = std::max(peak_with_finished, all);
    ++changes;
  }

  Client* client_;
  std::string version_;
  std::map<std::string, Held> held_;
};

class Soak {
 public:
  Soak() {
    start_controller();
    REQUIRE(eventually(api_.loop(), [&] { return make(api::flavors, "", "default", "{}"); }));
    REQUIRE(make(api::priorities, "", "high", "value: 100"));
    for (int team = 0; team < teams; ++team) add_team(fmt::format("q{}", team));
  }

  Process& process() { return controller_->process(); }
  const QuotaAudit& audit() const { return audit_; }
  std::size_t jobs_left() const { return std::ranges::size(jobs_.keys()); }
  /// One of the times around a mean.
  Clock::duration about(std::chrono::seconds mean) { return mean / 2 + 1ms * (dice_() % (mean / 1ms)); }

  void start_controller() {
    controller_.reset();
    controller_.emplace(
        installed_.installation,
        Launch{.configuration = "leaderElection: {leaseDuration: 5s, renewDeadline: 4s, retryPeriod: 1s}"});
    controller_->expect_to_be_forbidden();
  }

  void restart_api_server() const { installed_.cluster.restart_api_server(); }

  /// Deletes one Job that runs, and with `refills`, submits another.
  void churn(bool refills) {
    std::vector<kube::Object> running;
    std::int64_t cpus = 0;
    for (const std::string& key : jobs_.keys()) {
      const kube::Object job = jobs_.find(key);
      if ((*job)["spec"]["suspend"].is_true() || kube::is_being_deleted(*job)) continue;
      running.push_back(job);
      cpus += (*job)["spec"]["parallelism"].integer().value_or(0);
    }
    peak_running = std::max(peak_running, cpus);

    if (!running.empty() && (!refills || jobs_left() >= live_jobs)) {
      const Value job = kube::new_object(jobs, "default", kube::name_of(*running[dice_() % running.size()]));
      api_.call(dice_() % 4 == 0 ? &Client::remove_after_dependents : &Client::remove, jobs, job);
    }
    if (refills && jobs_left() <= live_jobs) submit();
    for (const Clock::time_point end = Clock::now() + 250ms; Clock::now() < end;)
      api_.loop().turn(end - Clock::now());
  }

  int submitted = 0;
  std::int64_t peak_running = 0;

 private:
  bool make(const kube::Resource& kind, std::string_view space, std::string_view name,
            std::string_view text) {
    Value object = kube::new_object(kind, space, name);
    merge(object, yaml(text));
    return api_.call(&Client::create, kind, object).ok();
  }

  void add_team(const std::string& name) {
    REQUIRE(make(api::cluster_queues, "", name,
                 fmt::format(R"(
      spec:
        cohortName: all
        namespaceSelector: {{}}
        preemption: {{reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}}
        resourceGroups:
          - {{coveredResources: [cpu], flavors: [{{name: default, resources: [{{name: cpu, nominalQuota: {}}}]}}]}})",
                             cohort_cpus / teams)));
    REQUIRE(make(api::local_queues, "default", name, "spec:\n  clusterQueue: " + name));
  }

  void submit() {
    const bool is_made =
        make(jobs, "default", fmt::format("j{}", ++attempts_),
             fmt::format(R"(
      metadata: {{labels: {{kueue.x-k8s.io/queue-name: q{}, {}}}}}
      spec:
        parallelism: {}
        template:
          spec:
            restartPolicy: Never
            containers: [{{name: main, image: none, resources: {{requests: {{cpu: 1}}}}}}])",
                         dice_() % teams, dice_() % 4 == 0 ? "kueue.x-k8s.io/priority-class: high" : "",
                         1 + dice_() % 3));
    submitted += is_made ? 1 : 0;
  }

  std::mt19937_64 dice_{from_environment("KUEUEC_FAULT_SEED", 1)};
  int attempts_ = 0;
  Installed installed_;
  std::optional<Replica> controller_;
  Api api_{installed_.cluster.access()};
  QuotaAudit audit_{api_.client()};
  kube::Cache jobs_{api_.client(), jobs, {[](kube::Change, const Value&) {}, [](const kube::Reply&) {}}};
};

TEST_CASE("soak", "[.]") {
  const std::chrono::seconds length(60 * from_environment("KUEUEC_SOAK_MINUTES", 30));
  Soak soak;
  const Clock::time_point start = Clock::now();
  Clock::time_point next_kill = start + soak.about(30s);
  Clock::time_point next_restart = start + soak.about(180s);
  int kills = 0;
  int restarts = 0;
  std::optional<long> early_kib;
  while (Clock::now() < start + length) {
    soak.churn(/*refills=*/true);
    // One process lives through the second half, so that a leak can show.
    if (Clock::now() > next_kill && Clock::now() < start + length / 2) {
      soak.process().stop(SIGKILL);
      soak.start_controller();
      next_kill = Clock::now() + soak.about(30s);
      ++kills;
    }
    if (Clock::now() > next_restart) {
      soak.restart_api_server();
      next_restart = Clock::now() + soak.about(180s);
      ++restarts;
    }
    if (!early_kib && Clock::now() > start + length * 2 / 3) early_kib = soak.process().memory("VmRSS");
  }
  const long late_kib = soak.process().memory("VmRSS");

  const QuotaAudit& audit = soak.audit();
  for (const Clock::time_point end = Clock::now() + 5min;
       Clock::now() < end && soak.jobs_left() + audit.workloads() > 0;)
    soak.churn(/*refills=*/false);
  fmt::println("{} Jobs, {} kills, {} restarts of the API server, {} changes to Workloads", soak.submitted,
               kills, restarts, audit.changes);
  fmt::println("of {} CPUs, at most {} were reserved ({} with finished Workloads) and {} ran", cohort_cpus,
               audit.peak, audit.peak_with_finished, soak.peak_running);
  fmt::println("over the last third, memory went from {} to {} KiB", early_kib.value_or(0), late_kib);
  CHECK(audit.peak == cohort_cpus);
  CHECK(soak.peak_running <= cohort_cpus);
  CHECK(soak.jobs_left() == 0);
  CHECK(audit.workloads() == 0);
  CHECK(late_kib < early_kib.value_or(0) * 21 / 20);
}

}  // namespace
}  // namespace kueuec::testing
