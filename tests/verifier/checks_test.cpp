#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

using enum Check;

constexpr std::string_view preamble = R"(
resource gpu = "example.com/gpu"
flavor a { labels = { pool: "a" } }
flavor b { labels = { pool: "b" } }
)";

Verified verify(std::string_view source, std::string_view yaml = "", const verifier::Options& options = {}) {
  return {fmt::format("{}{}", preamble, source), yaml, options};
}

/// The guarantee of `owner`, in a cohort with a neighbour of 8 GPUs that does nothing special.
std::string guarantee_of_owner(std::string_view body, std::string_view more = "") {
  return verify(fmt::format("cohort c {{\nnamespaces = all\nqueue owner {{ {} }}\nqueue other {{ quota a {{ "
                            "gpu = 8 }} }}\n{}\n}}",
                            body, more))
      .answer(Guarantee, "owner");
}

std::string object(std::string_view kind, std::string_view metadata, std::string_view spec) {
  return fmt::format(
      "---\n{{apiVersion: kueue.x-k8s.io/v1beta2, kind: {}, metadata: {{{}}}, spec: {{{}}}}}\n", kind,
      metadata, spec);
}

std::string cpu_queue(std::string_view flavor, std::string_view more) {
  return object("ClusterQueue", "name: q",
                fmt::format("resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: {}, resources: "
                            "[{{name: cpu, nominalQuota: 4}}]}}]}}], {}",
                            flavor, more));
}

TEST_CASE("lent quota is guaranteed only if every borrower can be evicted") {
  CHECK(guarantee_of_owner("quota a { gpu = 8 }") == "violated warning");
  CHECK(guarantee_of_owner("quota a { gpu = 8 lend 1 }") == "violated warning");
  CHECK(guarantee_of_owner("quota a { gpu = 8 lend 0 }") == "proved");
  CHECK(guarantee_of_owner("quota a { gpu = 8 }; preempt borrowers") == "proved");
  CHECK(
      guarantee_of_owner("quota a { gpu = 8 }; preempt borrowers when victim.priority < workload.priority") ==
      "violated warning");
}

TEST_CASE("a rule that Kueue lacks travels in the trace") {
  const Verified verified = verify(R"(cohort c {
    namespaces = all
    queue owner { quota a { gpu = 8 }; preempt borrowers when not (victim.priority >= 500 or victim.priority < -7) }
    queue other { quota a { gpu = 8 } }
  })");
  CHECK(verified.result(Guarantee, "owner")
            .trace["policy"]["source"]
            .text()
            .contains("preempt borrowers when"));
}

TEST_CASE("Kueue's quirks break guarantees that quota alone would keep") {
  SECTION("a strict neighbour's reservation eats unlent quota") {
    CHECK(guarantee_of_owner("quota a { gpu = 4 lend 0 }",
                             "queue strict { strategy = StrictFIFO; quota a { gpu = 4 } }") ==
          "violated warning");
  }
  SECTION("a scan that lost its turn resumes past the flavor with the quota") {
    // The rival must arrive in the same cycle.
    CHECK(guarantee_of_owner("quota a { gpu = 4 }; quota b { gpu = 0 }; preempt borrowers",
                             "queue third { quota a { gpu = 4 } }") == "violated note");
  }
  SECTION("too few victims are picked for a shortage of pods") {
    const Verified verified = verify(R"(cohort c {
      namespaces = all
      preempt borrowers
      queue owner { quota a { gpu = 8; pods = 8 } }
      queue other { quota a { gpu = 8; pods = 8 } }
    })");
    CHECK(verified.result(Guarantee, "owner").message.contains("lends `pods`"));
  }
}

TEST_CASE("endless preemptions can keep a queue from its quota") {
  const Verified verified = verify(R"(cohort c {
    namespaces = all
    preempt borrowers
    preempt own when victim.priority < workload.priority
    queue x { quota a { gpu = 4; cpu = 4 } }
    queue y { quota a { gpu = 4; cpu = 4 } }
    queue z { quota a { gpu = 4; cpu = 4 } }
  })");
  CHECK(verified.answer(Guarantee, "x") == "violated warning");
  CHECK(verified.result(Guarantee, "x").message.contains("endless preemptions"));
}

TEST_CASE("a preemptor that must borrow can lose its room to its victim for ever") {
  const auto verify_with = [](std::string_view limit, std::string_view samples = "") {
    return verify(fmt::format(R"(cohort c {{
      namespaces = all
      queue owner {{ quota a {{ gpu = 6 {} }}; preempt borrowers; preempt own when victim.priority < workload.priority }}
      queue guest {{ quota a {{ gpu = 2 }} }}
    }}
    {})",
                              limit, samples));
  };
  const Verified looping = verify_with("");
  REQUIRE(looping.answer(PreemptionCycle, "c") == "violated warning");
  CHECK(looping.result(PreemptionCycle, "c").trace.find("loop") != nullptr);
  CHECK(verify_with("borrow 0").answer(PreemptionCycle, "c") == "proved");
  // These loop only by a coincidence, which must not hide the loop of other jobs.
  CHECK(verify_with("", R"(workload big in owner { requests = { gpu: 6 }; priority = 2 }
    workload steady in owner { requests = { gpu: 2 }; priority = 2 }
    workload small in owner { requests = { gpu: 2 }; priority = 1 }
    workload visitor in guest { requests = { gpu: 5 }; priority = 2 })")
            .answer(PreemptionCycle, "c") == "violated warning");
}

TEST_CASE("preemption within one queue ends if it only goes down the queue's order") {
  const auto answer = [](std::string_view rule, verifier::Timing timing = verifier::Timing::Instant) {
    return verify(
               fmt::format("queue q {{ namespaces = all; quota a {{ gpu = 4 }}; quota b {{ gpu = 4 }}; {} }}",
                           rule),
               "", {.timing = timing})
        .answer(PreemptionCycle, "q");
  };
  CHECK(answer("") == "proved");
  CHECK(answer("preempt own when victim.priority < workload.priority") == "proved");
  // A job of three pod sets can miss the room that it made on one of two flavors.
  CHECK(answer("preempt own when victim.priority < workload.priority", verifier::Timing::Any) ==
        "violated warning");
  CHECK(answer("preempt own when victim.priority <= workload.priority") == "violated warning");
}

TEST_CASE("nothing is proved under a feature gate that changes decisions") {
  const Verified verified = verify("queue q { namespaces = all; quota a { gpu = 8 } }",
                                   "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, "
                                   "featureGates: {PriorityBoost: true}}");
  CHECK(verified.answer(Guarantee, "q") == "unknown note");
  CHECK(verified.answer(NeverAdmitted, "q") == "unknown note");
}

TEST_CASE("a queue without nominal quota has no guarantee to prove") {
  const Verified verified =
      verify("cohort c { quota a { gpu = 8 }; queue q { namespaces = all; quota a { gpu = 0 } } }");
  CHECK(verified.find(Guarantee, "q") == nullptr);
  CHECK(verified.answer(NeverAdmitted, "q") == "proved");
}

TEST_CASE("a wide cohort is summed up, and its counterexample stays short") {
  std::string source = "cohort c {\nnamespaces = all\nqueue owner { quota a { gpu = 8 lend 2 } }\n";
  for (int index = 0; index < 12; ++index)
    source +=
        fmt::format("queue q{} {{ quota a {{ gpu = 1 lend 0 borrow {} }} }}\n", index, index == 9 ? 2 : 0);
  const Verified verified = verify(source + "}");
  CHECK(verified.answer(Guarantee, "q3") == "proved");
  const verifier::Result& result = verified.result(Guarantee, "owner");
  REQUIRE(result.story.size() == 3);
  CHECK(result.story.front().starts_with("`q9` submits"));
}

TEST_CASE("samples narrow a proof only when asked to") {
  constexpr std::string_view source = R"(cohort c {
    namespaces = all
    queue owner { quota a { gpu = 8 lend 2 } }
    queue other { quota a { gpu = 2 } }
  }
  workload replica in owner { requests = { gpu: 3 } })";
  CHECK(verify(source).answer(Guarantee, "owner") == "violated warning");
  CHECK(verify(source, "", {.only_samples = true}).answer(Guarantee, "owner") == "proved");
}

TEST_CASE("over-commit follows limits, overlaps and taints") {
  const auto answer = [](std::string_view source) {
    return verify(fmt::format("nodes n {{ count = 2; labels = a.labels; allocatable = {{ gpu: 8 }} }}\n{}",
                              source))
        .answer(OverCommit, "a");
  };
  CHECK(answer("queue q { namespaces = all; quota a { gpu = 16 } }") == "proved");
  CHECK(answer("queue q { namespaces = all; quota a { gpu = 17 } }") == "violated error");
  CHECK(answer("queue q { namespaces = all; quota a { gpu = unlimited } }") == "violated error");
  CHECK(
      answer(
          "cohort c { quota a { gpu = 99 }; queue q { namespaces = all; quota a { gpu = 8 borrow 8 } } }") ==
      "proved");
  CHECK(answer("cohort c { quota a { gpu = 99 }; queue q { namespaces = all; quota a { gpu = 8 borrow 9 lend "
               "0 } } }") == "violated error");
  CHECK(answer("flavor any\nqueue q { namespaces = all; quota any { gpu = 1 }; quota a { gpu = 16 } }") ==
        "violated error");
  CHECK(answer(R"(nodes t { labels = a.labels; taints = ["x:NoSchedule"]; allocatable = { gpu: 8 } }
                  queue q { namespaces = all; quota a { gpu = 24 } })") == "violated error");
}

TEST_CASE("one flavor's over-commit is not blamed on another's nodes") {
  const Verified verified = verify(R"(
    nodes m { labels = a.labels; allocatable = { gpu: 8 } }
    nodes n { labels = b.labels; allocatable = { gpu: 8 } }
    queue q { namespaces = all; quota a { gpu = 8; "example.com/token" = 5 }; quota b { gpu = 80 } })");
  CHECK(verified.answer(OverCommit, "a") == "proved");
  CHECK(verified.answer(OverCommit, "b") == "violated error");
  CHECK(verified.report().notes ==
        std::vector<std::string>{"over-commit skips what no node advertises: `example.com/token`"});
}

TEST_CASE("a flavor with no listed node is an error only in a complete input") {
  constexpr std::string_view source = R"(nodes n { labels = b.labels; allocatable = { gpu: 8 } }
    queue q { namespaces = ["team"]; quota a { gpu = 8 } })";
  CHECK(verify(source).answer(OverCommit, "a") == "violated warning");
  CHECK(verify(source, "", {.complete = true}).answer(OverCommit, "a") == "violated error");
}

TEST_CASE("a name that is defined nowhere is an error, until it is declared") {
  const std::string yaml =
      cpu_queue("a", "namespaceSelector: {}, admissionChecksStrategy: {admissionChecks: [{name: gate}]}");
  const Verified missing = verify("", yaml);
  CHECK(missing.answer(NeverAdmitted, "q") == "violated error");
  CHECK(missing.result(NeverAdmitted, "q").message.contains("AdmissionCheck `gate`"));
  CHECK(missing.result(NeverAdmitted, "q").help.contains("--context"));
  CHECK(verify("external check gate", yaml).answer(NeverAdmitted, "q") == "proved");
  CHECK(verify("", yaml + object("AdmissionCheck", "name: gate", "controllerName: x"))
            .answer(NeverAdmitted, "q") == "proved");
  CHECK(
      verify("", object("LocalQueue", "name: l", "clusterQueue: gone")).answer(NeverAdmitted, "default/l") ==
      "violated error");
}

TEST_CASE("a repository is taken to be partial unless it is said to be complete") {
  const std::string queue =
      cpu_queue("a", "namespaceSelector: {matchExpressions: [{key: team, operator: In, values: [ml]}]}");
  const std::string route = object("LocalQueue", "name: l, namespace: ml", "clusterQueue: q");
  CHECK(verify("", queue).answer(NeverAdmitted, "q") == "proved");
  CHECK(verify("", queue + route).answer(NeverAdmitted, "q") == "proved");
  CHECK(verify("", queue, {.complete = true}).answer(NeverAdmitted, "q") == "violated error");
  CHECK(verify("", queue + route, {.complete = true}).answer(NeverAdmitted, "q") == "violated error");

  const Verified unlabelled =
      verify("", queue + route + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: ml}}");
  CHECK(unlabelled.answer(NeverAdmitted, "ml/l") == "violated warning");
}

TEST_CASE("a queue that is closed on purpose is not an error") {
  CHECK(verify("", cpu_queue("a", "")).answer(NeverAdmitted, "q") == "violated error");
  CHECK(verify("", cpu_queue("a", "cohortName: c")).answer(NeverAdmitted, "q") == "violated note");
  CHECK(verify("", cpu_queue("a", "namespaceSelector: {}, stopPolicy: Hold")).answer(NeverAdmitted, "q") ==
        "violated note");
  CHECK(verify("queue q { namespaces = [\"x\"]; quota a { cpu = 0 } }").answer(NeverAdmitted, "q") ==
        "violated warning");
  CHECK(verify("", cpu_queue("a", "namespaceSelector: {}")).answer(NeverAdmitted, "q:memory") ==
        "violated warning");
}

TEST_CASE("a sample is tried on an empty cluster") {
  const Verified verified = verify(R"(
    queue q { namespaces = ["ml"]; quota a { gpu = 4; cpu = 1 }; quota b { gpu = 1; cpu = 4 } }
    workload fits in q { requests = { gpu: 4 } }
    workload split in q { requests = { gpu: 2, cpu: 2 } }
    workload shrinks in q { pods = 9; min-pods = 2; requests = { gpu: 1 } })");
  CHECK(verified.answer(NeverAdmitted, "ml/fits") == "proved");
  CHECK(verified.answer(NeverAdmitted, "ml/split") == "violated error");
  CHECK(verified.answer(NeverAdmitted, "ml/shrinks") == "proved");
}

TEST_CASE("a job of a kind that is not read does not narrow its queue") {
  const Verified verified =
      verify(R"(cohort c {
    queue owner { namespaces = ["ml"]; quota a { gpu = 8 lend 2 } }
    queue other { namespaces = all; quota a { gpu = 2 } }
  }
  workload replica in owner { requests = { gpu: 3 } })",
             "{apiVersion: example.com/v1, kind: Exotic, spec: {},"
             " metadata: {name: x, namespace: ml, labels: {kueue.x-k8s.io/queue-name: owner}}}",
             {.only_samples = true});
  CHECK(verified.answer(NeverAdmitted, "ml/x") == "unknown note");
  CHECK(verified.answer(Guarantee, "owner") == "violated warning");
}

TEST_CASE("a flavor with a topology is verified on assumed nodes, or on the given ones") {
  const std::string yaml = object("Topology", "name: t", "levels: [{nodeLabel: kubernetes.io/hostname}]");
  constexpr std::string_view source = R"(flavor placed { labels = { pool: "t" }; topology = t }
    queue q { namespaces = ["ml"]; quota placed { gpu = 16 } }
    workload big in q { requests = { gpu: 12 } }
  )";
  const Verified assumed = verify(source, yaml);
  CHECK(assumed.answer(NeverAdmitted, "ml/big") == "proved");
  CHECK(assumed.answer(Guarantee, "q") == "proved");

  const Verified given =
      verify(fmt::format("{}nodes n {{ labels = placed.labels; allocatable = {{ gpu: 8 }} }}", source), yaml);
  CHECK(given.answer(NeverAdmitted, "ml/big") == "violated error");
  CHECK(given.answer(Guarantee, "q") == "proved");
  CHECK(given.result(Guarantee, "q").message.ends_with("as long as the nodes have room for its pods"));
  CHECK(given.answer(OverCommit, "placed") == "proved");
}

}  // namespace
}  // namespace kueuec::testing
