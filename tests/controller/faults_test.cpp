// Whatever fails, quota is never granted twice, no Job runs unadmitted, none is stranded, and the cluster
// converges.

#include <atomic>
#include <csignal>
#include <random>

#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include "runtime/kube/lease.h"
#include "tests/controller/autoscaler.h"
#include "tests/controller/lab.h"
#include "tests/kube/proxy.h"
#include "tests/support/environment.h"

namespace kueuec::testing {
namespace {

using Treatment = Proxy::Treatment;

bool is_about_a_job(const Proxy::Request& request) {
  constexpr std::array kinds{"/jobs", "/workloads", "/pods", "/podtemplates", "/provisioningrequests"};
  return request.is_write() &&
         std::ranges::any_of(kinds, [&](std::string_view kind) { return request.target.contains(kind); });
}

bool is_reservation(const Proxy::Request& request) {
  return request.is_write() && request.body.contains("podSetAssignments");
}

/// Two queues that share four CPUs, and a controller behind a proxy.
struct Faulty : Lab {
  explicit Faulty(std::string_view configuration = "")
      : proxy(installation_for({.configuration = std::string(configuration)}).access()) {
    patch(api::flavors, "@", "spec: {nodeLabels: {pool: a}}");
    create(api::priorities, "@-high", "value: 100");
    add_queue("owner", 2,
              "{cohortName: @, preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}}");
    add_queue("borrower", 2, "{cohortName: @}");
  }
  Faulty(const Faulty&) = delete;
  Faulty& operator=(const Faulty&) = delete;
  ~Faulty() {
    api().call(&kube::Client::remove, kube::leases,
               kube::new_object(kube::leases, api::default_namespace, api::default_lease));
  }

  Launch through_proxy(std::string_view configuration = "") const {
    return {.configuration = std::string(configuration),
            .kubeconfig = proxy.kubeconfig(),
            .is_without_webhooks = true};
  }

  /// Takes Jobs through every kind of write that the controller has for them.
  void live_through_a_day() {
    submit({"guest", 4, "borrower", "spec: {completions: 4}"});
    AWAIT(*this, runs("guest", 4));
    submit({"host", 2, "owner"});
    AWAIT(*this, runs("host", 2) && waits("guest"));
    submit({"doomed", 2, "owner"});
    AWAIT(*this, runs("doomed", 2));
    remove(api::workloads, workload_name("doomed"));
    const std::string uid(kube::uid_of(workload("doomed")));
    AWAIT(*this,
          kube::uid_of(workload("doomed")) != uid && !workload("doomed").is_null() && runs("doomed", 2));
    end_pods("host");
    end_pods("doomed", "Failed");
    AWAIT(*this, runs("guest", 4));
    end_pods("guest", "Succeeded", 1);
    AWAIT(*this, !workload("guest")["status"]["reclaimablePods"].is_null());
    end_pods("guest");
    for (const char* name : {"guest", "host", "doomed"})
      AWAIT(*this, condition(name, "Finished").starts_with("True") &&
                       workload(name)["metadata"]["finalizers"].items().empty());
    CHECK(peak_reserved_pods() == 4);
    CHECK(history().unadmitted_runs().empty());
  }

  /// The same for pod groups.
  void live_through_a_day_of_groups() {
    const auto submit_guests = [&](std::string_view batch) {
      for (int i = 0; i < 3; ++i) submit_pod({fmt::format("guest-{}{}", batch, i), "guests", 3, "borrower"});
    };
    submit_guests("a");
    AWAIT(*this, free_pods("guest") == 3);
    submit_pod({"guest-excess", "guests", 3, "borrower"});
    AWAIT(*this, pod("guest-excess").is_null());
    for (const char* name : {"host-0", "host-1"}) submit_pod({name, "hosts", 2, "owner"});
    AWAIT(*this, free_pods("host") == 2 && pods_named("guest").empty());
    submit_guests("b");
    set_phase("host-0", "Failed");
    submit_pod({"host-2", "hosts", 2, "owner"});
    AWAIT(*this,
          pods_named("host") == std::vector<std::string>{"host-1", "host-2"} && free_pods("host") == 2);
    set_phase("host-1", "Succeeded");
    AWAIT(*this, free_pods("guest") == 3);
    set_phase("host-2", "Succeeded");
    AWAIT(*this, !condition("hosts", "Finished").empty());
    submit_pod({.name = "single", .queue = "owner"});
    for (const char* prefix : {"single", "guest"}) {
      AWAIT(*this, free_pods(prefix) > 0 && free_pods(prefix) == pods_named(prefix).size());
      for (const std::string& name : pods_named(prefix)) set_phase(name, "Succeeded");
    }
    for (const char* name : {"guests", "hosts", "single"})
      AWAIT(*this, condition(name, "Finished") == "True/Succeeded" &&
                       workload(name)["metadata"]["finalizers"].items().empty());
    AWAIT(*this, !has_held_pods());
    CHECK(history().unadmitted_pods().empty());
  }

  /// The same for an elastic Job, beside which another would fit if its quota were ever miscounted.
  void live_through_a_day_of_resizing() {
    submit({"band", 2, "owner",
            "{metadata: {annotations: {kueue.x-k8s.io/elastic-job: 'true'}}, spec: {completions: 99}}"});
    AWAIT(*this, free_pods("band") == 2);
    submit({"rival", 3, "owner"});
    for (const std::size_t size : {3, 2, 4}) {
      patch(jobs, "band", fmt::format("spec: {{parallelism: {}}}", size));
      AWAIT(*this, free_pods("band") == size && pods_named("band").size() == size);
      CHECK(condition("rival", "Admitted").empty());
    }
    patch(jobs, "band", "spec: {parallelism: 1}");
    AWAIT(*this, runs("rival", 3) && free_pods("band") == 1);
    CHECK_FALSE(job("band")["spec"]["suspend"].is_true());
    CHECK(condition("rival", "Evicted").empty());
  }

  /// The same for a Job whose nodes come at the second attempt.
  void live_through_a_day_of_provisioning() {
    add_queue("main", 2);
    const Autoscaler autoscaler(*this, ", retryStrategy: {backoffBaseSeconds: 1}");
    submit({"train", 2});
    autoscaler.say("train", "Failed");
    AWAIT(*this, !autoscaler.request("train", 2).is_null() && autoscaler.request("train").is_null());
    CHECK(pods_named("train").empty());
    autoscaler.say("train", "Provisioned", 2);
    AWAIT(*this, runs("train", 2));
    end_pods("train");
    AWAIT(*this,
          condition("train", "Finished") == "True/Succeeded" && autoscaler.request("train", 2).is_null());
    CHECK(autoscaler.request("train", 3).is_null());
    CHECK(history().unadmitted_runs().empty());
  }

  /// `writes_per_life` is the number of writes about jobs after which each process is killed. Returns how
  /// many were.
  int count_deaths(void (Faulty::*live)(), int writes_per_life, std::string_view configuration = "") {
    proxy.set_rule([=, this](const Proxy::Request& request) {
      if (!is_about_a_job(request)) return Treatment::Pass;
      const int count = ++writes;
      if (count < writes_per_life) return Treatment::Pass;
      return count == writes_per_life ? Treatment::LoseReply : Treatment::Fail;
    });
    int deaths = 0;
    meanwhile = [&] {
      if (proxy.count(Treatment::LoseReply) == deaths) return;
      ++deaths;
      stop(SIGKILL);
      proxy.end_watches();
      writes = 0;
      launch(through_proxy(configuration));
    };
    launch(through_proxy(configuration));
    (this->*live)();
    meanwhile = [] {};
    proxy.set_rule([](const Proxy::Request&) { return Treatment::Fail; });
    return deaths;
  }

  std::atomic<int> writes = 0;
  Proxy proxy;
};

TEST_CASE("the controller is killed after each one of its writes in turn", "[crash]") {
  // With one write in each life, every write is somebody's last. With more, they meet what a process
  // remembers.
  const int writes_per_life = GENERATE(1, 3);
  struct Day {
    void (Faulty::*live)();
    std::string_view configuration;
    int least_writes;
  };
  const Day day = GENERATE(Day{&Faulty::live_through_a_day, "", 24},
                           Day{&Faulty::live_through_a_day_of_groups, with_pods, 24},
                           Day{&Faulty::live_through_a_day_of_resizing, "", 15});
  CAPTURE(writes_per_life, day.configuration, day.least_writes);
  Faulty lab(day.configuration);
  CHECK(lab.count_deaths(day.live, writes_per_life, day.configuration) >= day.least_writes / writes_per_life);
}

TEST_CASE("the controller is killed after each of its writes while it asks for nodes", "[crash]") {
  Faulty lab;
  define_from_corpus(lab.cluster(), "autoscaling.x-k8s.io_provisioningrequests");
  CHECK(lab.count_deaths(&Faulty::live_through_a_day_of_provisioning, 1) >= 12);
}

TEST_CASE("writes fail, are shed, are late and lose their replies") {
  const std::uint64_t seed = from_environment("KUEUEC_FAULT_SEED", 1);
  const bool has_lease = GENERATE(false, true);
  const auto day = GENERATE(&Faulty::live_through_a_day, &Faulty::live_through_a_day_of_groups);
  CAPTURE(seed, has_lease);
  Faulty lab(with_pods);
  lab.proxy.set_rule([dice = std::mt19937_64(seed)](const Proxy::Request& request) mutable {
    constexpr std::array faults{Treatment::Fail, Treatment::Throttle, Treatment::LoseReply, Treatment::Delay};
    const std::size_t roll = dice() % (is_about_a_job(request) ? 8 : 24);
    return request.is_write() && roll < faults.size() ? faults[roll] : Treatment::Pass;
  });
  lab.start(lab.through_proxy(fmt::format("{}\n{}", with_pods, has_lease ? quick_election : "")));
  (lab.*day)();
  CHECK(lab.proxy.count(Treatment::LoseReply) + lab.proxy.count(Treatment::Fail) > 0);
}

TEST_CASE("watches keep ending, and their place in the history keeps expiring") {
  Faulty lab;
  lab.proxy.set_rule([seen = 0](const Proxy::Request& request) mutable {
    return request.target.contains("workloads?watch") && ++seen % 2 == 0 ? Treatment::Expire
                                                                         : Treatment::Pass;
  });
  lab.meanwhile = [&, next = kube::Clock::now()]() mutable {
    if (kube::Clock::now() < next) return;
    lab.proxy.end_watches();
    next = kube::Clock::now() + std::chrono::milliseconds(700);
  };
  lab.start(lab.through_proxy());
  lab.live_through_a_day();
  CHECK(lab.proxy.count(Treatment::Expire) > 0);
}

TEST_CASE("a leader's admission arrives after its successor has given the quota to another") {
  const int signal = GENERATE(SIGSTOP, SIGKILL);
  Faulty lab;
  lab.proxy.set_rule([](const Proxy::Request& request) {
    return is_reservation(request) ? Treatment::Hold : Treatment::Pass;
  });
  lab.start(lab.through_proxy(quick_election));
  lab.submit({"early", 4, "owner"});
  AWAIT(lab, lab.proxy.held() > 0);

  // Saying why the Workload waits would change its version too, and hide a missing fence.
  Proxy other_way(lab.installation_for({}).access());
  other_way.set_rule([](const Proxy::Request& request) {
    return request.body.contains("It waits") ? Treatment::Fail : Treatment::Pass;
  });
  Replica successor(lab.installation_for({}),
                    {.configuration = std::string(quick_election), .kubeconfig = other_way.kubeconfig()});
  AWAIT(lab, successor.log().contains("stands by"));
  CHECK(successor.metric("kueuec_invalid_objects", {R"(replica_role="follower")"}).has_value());

  kill(lab.controller().process().id(), signal);
  lab.create(api::workloads, "urgent", R"(
    spec:
      queueName: owner
      priority: 100
      podSets: [{name: main, count: 4, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}])");
  AWAIT(lab, lab.condition("urgent", "Admitted") == "True/Admitted");
  CHECK(lab.proxy.release() == 409);
  if (signal == SIGSTOP) {
    lab.proxy.set_rule([](const Proxy::Request&) { return Treatment::Pass; });
    CHECK(lab.stop(SIGCONT) == 1);
  }

  lab.remove(api::workloads, "urgent");
  AWAIT(lab, lab.runs("early", 4));
  CHECK(lab.peak_reserved_pods() == 4);
  CHECK(lab.history().unadmitted_runs().empty());
}

TEST_CASE("a start that arrives after its Job has been preempted does not run the Job") {
  Faulty lab;
  lab.proxy.set_rule([](const Proxy::Request& request) {
    return request.target.contains("/jobs/guest") && request.body.contains(R"("suspend":false)")
               ? Treatment::Hold
               : Treatment::Pass;
  });
  lab.start(lab.through_proxy());
  lab.submit({"guest", 4, "borrower", "spec: {managedBy: example.com/test}"});
  AWAIT(lab, lab.proxy.held() > 0);
  lab.submit({"host", 2, "owner"});
  AWAIT(lab, lab.runs("host", 2));
  CHECK(lab.proxy.release() == 409);
  CHECK(lab.waits("guest"));
}

TEST_CASE("a write that opens a gate, and arrives after the preemption, does not free the pod") {
  Faulty lab(with_pods);
  lab.proxy.set_rule([](const Proxy::Request& request) {
    return request.target.contains("/pods/guest-0") && request.body.contains(R"("schedulingGates":[])")
               ? Treatment::Hold
               : Treatment::Pass;
  });
  lab.start(lab.through_proxy(with_pods));
  for (int i = 0; i < 3; ++i) lab.submit_pod({fmt::format("guest-{}", i), "guests", 3, "borrower"});
  AWAIT(lab, lab.proxy.held() > 0);
  lab.submit({"host", 2, "owner"});
  AWAIT(lab, lab.runs("host", 2));
  CHECK(lab.proxy.release() == 409);
  CHECK(lab.free_pods("guest") == 0);
}

TEST_CASE("a leader that stops hands over at once") {
  Faulty lab;
  const Launch launch{
      .configuration = "leaderElection: {leaderElect: true, leaseDuration: 1h, retryPeriod: 200ms}",
      .is_without_webhooks = true};
  lab.start(launch);
  const Replica successor(lab.installation_for({}), launch);
  lab.submit({"first", 4, "owner"});
  lab.submit({"second", 4, "owner"});
  AWAIT(lab, lab.runs("first", 4) && successor.log().contains("stands by"));
  CHECK(lab.stop(SIGTERM) == 0);
  lab.end_pods("first");
  AWAIT(lab, lab.runs("second", 4));
  CHECK(lab.peak_reserved_pods() == 4);
}

TEST_CASE("the API server restarts under a leader, which keeps the lead and goes on") {
  const ControlPlane cluster;
  cluster.install(crds_under_test());
  const Installation installation(cluster, "kueue-system", Installation::Webhooks::With);
  Lab lab(cluster, installation);
  lab.start({.configuration = std::string(quick_election)});
  lab.create(api::flavors, "@", "spec: {}");
  lab.add_queue("main", 2);
  lab.submit({"first", 2});
  lab.submit({"second", 2});
  AWAIT(lab, lab.runs("first", 2) && lab.waits("second"));

  lab.controller().expect_to_be_forbidden();
  cluster.restart_api_server();
  AWAIT(lab,
        lab.refusal_of_patch(api::workloads, lab.workload_name("first"), "spec: {active: false}").empty());
  AWAIT(lab, lab.runs("second", 2) && lab.waits("first"));
  CHECK(lab.peak_reserved_pods() == 2);
  CHECK(lab.stop(SIGTERM) == 0);
}

}  // namespace
}  // namespace kueuec::testing
