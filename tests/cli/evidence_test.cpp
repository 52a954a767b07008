// What `verify` shows of the grounds for its verdicts, and what it takes from a history.

#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view slow_victims = R"(flavor f
cohort c {
  namespaces = all
  queue a { quota f { cpu = 6 borrow 0 }; preempt borrowers when victim.priority < workload.priority }
  queue b { quota f { cpu = 3 } }
  queue d { quota f { cpu = 0 } }
}
)";

TEST_CASE_METHOD(Folder, "a result says what timing it needs, or how it was proved") {
  write("policy.kq", slow_victims);
  const auto cycle = [&](std::string_view timing) {
    return json_of(fmt::format("kueuec verify policy.kq --check preemption-cycle --format json {}", timing));
  };
  const Value violated = cycle("");
  CHECK(violated["results"].items().front()["verdict"] == "violated");
  CHECK(violated["results"].items().front()["timing"] == "any");
  const Value proved = cycle("--timing instant");
  CHECK(proved["results"].items().front()["proof"]["method"] == "ranking");
  CHECK(run("kueuec verify policy.kq --timing soon").status == 2);
}

TEST_CASE_METHOD(Folder, "a second solver gives the answers that Z3 gave") {
  if (run("command -v cvc5").status != 0) SKIP("there is no `cvc5` on PATH");
  write("slow.kq", slow_victims);
  run(
      fmt::format("kueuec verify slow.kq --dump-smt smt; kueuec verify policy.kq nodes.kq --dump-smt smt; "
                  "kueuec verify '{}' --dump-smt smt",
                  source_path("examples/gpu-platform/policy.kq").string()));
  std::size_t unsatisfiable = 0;
  for (const std::filesystem::path& question : list_folder(path() / "smt")) {
    const Finished answered = run(fmt::format("cvc5 '{}'", question.string()));
    INFO(question << answered.output << answered.messages);
    const std::string answer = answered.output.substr(0, answered.output.find('\n'));
    CHECK(contents_of(question).contains(fmt::format("(set-info :status {})", answer)));
    unsatisfiable += answer == "unsat" ? 1 : 0;
  }
  CHECK(unsatisfiable > 0);
}

TEST_CASE_METHOD(Folder, "the jobs of a history are samples, and its loop is a counterexample") {
  write("policy.kq", R"(flavor f
cohort c {
  namespaces = all
  queue a { quota f { cpu = 6 }; preempt borrowers; preempt own when victim.priority < workload.priority }
  queue b { quota f { cpu = 2 } }
}
)");
  write("history.csv",
        "submitted,duration,queue,priority,pods,cpu\n"
        "0,1h,b,2,1,5\n1m,1h,a,2,1,2\n2m,1h,a,1,1,2\n3m,1h,a,2,1,6\n");
  CHECK(run("kueuec simulate policy.kq --trace history.csv").output.contains("`--trace`"));
  const Finished verified = run(
      "kueuec verify policy.kq --trace history.csv --only-samples --check preemption-cycle --traces traces");
  CHECK(verified.status == 1);
  CHECK(verified.output.contains("`history-4` (6 cpu, priority 2)"));
  CHECK(run("kueuec replay traces/*").status == 0);
  CHECK(run("kueuec verify policy.kq --trace missing.csv").status == 2);
}

}  // namespace
}  // namespace kueuec::testing
