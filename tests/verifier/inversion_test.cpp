// `priority-inversion` and `keeps-quota`.

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view preempts_lower = "preempt own when victim.priority < workload.priority";

std::string lone_queue(std::string_view more) {
  return fmt::format(R"(
    flavor f
    priority low = 1
    priority high = 9
    queue a {{ namespaces = ["a"]; quota f {{ cpu = 4 }}; {} }}
    workload sweep in a {{ requests = {{ cpu: 4 }}; priority = low }}
    workload fix in a {{ requests = {{ cpu: 1 }}; priority = high }}
  )",
                     more);
}

TEST_CASE("a job waits behind a lower priority unless its queue preempts") {
  const Verified waits(lone_queue(""));
  CHECK(waits.answer(Check::PriorityInversion, "a") == "violated note");
  CHECK(waits.result(Check::PriorityInversion, "a").message ==
        "a job of priority 9 in queue `a` can wait while one of priority 1 runs there");
  CHECK_FALSE(waits.result(Check::PriorityInversion, "a").is_commonplace());
  CHECK(Verified(lone_queue(preempts_lower)).answer(Check::PriorityInversion, "a") == "proved");
  CHECK(
      Verified(lone_queue("") + "assert priority-inversion(queue a)").answer(Check::PriorityInversion, "a") ==
      "violated error");
}

TEST_CASE("a borrower of a lower priority is an inversion too") {
  const Verified verified(fmt::format(R"(
    flavor f
    cohort c {{
      namespaces = all
      {}
      queue a {{ quota f {{ cpu = 4 borrow 0 }} }}
      queue b {{ quota f {{ cpu = 4 }} }}
    }})",
                                      preempts_lower));
  CHECK(verified.result(Check::PriorityInversion, "a").message.ends_with("borrows in queue `b`"));
  // Only made-up jobs show it.
  CHECK(verified.result(Check::PriorityInversion, "a").is_commonplace());
}

TEST_CASE("jobs of one priority cannot be inverted") {
  CHECK(Verified("flavor f\nqueue a { namespaces = all; quota f { cpu = 4 }; only priority == 0 }")
            .answer(Check::PriorityInversion, "a") == "proved");
}

std::string borrower_and_owner(std::string_view limit) {
  return fmt::format(R"(
    flavor f
    cohort c {{
      queue a {{ namespaces = ["a"]; quota f {{ cpu = 4 {} }} }}
      queue b {{ namespaces = ["b"]; quota f {{ cpu = 4 borrow 0 }}; preempt borrowers }}
    }}
    workload wide in a {{ requests = {{ cpu: 3 }} }}
  )",
                     limit);
}

TEST_CASE("a victim that only partly borrows takes its queue below its quota") {
  const Verified verified(borrower_and_owner(""));
  CHECK(verified.answer(Check::KeepsQuota, "a") == "violated note");
  CHECK(verified.result(Check::KeepsQuota, "a").message ==
        "queue `b` can preempt queue `a` down to 3 of its nominal 4 cpu");
  CHECK(verified.answer(Check::KeepsQuota, "b") == "proved");
  CHECK(Verified(borrower_and_owner("borrow 0")).answer(Check::KeepsQuota, "a") == "proved");
  CHECK(Verified(borrower_and_owner("") + "assert keeps-quota(all)").answer(Check::KeepsQuota, "a") ==
        "violated error");
}

}  // namespace
}  // namespace kueuec::testing
