// Variables, loops, arithmetic and policies with arguments.

#include <catch2/catch_test_macros.hpp>

#include "tests/language/elaborated.h"

namespace kueuec::testing {
namespace {

/// An expression's value, as it is put into a string.
std::string value_of(const std::string& expression) {
  return compile("let v = " + expression + "\npriority p = 0 { description = \"${v}\" }")
      .policy.priorities.at(0)
      .description;
}

std::string queue_names(const std::string& text) {
  std::string names;
  const Elaborated result = compile(text);
  for (const Queue& queue : result.policy.queues) names += queue.meta.name + ' ';
  return names;
}

TEST_CASE("arithmetic is exact, and parts round down") {
  CHECK(value_of("1 + 2 * 3 - 4") == "3");
  CHECK(value_of("3 * 1.5Gi") == "4608Mi");
  CHECK(value_of("7 / 2") == "3");
  CHECK(value_of("-7 / 2") == "-4");
  CHECK(value_of("1.5 / 4") == "0.375");
  CHECK(value_of("9 * 50%") == "4");
  CHECK(value_of("1Ti / 1Gi") == "1024");
}

TEST_CASE("what it is added to says whether m is minutes or millis") {
  CHECK(value_of("1h + 30m") == "5400s");
  CHECK(value_of("1 + 500m") == "1.5");
  CHECK(value_of("2 * 10m") == "20m");
}

TEST_CASE("lists, records and strings are joined, searched and taken apart") {
  CHECK(value_of("({ a: 1, b: 2 } + { b: 3 }).b") == "3");
  CHECK(value_of("([1] + [2, 3])[2]") == "3");
  CHECK(value_of(R"("a" + "b")") == "ab");
  CHECK(value_of("sum([n * n for n in range(5) if n != 2])") == "26");
  CHECK(value_of("max(1Gi, 1G) - min([3, 0])") == "1Gi");
  CHECK(value_of(R"(len(split("a, b,,c", ",")))") == "3");
  CHECK(value_of(R"(if "a" in { a: 1 } and 2 not in [1] then "yes" else "no")") == "yes");
  CHECK(value_of("if false and 1 / 0 == 1 then 1 else 2") == "2");
}

TEST_CASE("loops and choices expand in order") {
  CHECK(queue_names(R"(for i, team in ["a", "b", "c"] if team != "b" { queue "${team}${i}" })") == "a0 c2 ");
  CHECK(queue_names(R"(for key, size in { x: 1, y: 2 } { for n in range(size) { queue "${key}${n}" } })") ==
        "x0 y0 y1 ");
  CHECK(queue_names("if n == 1 { queue a } else if n == 2 { queue b } else { queue c }\nlet n = 2") == "b ");
}

TEST_CASE("the nearer of two uses of a policy gives its arguments") {
  const Elaborated result = compile(R"(
    policy lift(step: integer = 7) { boost step }
    cohort c { use lift; queue a; queue b { use lift(9) } })");
  for (const auto& [queue, step] : {std::pair("a", 7), std::pair("b", 9)}) {
    REQUIRE(result.queue(queue).rules.size() == 1);
    CHECK(result.queue(queue).rules.front().boost == step);
  }
}

}  // namespace
}  // namespace kueuec::testing
