#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view with_fair_sharing =
    R"({apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration,
  fairSharing: {preemptionStrategies: [LessThanInitialShare]}})";

/// A line for each finding. Flavors `f` and `g` exist, and are in use.
std::string unused(std::string_view source, std::string_view yaml = "", bool complete = false) {
  const Verified verified(
      fmt::format("flavor f; flavor g\nqueue other {{ quota f {{ cpu = 1 }}; quota g {{ cpu = 1 }} }}\n{}",
                  source),
      yaml, {.checks = {Check::Unused}, .complete = complete});
  std::string text;
  for (const verifier::Result& result : verified.report().results)
    text += (text.empty() ? "" : "\n") + result.message;
  return text;
}

std::string pair_of(std::string_view a, std::string_view b) {
  return fmt::format("cohort c {{ queue a {{ {} }}; queue b {{ {} }} }}", a, b);
}

TEST_CASE("Kueue's defaults, spelled out, are not unused") {
  CHECK(unused("", R"(
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: q}
spec:
  queueingStrategy: BestEffortFIFO
  fairSharing: {weight: 1}
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {withinClusterQueue: Never, reclaimWithinCohort: Never, borrowWithinCohort: {policy: Never}}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}]}]}])")
            .empty());
}

TEST_CASE("a rule for reclaiming needs a cohort, a borrower and quota") {
  constexpr std::string_view reclaims = "preempt borrowers; quota f { cpu = 1 }";
  CHECK(unused(fmt::format("queue a {{ {} }}", reclaims)).ends_with("it is in no cohort"));
  CHECK(unused(pair_of(reclaims, "quota f { cpu = 1 }")).empty());
  CHECK(unused(pair_of(reclaims, "quota f { cpu = 1 }; stop = Hold")).empty());
  CHECK(unused(pair_of(reclaims, "quota f { cpu = 1 borrow 0 }")).ends_with("can borrow what it uses"));
  CHECK(unused(pair_of(reclaims, "quota g { cpu = 1 }")).ends_with("can borrow what it uses"));
  const std::string landless = pair_of("preempt borrowers; quota f { cpu = 0 }", "quota f { cpu = 1 }") +
                               "\nqueue d in c { quota f { cpu = 1 } }";
  CHECK(unused(landless).ends_with("and it has none"));
  CHECK(unused(landless, with_fair_sharing).empty());
}

TEST_CASE("a cohort's only queue may have company elsewhere") {
  constexpr std::string_view source = "cohort c { queue a { preempt borrowers; quota f { cpu = 1 } } }";
  CHECK(unused(source).empty());
  CHECK(unused(source, "", true).ends_with("can borrow what it uses"));
}

TEST_CASE("an inherited line is unused only if it does nothing for any queue") {
  const std::string everywhere = "policy p { preempt borrowers }\nuse p\n";
  CHECK(unused(everywhere).ends_with("it is in no cohort"));
  CHECK(unused(everywhere + pair_of("quota f { cpu = 1 }", "quota f { cpu = 1 }")).empty());
  CHECK(unused("cohort c { only samples; queue a; queue b }\nworkload w in a").empty());
  CHECK(unused("queue a { only samples }").contains("has none in the input"));
}

TEST_CASE("a rule is unused if others cover it, or if no priorities meet it") {
  const auto of_rules = [](std::string_view rules, std::string_view yaml = "") {
    return unused(pair_of(fmt::format("quota f {{ cpu = 1 }}; {}", rules), "quota f { cpu = 1 }"), yaml);
  };
  CHECK(of_rules("preempt own when victim.priority < 5; preempt own when victim.priority < 9") ==
        "a preemption rule of queue `a` allows nothing that its other rules do not");
  CHECK(of_rules("preempt own when victim.priority < 5; preempt own when victim.priority > 2").empty());
  CHECK(of_rules("preempt own when victim.priority < 5 and victim.priority > 5").contains("no priorities"));
  CHECK(of_rules("preempt own when victim.priority < workload.priority; only priority == 5")
            .contains("no priorities"));
  CHECK(of_rules("preempt borrowers when victim.priority < workload.priority; only priority == 5").empty());

  constexpr std::string_view as_kueue_wants =
      "preempt borrowers when victim.priority < workload.priority\n"
      "preempt borrowers while borrowing when victim.priority < workload.priority";
  CHECK(of_rules(as_kueue_wants).empty());
  CHECK(of_rules(as_kueue_wants, with_fair_sharing).ends_with("has no effect under fair sharing"));
}

TEST_CASE("a limit is unused if there is nobody on its other side") {
  CHECK(unused(pair_of("quota f { cpu = 1 borrow 99 lend 1 }", "quota f { cpu = 1 }")).empty());
  CHECK(unused(pair_of("quota f { cpu = 1 borrow 0 lend 0 }", "quota g { cpu = 1 }")).empty());
  CHECK(unused(pair_of("quota f { cpu = 1 borrow 2 lend 1 }", "quota g { cpu = 1 }")) ==
        "queue `a` may borrow cpu on `f`, but nobody in cohort `c` lends it any\n"
        "queue `a` lends cpu on `f`, but no other queue in cohort `c` can borrow any");
}

TEST_CASE("quota is unused if nobody can borrow it, or be charged for it") {
  CHECK(unused("cohort c { quota f { cpu = 8; memory = 8Gi }; queue a { quota f { cpu = 0 } } }") ==
        "cohort `c` has quota for memory on `f` that no queue can borrow");
  CHECK(unused("cohort c { quota f { cpu = 8 } }").empty());
  CHECK(unused("queue a { quota f { memory = 1Gi } }",
               "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, resources: "
               "{excludeResourcePrefixes: [mem]}}")
            .contains("quota for memory, which the Configuration excludes"));
}

TEST_CASE("a rule for the flavor scan needs a choice, and an occasion") {
  constexpr std::string_view two = "quota f { cpu = 1 }; quota g { cpu = 1 }";
  CHECK(unused(pair_of("quota f { cpu = 1 }; try next flavor when borrowing; keep flavor when preempting",
                       "")) ==
        "queue `a` has rules for choosing among flavors, but only one flavor for each resource");
  CHECK(
      unused(pair_of("quota f { cpu = 1 }; try next flavor when borrowing; prefer preempting", "")).empty());
  CHECK(unused(pair_of(fmt::format("{}; try next flavor when borrowing", two), "")).empty());
  CHECK(unused(fmt::format("queue a {{ {}; try next flavor when borrowing }}", two))
            .ends_with("it is in no cohort"));
  CHECK(unused(fmt::format("queue a {{ {}; keep flavor when preempting }}", two))
            .ends_with("it never preempts"));
}

TEST_CASE("a weight needs fair sharing and a cohort") {
  CHECK(unused(pair_of("weight = 2", "")) == "the weight of queue `a` has no effect without fair sharing");
  CHECK(unused(pair_of("weight = 2", ""), with_fair_sharing).empty());
  CHECK(unused("cohort c { weight = 2 }", with_fair_sharing).contains("it is in no cohort"));
  CHECK(
      unused("", R"({apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: l, namespace: ns},
                       spec: {clusterQueue: other, fairSharing: {weight: 2}}})")
          .ends_with("does not admit by usage"));
}

TEST_CASE("a flavor is unused unless a queue elsewhere may use it") {
  CHECK(unused("flavor h") == "no queue in the input uses flavor `h`");
  CHECK(unused("flavor h; external queue far").empty());
}

}  // namespace
}  // namespace kueuec::testing
