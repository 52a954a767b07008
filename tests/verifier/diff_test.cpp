#include "verifier/diff/diff.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include "runtime/scenario/replay.h"
#include "tests/compiler/loaded.h"

namespace kueuec::testing {
namespace {

using Names = std::vector<std::string>;
using verifier::Verdict;

constexpr std::string_view preamble = "resource gpu = \"nvidia.com/gpu\"\nflavor f\n";

/// The trace of every roll-out that goes wrong is replayed.
diff::Diff compare(std::string_view before, std::string_view after) {
  const Loaded was = load("", fmt::format("{}{}", preamble, before));
  const Loaded is = load("", fmt::format("{}{}", preamble, after));
  diff::Diff diff = diff::compare(was.policy(), is.policy(), is.sources, {}, {.traces = true});
  for (const diff::Transition* transition : {&diff.roll_out, &diff.roll_back}) {
    for (const verifier::Result& result : transition->results) {
      if (result.verdict() != Verdict::Violated) continue;
      Sources sources;
      Diagnostics diagnostics;
      INFO(result.message);
      CHECK(replay(result.trace, {}, sources, diagnostics).value().is_as_expected());
    }
  }
  return diff;
}

std::string queue(std::string_view name, std::string_view quota, std::string_view rest = "") {
  return fmt::format("queue {0} {{ namespaces = [\"{0}\"]; quota f {{ gpu = {1} }}; {2} }}\n", name, quota,
                     rest);
}

std::string cohort(std::string_view body) { return fmt::format("cohort c {{\n{}}}\n", body); }

const diff::ObjectChange& change_of(const diff::Diff& diff, std::string_view name) {
  const auto found = std::ranges::find(diff.objects, name, &diff::ObjectChange::name);
  REQUIRE(found != diff.objects.end());
  return *found;
}

/// The worst finding, such as "over-commit f error".
std::string worst_of(const diff::Transition& transition) {
  for (const verifier::Result& result : transition.results) {
    if (result.verdict() == Verdict::Violated)
      return fmt::format("{} {} {}", spell(result.check), result.subject, spell(result.level));
  }
  return std::string(spell(transition.verdict()));
}

TEST_CASE("another spelling is no change") {
  const auto [before, after] = GENERATE(table<std::string, std::string>({
      {queue("a", "1024"), queue("a", "1Ki")},
      {queue("a", "8", "preempt own when victim.priority < 5"),
       queue("a", "8", "preempt own when not victim.priority > 4")},
      {queue("a", "8", "boost 1 when workload.age > 1m; boost 2"),
       queue("a", "8", "boost 2; boost 1 when workload.age > 60s")},
      {queue("a", "8; cpu = 4"),
       "queue a { namespaces = [\"a\"]; quota f { cpu = 4000m; gpu = 8 }; weight = 1 }"},
      {cohort(queue("a", "8", "preempt borrowers")),
       "implicit cohort c { preempt borrowers\n" + queue("a", "8") + "}"},
      {"queue a { namespaces = { t: \"x\", u: [\"1\", \"2\"] } }",
       "queue a { namespaces = { u: [\"2\", \"1\"], t: [\"x\"] } }"},
      {queue("a", "8"), "namespace a\n" + queue("a", "8", "metadata = { labels: { owner: \"x\" } }")},
  }));
  INFO(after);
  const diff::Diff diff = compare(before, after);
  CHECK(diff.objects.empty());
  CHECK(diff.findings.empty());
  CHECK(diff.reliefs.empty());
}

TEST_CASE("whatever can change a decision is a change") {
  const std::string after = GENERATE(
      queue("a", "9"), queue("a", "8", "strategy = StrictFIFO"), queue("a", "8", "stop = Hold"),
      queue("a", "8", "weight = 2"), queue("a", "8", "preempt own when victim.priority < 0"),
      queue("a", "8", "protect"), queue("a", "8; cpu = 1"), queue("a", "8", "try next flavor when borrowing"),
      queue("a", "8", "local-queues = [\"other\"]"), cohort(queue("a", "8")),
      queue("a", "8") + "priority high = 5", queue("a", "8") + "namespace a { labels = { t: \"x\" } }",
      queue("a", "8") + "configuration { resources = { excludeResourcePrefixes: [\"example.com\"] } }");
  INFO(after);
  CHECK(compare(queue("a", "8"), after).changes_behaviour());
}

TEST_CASE("a claim changes what is verified, and no behaviour") {
  const std::string lends = cohort(queue("a", "8") + queue("b", "8"));
  const diff::Diff diff = compare(lends, lends + "allow guarantee(all) because \"short jobs\"");
  CHECK_FALSE(diff.changes_behaviour());
  CHECK(change_of(diff, "allow guarantee(all)").fate == diff::ChangeKind::Added);
  REQUIRE(diff.reliefs.size() == 2);
  CHECK_FALSE(diff.reliefs.front().is_mended());
  CHECK(compare(lends + "allow guarantee(all) because \"short jobs\"", lends).findings.size() == 2);
}

TEST_CASE("a queue that the change never mentions is reported") {
  const std::string keeper = queue("a", "8 lend 3");
  const diff::Diff diff = compare(cohort(keeper + queue("b", "8 borrow 1")),
                                  cohort(keeper + queue("b", "12", "preempt borrowers")));
  const diff::ObjectChange& bystander = change_of(diff, "a");
  CHECK(bystander.fate == diff::ChangeKind::Affected);
  REQUIRE(bystander.quotas.size() == 1);
  CHECK(bystander.quotas.front().entitlement.before ==
        verifier::Entitlement{Amount(8), Amount(7), Amount(16)});
  CHECK(bystander.quotas.front().entitlement.after ==
        verifier::Entitlement{Amount(8), Amount(5), Amount(20)});
  CHECK(bystander.preempted_by.before.empty());
  CHECK(bystander.preempted_by.after == Names{"b"});
  CHECK(change_of(diff, "b").preempts.after == Names{"a"});
}

TEST_CASE("moving quota is unsafe without reclaim") {
  const std::string nodes = "nodes n { allocatable = { gpu: 24 } }\n";
  const auto teams = [](int a, int b, std::string_view limit = "", std::string_view rule = "") {
    return queue("a", fmt::format("{}{}", a, limit)) + queue("b", fmt::format("{}{}", b, limit), rule) +
           queue("c", fmt::format("8{}", limit));
  };
  SECTION("between queues that share only nodes") {
    const diff::Diff diff = compare(nodes + teams(8, 8), nodes + teams(4, 12));
    CHECK(worst_of(diff.roll_out) == "over-commit f error");
    CHECK(worst_of(diff.roll_back) == "over-commit f error");
    CHECK(diff.findings.empty());
  }
  SECTION("even if the nodes are not known") {
    CHECK(worst_of(compare(teams(8, 8), teams(4, 12)).roll_out) == "over-commit f warning");
  }
  SECTION("unless the nodes have room for both") {
    const std::string more = "nodes n { allocatable = { gpu: 28 } }\n";
    CHECK(worst_of(compare(more + teams(8, 8), more + teams(4, 12)).roll_out) == "proved");
  }
  SECTION("in a cohort") {
    for (const std::string_view limit : {"", " borrow 0", " lend 0"}) {
      INFO(limit);
      CHECK(compare(nodes + cohort(teams(8, 8, limit)), nodes + cohort(teams(4, 12, limit)))
                .roll_out.verdict() == Verdict::Violated);
    }
  }
  SECTION("and safe with it") {
    const auto reclaiming = [&](std::string_view a, std::string_view b) {
      return nodes + cohort(queue("a", a, "preempt borrowers") + queue("b", b, "preempt borrowers"));
    };
    CHECK(worst_of(compare(reclaiming("8", "8 borrow 0"), reclaiming("4", "12 borrow 0")).roll_out) ==
          "proved");
  }
  SECTION("and undecided beside queues that have no guarantee anyway") {
    CHECK(worst_of(compare(nodes + cohort(teams(8, 8, "", "preempt borrowers")),
                           nodes + cohort(teams(4, 12, "", "preempt borrowers")))
                       .roll_out) == "unknown");
  }
  SECTION("but not with a rule that spares equals") {
    constexpr std::string_view rule = "preempt borrowers when victim.priority < workload.priority";
    CHECK(worst_of(compare(cohort(teams(8, 8, "", rule)), cohort(teams(4, 12, "", rule))).roll_out) ==
          "guarantee b warning");
  }
  SECTION("and safe in two steps") {
    CHECK(worst_of(compare(nodes + teams(8, 8), nodes + teams(4, 8)).roll_out) == "proved");
    CHECK(worst_of(compare(nodes + teams(4, 8), nodes + teams(4, 12)).roll_out) == "proved");
  }
}

TEST_CASE("the workloads of a queue that is renamed still run") {
  CHECK(worst_of(compare(queue("a", "8"), queue("b", "8")).roll_out) == "over-commit f warning");
  CHECK(worst_of(compare(cohort(queue("a", "8")), cohort(queue("b", "8"))).roll_out) ==
        "over-commit f warning");
}

TEST_CASE("nodes and flavors that are only spelled anew bring no room") {
  const std::string before = queue("a", "12") + queue("b", "4");
  const std::string after = queue("a", "4") + queue("b", "12");
  const std::string nodes = "nodes n { count = 2; allocatable = { gpu: 8 } }\n";
  for (const char* others : {"nodes n { count = 4; allocatable = { gpu: 4 } }\n",
                             "nodes m { count = 2; allocatable = { gpu: 8 } }\n"})
    CHECK(worst_of(compare(nodes + before, others + after).roll_out) == "over-commit f error");

  const auto labelled = [](std::string_view labels, int a, int b) {
    return fmt::format(
        "flavor g {{ labels = {{ {} }} }}\nqueue a {{ namespaces = all; quota g {{ gpu = {} }} }}\n"
        "queue b {{ namespaces = all; quota g {{ gpu = {} }} }}",
        labels, a, b);
  };
  CHECK(worst_of(compare(labelled("x: \"1\"", 12, 4), labelled("x: \"1\", y: \"2\"", 4, 12)).roll_out) ==
        "over-commit g warning");
}

TEST_CASE("placement does not keep clear of the pods of a flavor that is gone") {
  const auto placed = [](std::string_view flavor, int quota) {
    return fmt::format(
        "topology t {{ levels = [\"kubernetes.io/hostname\"] }}\nnodes n {{ labels = {{ x: \"1\" }}; "
        "allocatable = {{ gpu: 8 }} }}\n"
        "flavor {0} {{ labels = {{ x: \"1\" }}; topology = t }}\nqueue a {{ namespaces = all; quota {0} {{ "
        "gpu = {1} }} }}",
        flavor, quota);
  };
  CHECK(worst_of(compare(placed("g", 4), placed("g", 8)).roll_out) == "proved");
  CHECK(worst_of(compare(placed("g", 8), placed("g", 16)).roll_out) == "unknown");
  CHECK(compare(placed("g", 8), placed("h", 8)).roll_out.verdict() == Verdict::Violated);
}

TEST_CASE("a queue that is drained leaves nothing behind") {
  CHECK(worst_of(compare(queue("a", "8") + queue("b", "0"),
                         queue("a", "0", "stop = HoldAndDrain") + queue("b", "8"))
                     .roll_out) == "proved");
  CHECK(worst_of(compare(queue("a", "8") + queue("b", "0"), queue("a", "0", "stop = Hold") + queue("b", "8"))
                     .roll_out) == "over-commit f warning");
  CHECK(compare(queue("a", "8", "stop = Hold"), queue("b", "8")).assumptions.back() ==
        "nothing still runs in `a`, which the old policy has stopped");
}

TEST_CASE("a change that protects quota is not unsafe for taking a while") {
  const diff::Diff diff =
      compare(cohort(queue("a", "8") + queue("b", "8")), cohort(queue("a", "8 borrow 0") + queue("b", "8")));
  CHECK(worst_of(diff.roll_out) == "guarantee b note");
  CHECK(diff.roll_out.verdict() != Verdict::Violated);
}

TEST_CASE("a roll-out is not judged on what the input lacks") {
  const auto policy = [](std::string_view quota) {
    return fmt::format("external cohort x\nqueue a in x {{ namespaces = all; quota f {{ gpu = {} }} }}",
                       quota);
  };
  CHECK(compare(policy("8"), policy("12")).roll_out.verdict() == Verdict::Unknown);
}

}  // namespace
}  // namespace kueuec::testing
