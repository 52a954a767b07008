#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view two_pools = R"(
  flavor large { labels = { size: "large" } }
  flavor small { labels = { size: "small" } }
  nodes large { count = 4; labels = { size: "large", zone: "a" }; allocatable = { cpu: 32 } }
  nodes small { count = 16; labels = small.labels; allocatable = { cpu: 8 } }
)";

Verified verified(std::string_view queue, std::string_view workload, std::string_view more = "",
                  std::string_view yaml = "", verifier::Options options = {}) {
  return {fmt::format("{}{}\nqueue q {{ namespaces = [\"n\"]; {} }}\nworkload w in q {{ {} }}", two_pools,
                      more, queue, workload),
          yaml, std::move(options)};
}

std::string answer(std::string_view queue, std::string_view workload, std::string_view more = "",
                   std::string_view yaml = "") {
  return verified(queue, workload, more, yaml).answer(Check::Unschedulable, "n/w");
}

TEST_CASE("a pod must fit one node, however much quota there is") {
  CHECK(answer("quota small { cpu = 128 }", "pods = 16; requests = { cpu: 8 }") == "proved");
  CHECK(answer("quota small { cpu = 128 }", "requests = { cpu: 8001m }") == "violated error");
  CHECK(verified("quota small { cpu = 8 }", "requests = { cpu: 9 }").find(Check::Unschedulable, "n/w") ==
        nullptr);
}

TEST_CASE("a flavor counts if the workload can spill onto it") {
  constexpr std::string_view both = "quota large { cpu = 128 }; quota small { cpu = 128 }";
  const Verified spilled = verified(both, "requests = { cpu: 16 }");
  CHECK(spilled.answer(Check::Unschedulable, "n/w") == "violated error");
  CHECK(spilled.result(Check::Unschedulable, "n/w").story.size() == 3);
  const Verified copies = verified(both, "requests = { cpu: 16 }", "", "", {.only_samples = true});
  CHECK(copies.result(Check::Unschedulable, "n/w").story.front().contains("8 copies"));

  CHECK(answer(both, "requests = { cpu: 16 }; node-selector = large.labels") == "proved");
  CHECK(answer("quota large { cpu = 128 }; quota small { cpu = 15 }", "requests = { cpu: 16 }") == "proved");
  CHECK(answer("quota large { cpu = 128 }; quota small { cpu = 16 }",
               "requests = { cpu: 16 }; pods = 2; min-pods = 1") == "violated error");
  CHECK(answer("quota large { cpu = unlimited }; quota small { cpu = 128 }", "requests = { cpu: 16 }") ==
        "proved");
}

TEST_CASE("a node's taint must be tolerated by the pod or by its flavor") {
  const auto with = [](std::string_view flavor, std::string_view pod) {
    return answer("quota spot { cpu = 8 }", fmt::format("requests = {{ cpu: 1 }}; {}", pod),
                  fmt::format(R"(flavor spot {{ labels = {{ size: "spot" }}; {} }}
                                 nodes spot {{ labels = spot.labels; taints = ["spot:NoSchedule"]; allocatable = {{ cpu: 8 }} }})",
                              flavor));
  };
  constexpr std::string_view tolerant = R"(tolerations = ["spot:NoSchedule"])";
  CHECK(with("", "") == "violated error");
  CHECK(with(tolerant, "") == "proved");
  CHECK(with("", tolerant) == "proved");
}

TEST_CASE("a pod gets the labels of its flavor in each group") {
  const auto with = [](std::string_view flavor) {
    return answer(
        fmt::format(R"(quota {} {{ cpu = 8 }}; quota licensed {{ "example.com/license" = 1 }})", flavor),
        R"(requests = { cpu: 1, "example.com/license": 1 })",
        R"(flavor licensed { labels = { zone: "a" } })");
  };
  CHECK(with("large") == "proved");
  CHECK(with("small") == "violated error");
}

TEST_CASE("a kind of node that is not listed at all is a warning, unless the input is complete") {
  constexpr std::string_view absent = R"(flavor huge { labels = { size: "huge" } })";
  CHECK(answer("quota huge { cpu = 8 }", "requests = { cpu: 1 }", absent) == "violated warning");
  CHECK(verified("quota huge { cpu = 8 }", "requests = { cpu: 1 }", absent, "", {.complete = true})
            .answer(Check::Unschedulable, "n/w") == "violated error");
  CHECK(answer("quota large { cpu = 8 }", R"(requests = { cpu: 1 }; node-selector = { os: "linux" })") ==
        "violated warning");
  CHECK(answer("quota large { cpu = 8 }", R"(requests = { cpu: 1 }; node-selector = { zone: "b" })") ==
        "violated error");
}

TEST_CASE("a pod's real requests count, and not what quota is charged") {
  CHECK(answer("quota small { memory = 1Gi }", "requests = { cpu: 16, memory: 1Gi }", "",
               "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, resources: "
               "{excludeResourcePrefixes: [cpu]}}") == "violated error");
}

TEST_CASE("placement by topology finds a node, and a provisioning check brings one") {
  constexpr std::string_view objects = R"(
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: hosts}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: scale-up}, spec: {controllerName: kueue.x-k8s.io/provisioning-request}})";
  CHECK(answer("quota racked { cpu = 128 }; quota placed { cpu = 128 }", "requests = { cpu: 16 }",
               "flavor racked { labels = large.labels; topology = hosts }\n"
               "flavor placed { labels = small.labels; topology = hosts }",
               objects) == "proved");
  CHECK(answer("quota small { cpu = 128 }; checks = [scale-up]", "requests = { cpu: 16 }", "", objects) ==
        "unknown note");
}

TEST_CASE("without nodes there is a verdict only on request") {
  const std::string source =
      "flavor f\nqueue q { namespaces = [\"n\"]; quota f { cpu = 1 } }\nworkload w in q { requests = { cpu: "
      "1 } }\n";
  CHECK(Verified(source).find(Check::Unschedulable, "n/w") == nullptr);
  CHECK(Verified(source, "", {.checks = {Check::Unschedulable}}).answer(Check::Unschedulable, "n/w") ==
        "unknown error");
  CHECK(Verified(source + "assert unschedulable(workload w)").answer(Check::Unschedulable, "n/w") ==
        "unknown error");
}

}  // namespace
}  // namespace kueuec::testing
