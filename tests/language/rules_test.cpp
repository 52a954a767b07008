#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/language/elaborated.h"

namespace kueuec::testing {
namespace {

using enum Comparison;
using enum Input;

Condition condition(const std::string& text) {
  return compile("priority high = 100\nqueue q { preempt own when " + text + " }")
      .queue("q")
      .preemption.at(0)
      .when;
}

Queue standard(const std::string& policy) {
  return compile(R"(import "std/preemption"; import "std/fungibility"; queue q { use )" + policy + " }")
      .queue("q");
}

}  // namespace

TEST_CASE("a comparison means the same from either side") {
  const std::array<std::string, 6> mirrored = {">", ">=", "==", "!=", "<=", "<"};
  for (const Comparison comparison : {Less, LessOrEqual, Equal, NotEqual, GreaterOrEqual, Greater}) {
    const std::string& mirror = mirrored[std::to_underlying(comparison)];
    const auto check = [&](const std::string& left, const std::string& right, Input input, int constant) {
      INFO(left << spell(comparison) << right);
      const Condition expected = Condition::test(input, comparison, constant);
      CHECK(equivalent(condition(fmt::format("{} {} {}", left, spell(comparison), right)), expected));
      CHECK(equivalent(condition(fmt::format("{} {} {}", right, mirror, left)), expected));
    };
    check("victim.priority", "workload.priority", PriorityGap, 0);
    check("victim.queued", "workload.queued", QueueTimeGap, 0);
    check("victim.priority", "high", VictimPriority, 100);
    check("workload.priority", "-2147483648", WorkloadPriority, -2147483648);
  }
}

TEST_CASE("`not` binds tighter than `and`, and that tighter than `or`") {
  const Condition a = Condition::test(VictimPriority, Less, 1);
  const Condition b = Condition::test(WorkloadPriority, Less, 2);
  const Condition c = Condition::test(QueueTimeGap, Less);
  CHECK(equivalent(condition("not victim.priority < 1 and workload.priority < 2 or\n"
                             "victim.queued < workload.queued"),
                   Condition::any({Condition::all({Condition::negation(a), b}), c})));
  CHECK(equivalent(condition("not (victim.priority < 1 and (workload.priority < 2\n"
                             "or victim.queued < workload.queued))"),
                   Condition::negation(Condition::all({a, Condition::any({b, c})}))));
}

TEST_CASE("the standard library has Kueue's preemption policies") {
  const Condition never = Condition::any({});
  const Condition lower = Condition::test(PriorityGap, Less);
  const Condition newer =
      Condition::all({Condition::test(PriorityGap, Equal), Condition::test(QueueTimeGap, Greater)});
  const auto check = [](const std::string& policy, const std::array<Condition, 3>& expected) {
    INFO(policy);
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK(equivalent(preemption_condition(standard(policy), static_cast<PreemptionScope>(i)), expected[i]));
  };
  check("preempt-lower-priority", {lower, never, never});
  check("preempt-lower-or-newer", {Condition::any({lower, newer}), never, never});
  check("reclaim-from-borrowers", {never, Condition(), never});
  check("reclaim-from-lower-priority", {never, lower, never});
  check("borrow-from-lower-priority", {never, lower, lower});
}

TEST_CASE("the standard library has Kueue's fungibility policies") {
  using enum ScanChoice;
  const auto check = [](const std::string& policy, ScanChoice borrowing, ScanChoice preempting,
                        std::optional<FlavorPreference> preference = std::nullopt) {
    INFO(policy);
    const Queue queue = standard(policy);
    CHECK(queue.when_borrowing.value == borrowing);
    CHECK(queue.when_preempting.value == preempting);
    CHECK(queue.preference.transform([](auto spanned) { return spanned.value; }) == preference);
  };
  check("borrow-before-next-flavor", Stop, TryNext);
  check("next-flavor-before-borrowing", TryNext, TryNext);
  check("preempt-before-next-flavor", Stop, Stop);
  check("next-flavor-before-preempting", Stop, TryNext);
  check("prefer-borrowing", TryNext, TryNext, FlavorPreference::Borrowing);
  check("prefer-preempting", TryNext, TryNext, FlavorPreference::Preempting);
}

TEST_CASE("a standard rule points at the `use` that the author wrote") {
  const Elaborated result = compile(R"(
    import "std/preemption"
    policy gentle { use reclaim-from-borrowers; preempt own }
    queue q { use gentle })");
  CHECK(result.text_at(result.queue("q").preemption.at(0).span) == "use reclaim-from-borrowers");
  CHECK(result.text_at(result.queue("q").preemption.at(1).span) == "preempt own");
}

TEST_CASE("a policy of one's own hides a standard one") {
  const Elaborated result = compile(R"(
    import "std/preemption"
    policy reclaim-from-borrowers { stop = Hold }
    queue q { use reclaim-from-borrowers })");
  CHECK(result.queue("q").preemption.empty());
  CHECK(result.queue("q").stop.value == StopPolicy::Hold);
}

TEST_CASE("an import holds for its own file") {
  Elaborated result;
  result.add({R"(import "std/preemption"; use reclaim-from-borrowers)", "use reclaim-from-borrowers"});
  REQUIRE(result.diagnostics.error_count() == 1);
  CHECK(result.sources.name(result.diagnostics.all().at(0).labels.at(0).span.file) == "b.kq");
}

}  // namespace kueuec::testing
