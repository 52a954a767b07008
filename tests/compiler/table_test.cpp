#include <random>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/driver/lower.h"
#include "tests/compiler/loaded.h"

namespace kueuec::testing {
namespace {

/// "total kept ceiling" of a quota node's only cell.
std::string figures(const Table& table, std::string_view name) {
  const auto quota_node = std::ranges::find(table.quota_nodes, name, &Table::QuotaNode::name);
  REQUIRE(quota_node != table.quota_nodes.end());
  const Table::Slot& slot = table.slots[quota_node->slots.at(0)];
  return fmt::format("{} {} {}", show_amount(slot.total, "cpu"), show_amount(slot.local_quota, "cpu"),
                     show_amount(slot.potential_available, "cpu"));
}

std::string faults(const std::string& others, const std::string& spec) {
  const Table table = lower(load(others + kueue("ClusterQueue", "q", spec)).policy());
  std::string text;
  for (const Table::Fault& fault : table.queues[table.find_queue("q")].faults)
    text += fmt::format("{}({})", spell(fault.kind), fault.culprit.value);
  return text;
}

/// Draws from the engine's raw output, which unlike a distribution's is the same in every standard library.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  std::int32_t priority() {
    constexpr auto centres = std::to_array<std::int32_t>({INT32_MIN + 2, 0, 0, 3, 1000, INT32_MAX - 2});
    const std::int32_t centre = centres[below(centres.size())];
    return centre + (static_cast<std::int32_t>(below(5)) - 2);
  }

  Facts facts() { return {priority(), priority(), (static_cast<std::int64_t>(below(3)) - 1) * 500}; }

  Condition condition(int depth) {
    const auto kind = depth == 0 ? Condition::Kind::Test : static_cast<Condition::Kind>(below(4));
    if (kind == Condition::Kind::Not) return Condition::negation(condition(depth - 1));
    if (kind != Condition::Kind::Test) return {kind, {condition(depth - 1), condition(depth - 1)}};
    const auto input = static_cast<Input>(below(spellings(Input{}).size()));
    const auto comparison = static_cast<Comparison>(below(spellings(Comparison{}).size()));
    const bool is_gap = input == Input::PriorityGap || input == Input::QueueTimeGap;
    return Condition::test(input, comparison, is_gap ? 0 : priority());
  }

 private:
  std::mt19937 random_;
};

bool agrees(const Decision& decision, const std::vector<Condition>& rules, const Facts& facts) {
  const auto rule = std::ranges::find_if(rules, [&](const Condition& it) { return it.holds(facts); });
  if (rule == rules.end()) return !decision.allows(facts) && !decision.allows_everything;
  return decision.rule_for(facts) == static_cast<std::size_t>(rule - rules.begin()) &&
         decision.reaches(facts.workload_priority, facts.victim_priority);
}

}  // namespace

TEST_CASE("totals, kept shares and ceilings follow the limits up the tree") {
  const Table table = lower(load("", R"(
flavor f
cohort root {
  quota f { cpu = 100 }
  cohort left {
    quota f { cpu = 10 borrow 5 lend 12 }
    queue a { quota f { cpu = 20 lend 8 } }
    queue b { quota f { cpu = 4 borrow 1 } }
  }
  queue c { quota f { cpu = 0 } }
}
queue alone { quota f { cpu = 1500m } }
)")
                                .policy());
  CHECK(figures(table, "root") == "112 0 112");
  CHECK(figures(table, "left") == "22 10 27");
  CHECK(figures(table, "a") == "20 12 39");
  CHECK(figures(table, "b") == "4 0 5");
  CHECK(figures(table, "c") == "0 0 112");
  CHECK(figures(table, "alone") == "1500m 0 1500m");
}

TEST_CASE("an unlimited quota is lent only as far as its limit") {
  const Table table = lower(load("", R"(
flavor f
implicit cohort open {
  queue a { quota f { cpu = unlimited } }
  queue b { quota f { cpu = 1 } }
}
implicit cohort capped {
  queue c { quota f { cpu = 10 lend 3 } }
  queue d { quota f { cpu = 1 borrow unlimited } }
}
)")
                                .policy());
  CHECK(figures(table, "b") == "1 0 unlimited");
  CHECK(figures(table, "d") == "1 0 4");
}

TEST_CASE("a name that dangles leaves its queue inactive") {
  const std::string quota =
      "resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: "
      "1}]},"
      " {name: g, resources: [{name: cpu, nominalQuota: 1}]}]}], ";
  const std::string flavors = kueue("ResourceFlavor", "f") + kueue("ResourceFlavor", "g");
  const std::string placed =
      kueue("ResourceFlavor", "f", "nodeLabels: {a: b}, topologyName: t") + kueue("ResourceFlavor", "g");
  const std::string checks =
      kueue("AdmissionCheck", "far", "controllerName: kueue.x-k8s.io/multikueue") +
      kueue("AdmissionCheck", "farther", "controllerName: kueue.x-k8s.io/multikueue") +
      kueue("AdmissionCheck", "grow", "controllerName: kueue.x-k8s.io/provisioning-request") +
      kueue("AdmissionCheck", "down", "controllerName: c") +
      "status: {conditions: [{type: Active, status: 'False'}]}\n";
  const auto uses = [&](const std::string& list) {
    return quota + "admissionChecksStrategy: {admissionChecks: [" + list + "]}";
  };
  CHECK(faults(flavors + checks, uses("{name: grow, onFlavors: [f]}") + ", cohortName: implicit").empty());
  CHECK(faults("", uses("{name: x}")) == "FlavorNotFound(f)FlavorNotFound(g)AdmissionCheckNotFound(x)");
  CHECK(faults(placed, quota) == "TopologyNotFound(t)");
  CHECK(faults(placed + checks, uses("{name: far}")).empty());
  CHECK(faults(flavors + checks, uses("{name: down}")) == "AdmissionCheckInactive(down)");
  CHECK(faults(flavors + checks, uses("{name: far}, {name: farther}")) ==
        "MultipleMultiKueueAdmissionChecks(farther)");
  CHECK(faults(flavors + checks, uses("{name: far, onFlavors: [f]}")) ==
        "MultiKueueAdmissionCheckAppliedPerFlavor(far)");
  CHECK(faults(flavors + checks, uses("{name: far}, {name: grow}")) ==
        "MultiKueueWithProvisioningRequest(grow)");
}

TEST_CASE("a cycle of cohorts stops the queues below it, and no others") {
  const std::string cohorts = kueue("Cohort", "a", "parentName: b") + kueue("Cohort", "b", "parentName: a") +
                              kueue("Cohort", "below", "parentName: b") +
                              kueue("Cohort", "self", "parentName: self") + kueue("Cohort", "sound");
  for (const std::string name : {"a", "b", "below"})
    CHECK(faults(cohorts, "cohortName: " + name) == "CohortCycle(a)");
  CHECK(faults(cohorts, "cohortName: self") == "CohortCycle(self)");
  CHECK(faults(cohorts, "cohortName: sound").empty());
}

TEST_CASE("cohorts nest up to the limit") {
  std::string cohorts;
  for (std::uint32_t i = 1; i < max_cohort_depth; ++i)
    cohorts += kueue("Cohort", fmt::format("c{}", i), fmt::format("parentName: c{}", i + 1));
  CHECK(faults(cohorts, "cohortName: c1").empty());
  CHECK(load(cohorts + kueue("Cohort", "c0", "parentName: c1")).codes() == "error[limit-exceeded]");
}

TEST_CASE("a look-up agrees with the rules that it was made from") {
  for (unsigned seed = 0; seed < 500; ++seed) {
    INFO("seed " << seed);
    Generator generator(seed);
    std::vector<Condition> rules(generator.below(4));
    for (Condition& rule : rules) rule = generator.condition(3);
    const Decision decision = Decision::tabulate(rules);
    REQUIRE(decision.is_well_formed());
    std::vector<Facts> samples(1000);
    for (Facts& facts : samples) facts = generator.facts();
    CHECK(std::ranges::all_of(samples, [&](const Facts& facts) { return agrees(decision, rules, facts); }));
  }
}

}  // namespace kueuec::testing
