#include <random>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/language/bounds.h"
#include "tests/language/elaborated.h"

namespace kueuec::testing {
namespace {

/// `pattern` so many times, with the count so far for `{0}` and the next for `{1}`.
std::string repeat(std::string_view pattern, std::size_t times) {
  std::string text;
  for (std::size_t i = 0; i < times; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

/// The last message about an input that must be refused.
std::string refusal(const std::string& text, Code code = Code::LimitExceeded) {
  Elaborated result;
  result.add({text});
  REQUIRE(result.diagnostics.has_errors());
  CHECK(result.diagnostics.all().back().code == code);
  return result.diagnostics.all().back().message;
}

}  // namespace

TEST_CASE("a file can be empty") {
  for (const char* text : {"", "\n\r\n", "# no line end", "\xEF\xBB\xBF \t"})
    CHECK(compile(text).policy.queues.empty());
}

TEST_CASE("bytes that are not text are refused") {
  CHECK(refusal("queue q # \xC3\x28", Code::Syntax) == "this file is not valid UTF-8");
  CHECK(refusal(std::string("queue \0", 7), Code::Syntax).starts_with("unexpected"));
  CHECK(refusal("queue a\rqueue b", Code::Syntax).starts_with("unexpected"));
  CHECK(refusal("queue \"a\\", Code::Syntax) == "this string is never closed");
}

TEST_CASE("depth is limited") {
  const auto nested = [](std::size_t depth) { return repeat("cohort c{0} {{", depth) + repeat("}}", depth); };
  CHECK(compile(nested(language::max_depth)).policy.cohorts.size() == language::max_depth);
  CHECK(refusal(nested(language::max_depth + 1)) == "brackets can nest 64 deep at most");
  CHECK(refusal("a = " + repeat("[(", 100'000)) == "brackets can nest 64 deep at most");

  const auto chain = [](std::size_t depth) {
    return repeat("policy p{0} {{ use p{1} }}\n", depth - 1) +
           fmt::format("policy p{} {{ preempt own }}; queue q {{ use p0 }}", depth - 1);
  };
  CHECK(compile(chain(language::max_depth)).queue("q").preemption.size() == 1);
  CHECK(refusal(chain(language::max_depth + 1)) == "`use` can nest 64 deep at most");
  CHECK(refusal(chain(20'000)) == "`use` can nest 64 deep at most");
  CHECK(refusal(repeat("flavor f{0} {{ labels = f{1}.labels }}\n", 20'000) + "flavor f20000") ==
        "a member can pass through 64 flavors at most");
}

TEST_CASE("length needs no stack") {
  const std::string condition = repeat("victim.priority < 1 or ", 20'000) + "victim.priority < 1";
  CHECK(compile("queue q { preempt own when " + condition + " }")
            .queue("q")
            .preemption.at(0)
            .when.operands.size() == 20'001);
  CHECK(refusal("flavor f { labels = f.labels" + repeat(".x", 50'000) + " }", Code::WrongType)
            .starts_with("expected a record"));
}

TEST_CASE("size is limited") {
  CHECK(refusal(std::string(language::max_tokens + 1, ',')) == "a file can hold 2000000 tokens at most");
  CHECK(refusal("queue " + std::string(language::max_token_bytes + 1, 'q')) ==
        "a name, number or string can be 4096 bytes long at most");
  CHECK(refusal(repeat("queue\n", 5000)) == "more than 1000 syntax errors");
}

TEST_CASE("a policy that is reached in exponentially many ways is expanded once") {
  const Elaborated result = compile(repeat("policy p{0} {{ use p{1}; use p{1} }}\n", 60) +
                                    "policy p60 { preempt own; stop = Hold }; queue q { use p0 }");
  CHECK(result.queue("q").preemption.size() == 1);
}

TEST_CASE("expansion is limited") {
  const std::string message = "the policy expands to more than 5000000 elements";
  CHECK(refusal("policy empty; policy wide {" + repeat("use empty\n", 3000) + "}; use wide\n" +
                repeat("queue q{0}\n", 3000)) == message);
  CHECK(refusal("cohort c3000\n" + repeat("cohort c{0} in c{1}; queue q{0} in c0\n", 3000)) == message);
  CHECK(refusal(repeat("flavor f{0}\n", 3000) + "queue q {" +
                repeat("quota f{0} {{ cpu = 1; \"r{0}\" = 1 }}\n", 3000) + "}") == message);
}

TEST_CASE("loops and values that grow without bound are refused") {
  const std::string message = "the policy expands to more than 5000000 elements";
  CHECK(refusal("for i in range(1000000000000) { }") == message);
  CHECK(refusal("let r = range(1000)\nfor a in r { for b in r { for c in r { } } }") == message);
  CHECK(refusal("let v0 = [1]\n" + repeat("let v{1} = v{0} + v{0}\n", 60)) == message);
  CHECK(refusal("let v0 = \"x\"\n" + repeat("let v{1} = \"${{v{0}}}${{v{0}}}\"\n", 60)) == message);
  CHECK(refusal("let v0 = 1\n" + repeat("let v{1} = [v{0}]\n", 100)) == "a value can nest 64 deep at most");
  CHECK(refusal(repeat("let v{0} = v{1}\n", 600) + "let v600 = 1").contains("512 deep"));
}

TEST_CASE("long blocks keep their statements, and their order") {
  const Elaborated result =
      compile("cohort outer {\n" + repeat("queue a{0}\n", 900) + "cohort inner {" +
              repeat("queue b{0};", 900) + "}\nqueue last }\n" + repeat("queue c{0}\n", 900));
  CHECK(result.policy.queues.size() == 2701);
  CHECK(result.queue("a0").parent->value == "outer");
  CHECK(result.queue("b0").parent->value == "inner");
  CHECK(result.queue("last").parent->value == "outer");
  CHECK_FALSE(result.queue("c0").parent);
  CHECK(result.policy.queues.at(899).meta.name == "a899");
}

TEST_CASE("ten thousand queues compile") {
  const Elaborated result =
      compile("import \"std/preemption\"; use reclaim-from-borrowers; flavor f; cohort c\n" + repeat(R"(
        queue q{0} in c {{
          namespaces = ["n{0}"]
          quota f {{
            cpu = {1} borrow 16 lend 50%
            memory = {1}Gi
          }}
          preempt own when victim.priority < workload.priority
        }})",
                                                                                                     10'000));
  CHECK(result.policy.local_queues.size() == 10'000);
  CHECK(result.queue("q9999").preemption.size() == 2);
}

TEST_CASE("a damaged file gets messages that point into it") {
  const std::string intact = R"(import "std/fungibility"
    resource gpu = "a/b"; priority p = -1 { description = "é" }; external check k
    flavor f { labels = { a: "b" }; taints = ["k:NoSchedule"]; tolerations = [{ operator: Exists }] }
    policy g { use prefer-borrowing; preempt own when not (victim.priority < p or 1 > workload.priority) }
    implicit cohort c { use g; queue q { without g; checks = { k: [f] }; quota f { gpu = 4 lend 50% } } }
    extend queue q { namespaces = ["n"]; keep flavor when preempting }
    workload w in q { tolerations = f.taints })";
  compile(intact);

  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): a failure has to repeat.
  for (std::size_t round = 0; round < 3000; ++round) {
    std::string text = intact.substr(0, round < intact.size() ? round : intact.size());
    if (round >= intact.size()) {
      const std::size_t from = random() % intact.size();
      const std::string donor = intact.substr(from, random() % 6);
      const std::size_t to = random() % intact.size();
      text.replace(to, random() % 6, donor);
    }
    INFO(text);
    Elaborated result;
    result.add({text});
    for (const Diagnostic& diagnostic : result.diagnostics.all()) {
      INFO(diagnostic.message);
      REQUIRE_FALSE(diagnostic.message.contains("expected ,"));
      const Span span = diagnostic.labels.at(0).span;
      REQUIRE(result.text_at(span).size() == span.length);
    }
  }
}

}  // namespace kueuec::testing
