#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

std::string queue(std::string_view name, std::string_view quota, std::string_view more = "") {
  return fmt::format("queue {0} {{ namespaces = [\"{0}\"]; quota f {{ {1} }}; {2} }}\n", name, quota, more);
}

std::string dispatching(std::string_view name, std::string_view quota) {
  return queue(name, quota, "checks = [send]");
}

/// The workers are `east` and `west`. One whose policy is empty is not given.
Verified verify_fleet(const std::string& manager, const std::string& east, const std::string& west) {
  std::vector<verifier::Worker> workers;
  for (const auto& [name, source] : {std::pair("east", east), std::pair("west", west)}) {
    if (!source.empty()) workers.push_back({name, Verified("flavor f\n" + source).policy()});
  }
  return {"flavor f\nmultikueue-config all { clusters = [east, west] }\ncheck send { multikueue = all }\n" +
              manager,
          "",
          {.workers = workers}};
}

TEST_CASE("a manager's quota is held against what its workers can hold between them") {
  const auto with = [](std::string_view quota) {
    return verify_fleet(dispatching("a", quota), queue("a", "cpu = 4"),
                        "cohort c {\n" + queue("a", "cpu = 2") + queue("b", "cpu = 10 lend 3") + "}");
  };
  CHECK(with("cpu = 9").answer(Check::Dispatch, "a") == "proved");
  CHECK(with("cpu = 10").answer(Check::Dispatch, "a") == "violated warning");
  CHECK(with("cpu = 10").result(Check::Dispatch, "a").message.contains("can hold only 9 between them"));
  CHECK(with("cpu = 10; memory = 1Gi").answer(Check::Dispatch, "a") == "violated error");
  CHECK(with("cpu = 9; pods = 100").answer(Check::Dispatch, "a") == "proved");
}

TEST_CASE("two queues that each fit a worker's cohort need not fit it together") {
  const std::string shared = "cohort c {\n" + queue("a", "cpu = 4") + queue("b", "cpu = 4") + "}";
  const auto with = [&](std::string_view quota) {
    return verify_fleet(dispatching("a", "cpu = 10") + dispatching("b", quota), shared, shared);
  };
  CHECK(with("cpu = 6").answer(Check::Dispatch, "a") == "proved");
  CHECK(with("cpu = 7").result(Check::Dispatch, "a").message.contains("beside the quota of `b`"));
  CHECK(with("cpu = 7").answer(Check::Dispatch, "b") == "violated warning");
}

TEST_CASE("a namespace or a queue that a worker lacks is named") {
  const std::string manager = dispatching("a", "cpu = 1");
  const auto result = [&](const std::string& east, const std::string& west) {
    return verify_fleet(manager, east, west).result(Check::Dispatch, "a/a");
  };
  const std::string good = queue("a", "cpu = 1");
  CHECK(result(good, good).verdict() == verifier::Verdict::Proved);
  CHECK(result(good, queue("b", "cpu = 1")).message.contains("`west` has no LocalQueue `a/a`"));
  CHECK(result(good, queue("b", "cpu = 1")).level == Level::Warning);
  const verifier::Result nowhere = result(good + "namespace b", queue("a", "cpu = 1", "stop = Hold"));
  CHECK(nowhere.level == Level::Error);
  CHECK(nowhere.message.contains("`east` has no namespace `a` and `west` has stopped its queue `a`"));
}

TEST_CASE("a sample must fit one worker, and not only all of them together") {
  const std::string manager = dispatching("a", "cpu = 10") + R"(
    workload small in a { requests = { cpu: 6 } }
    workload wide in a { requests = { cpu: 7 } })";
  const Verified verified = verify_fleet(manager, queue("a", "cpu = 4"), queue("a", "cpu = 6"));
  CHECK(verified.answer(Check::Dispatch, "a/small") == "proved");
  CHECK(verified.answer(Check::Dispatch, "a/wide") == "violated error");
  CHECK(verified.result(Check::Dispatch, "a/wide").story.size() == 2);
  CHECK(verify_fleet(manager, queue("a", "cpu = 4"), "").answer(Check::Dispatch, "a/wide") == "unknown note");
}

TEST_CASE("nothing is said of workers that are not given, or that count in other units") {
  const std::string manager = dispatching("a", "cpu = 4");
  const std::string good = queue("a", "cpu = 4");
  CHECK(verify_fleet(manager, "", "").find(Check::Dispatch, "a") == nullptr);
  CHECK(verify_fleet(manager + "assert dispatch(all)", "", "").answer(Check::Assert, "*") == "unknown error");
  CHECK(verify_fleet(manager, good, "").answer(Check::Dispatch, "a") == "unknown note");
  CHECK(verify_fleet(
            manager, good,
            good + "configuration { resources = { transformations: [{ input: a, outputs: { cpu: 2 } }] } }")
            .answer(Check::Dispatch, "a") == "unknown note");
}

}  // namespace
}  // namespace kueuec::testing
