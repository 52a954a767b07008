// Victims take time to stop, and jobs to start.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "tests/engine/simulated.h"

namespace kueuec::testing {
namespace {

using simulator::Delays;
using simulator::no_delays;

constexpr std::string_view low_and_high = R"(
  queue a { namespaces = all; quota f { gpu = 8 }; preempt own when victim.priority < workload.priority }
  workload low in a { requests = { gpu: 8 } }
  workload high in a { priority = 1; requests = { gpu: 8 } })";

/// Whichever of the two waits preempts the other.
constexpr std::string_view rivals = R"(
  cohort c {
    queue a { namespaces = all; quota f { gpu = 8 borrow 0 }; preempt own }
    queue b { namespaces = all; quota f { gpu = 1 borrow 0 } }
  }
  workload rival in a { requests = { gpu: 8 } }
  workload other in b { requests = { gpu: 1 } })";

TEST_CASE("a victim holds its quota while it stops, and a job while it starts") {
  const std::vector<Submission> jobs = {{"low", 0, 1000}, {"high", 100, 200}};
  const Simulated slow(low_and_high, jobs);
  CHECK(slow.longest_wait("high") == 30);
  // It is admitted again at 340, and had worked from 10 to 100.
  CHECK(slow.longest_wait("low") == 250);
  CHECK(slow.gpus("a").lost == 8 * 130);

  const Simulated instant(low_and_high, jobs, no_delays);
  CHECK(instant.longest_wait("high") == 0);
  CHECK(instant.longest_wait("low") == 200);
  CHECK(instant.gpus("a").lost == 8 * 100);
}

TEST_CASE("a victim does not finish while it stops") {
  const Simulated simulated(low_and_high, {{"low", 0, 100}, {"high", 105, 10}});
  CHECK(simulated["low"].preemptions == 1);
  CHECK(simulated.longest_wait("low") == 60);
}

TEST_CASE("a loop of preemptions ends the simulation, and is reported as the jobs that wait") {
  const Delays delays = GENERATE(Delays(), no_delays);
  const Simulated simulated(rivals, {{"rival", 0, 3600}, {"rival", 1, 3600}}, delays);
  CHECK(simulated["rival"].stranded == 2);
  CHECK(simulated["rival"].preemptions < 10);
  CHECK(simulated.records().loops == 1);
  CHECK(simulated.records().obstacles.items().front() == "it is preempted again and again");
  const simulator::Snapshot& snapshot = simulated.records().first_loops.begin()->second.at(0);
  CHECK(snapshot.size() == 2);
  CHECK(std::ranges::none_of(snapshot, [](const auto& job) { return job.second.has_value(); }));
}

TEST_CASE("a rule that has no say in a loop does not make it go round more often") {
  const Delays delays = GENERATE(Delays(), no_delays);
  const std::vector<Submission> jobs = {{"rival", 0, 3600}, {"rival", 1, 3600}, {"other", 5000, 10}};
  const Simulated plain(rivals, jobs, delays);
  const Simulated timed(std::string(rivals) + "\nextend queue b { protect when victim.running < 2h }", jobs,
                        delays);
  CHECK(timed["rival"].preemptions == plain["rival"].preemptions);
}

TEST_CASE("a loop is seen among other events, and holds up nobody else") {
  std::vector<Submission> jobs = {{"rival", 0, 3600}, {"rival", 1, 3600}};
  for (std::int64_t at = 0; at < 2000; at += 23) jobs.push_back({"other", at, 7});
  const Simulated simulated(rivals, jobs);
  CHECK(simulated.records().loops > 0);
  CHECK(simulated.longest_wait("other") == 0);
}

TEST_CASE("a job that each newcomer preempts is in no loop") {
  std::vector<Submission> jobs = {{"low", 0, 1000}};
  for (std::int64_t at = 20; at < 1000; at += 60) jobs.push_back({"high", at, 5});
  const Simulated simulated(low_and_high, jobs);
  CHECK(simulated["low"].preemptions == jobs.size() - 1);
  CHECK(simulated.records().loops == 0);
}

}  // namespace
}  // namespace kueuec::testing
