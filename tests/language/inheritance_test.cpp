#include <catch2/catch_test_macros.hpp>

#include "tests/language/elaborated.h"

namespace kueuec::testing {
namespace {

using Numbers = std::vector<std::int64_t>;

/// The constant of each rule, by which these tests tell rules apart.
Numbers rules_of(const Queue& queue) {
  Numbers constants;
  for (const PreemptionRule& rule : queue.preemption) constants.push_back(rule.when.constant);
  return constants;
}

QuotaOwner holder(const std::string& name, const std::string& parent) {
  return {.meta = {name}, .parent = Reference{parent}};
}

}  // namespace

TEST_CASE("the nearest setting wins, and rules add up") {
  const Elaborated result = compile(R"(
    policy base { stop = Hold; strategy = StrictFIFO; preempt own when victim.priority < 1 }
    use base
    cohort top {
      stop = HoldAndDrain
      namespaces = all
      preempt own when victim.priority < 2
      cohort middle {
        try next flavor when borrowing
        queue near { stop = None; keep flavor when borrowing; preempt own when victim.priority < 3 }
      }
    }
    queue far in middle
    queue alone
  )");
  CHECK(rules_of(result.queue("near")) == Numbers{3, 2, 1});
  CHECK(result.queue("near").stop.value == StopPolicy::None);
  CHECK(result.queue("near").when_borrowing.value == ScanChoice::Stop);
  CHECK(result.queue("near").strategy.value == QueueingStrategy::StrictFifo);
  CHECK(rules_of(result.queue("far")) == Numbers{2, 1});
  CHECK(result.queue("far").stop.value == StopPolicy::HoldAndDrain);
  CHECK(result.queue("far").when_borrowing.value == ScanChoice::TryNext);
  CHECK(result.queue("far").namespaces);
  CHECK(result.queue("alone").stop.value == StopPolicy::Hold);
  CHECK_FALSE(result.queue("alone").namespaces);
}

TEST_CASE("quota and weight stay with whatever uses the policy") {
  const Elaborated result = compile(R"(
    flavor f
    policy large { weight = 3; quota f { cpu = 100 } }
    cohort c { use large; queue small; queue big { use large } }
  )");
  CHECK(result.policy.cohorts.at(0).weight->value == Quantity::whole(3));
  CHECK(result.policy.cohorts.at(0).groups.size() == 1);
  CHECK(result.queue("big").groups.size() == 1);
  CHECK(result.queue("small").groups.empty());
  CHECK_FALSE(result.queue("small").weight);
}

TEST_CASE("each limit of `only` is inherited by itself, and the nearest wins") {
  const Elaborated result = compile(R"(
    priority urgent = 1000
    policy small { only requests <= { cpu: 8, pods: 2 } }
    cohort research {
      use small
      only priority > -1 and priority <= urgent
      queue vision { only priority < 10; only requests <= { memory: 1Gi } }
      queue speech { without small }
    }
    queue lone { only priority == 7 }
    extend queue speech { only samples })");
  const Traffic& vision = result.queue("vision").traffic;
  CHECK(std::tuple(vision.only_samples, vision.min_priority, vision.max_priority) == std::tuple(false, 0, 9));
  CHECK(vision.largest == ResourceList{{"memory", Quantity::whole(1 << 30)}});
  CHECK(result.text_at(vision.max_priority_span) == "only priority < 10");
  const Traffic& speech = result.queue("speech").traffic;
  CHECK(std::tuple(speech.only_samples, speech.min_priority, speech.max_priority) ==
        std::tuple(true, 0, 1000));
  CHECK(speech.largest.empty());
  CHECK(result.text_at(speech.span) == "only samples");
  const Traffic& lone = result.queue("lone").traffic;
  CHECK(std::pair(lone.min_priority, lone.max_priority) == std::pair(7, 7));
}

TEST_CASE("opting out drops a policy and what comes only through it") {
  const Elaborated result = compile(R"(
    policy shared { preempt own when victim.priority < 1; stop = Hold }
    policy private { preempt own when victim.priority < 2 }
    policy left { use shared; use private }
    policy right { use shared }
    cohort c {
      use left; use right
      queue both
      queue no-left { without left }
      cohort d {
        without shared
        queue below
        queue again { use shared }
      }
    }
  )");
  CHECK(rules_of(result.queue("both")) == Numbers{1, 2});
  CHECK(rules_of(result.queue("no-left")) == Numbers{1});
  CHECK(rules_of(result.queue("below")) == Numbers{2});
  CHECK(result.queue("below").stop.value == StopPolicy::None);
  CHECK(rules_of(result.queue("again")) == Numbers{1, 2});
}

TEST_CASE("rules reach queues of manifests, through their cohorts, even in a cycle") {
  Elaborated result;
  result.policy.cohorts = {{holder("a", "b")}, {holder("b", "a")}, {holder("c", "unwritten")}};
  result.policy.queues = {{holder("looped", "a")}, {holder("plain", "c")}};
  result.policy.priorities = {{.meta = {"three"}, .value = 3}};
  result.add({R"(
    extend cohort a { preempt own when victim.priority < 1 }
    extend cohort b { preempt own when victim.priority < 2 }
    extend cohort unwritten { preempt own when victim.priority < three; queue added }
  )"});
  result.require_valid();
  CHECK(rules_of(result.queue("looped")) == Numbers{1, 2});
  CHECK(rules_of(result.queue("plain")) == Numbers{3});
  CHECK(rules_of(result.queue("added")) == Numbers{3});
  CHECK(result.policy.cohorts.size() == 3);
}

TEST_CASE("what a manifest sets is at its queue's level") {
  Elaborated result;
  result.policy.queues = {{{.meta = {"set"}}}, {{.meta = {"unset"}}}};
  result.policy.queues[0].strategy = {QueueingStrategy::BestEffortFifo, result.manifest("BestEffortFIFO")};

  SECTION("so it overrides what is inherited") {
    result.add({"policy strict { strategy = StrictFIFO }; use strict"}).require_valid();
    CHECK(result.queue("set").strategy.value == QueueingStrategy::BestEffortFifo);
    CHECK(result.queue("unset").strategy.value == QueueingStrategy::StrictFifo);
  }
  SECTION("so it conflicts with an extension") {
    result.add({"extend queue set { strategy = StrictFIFO }; extend queue unset { strategy = StrictFIFO }"});
    REQUIRE(result.diagnostics.error_count() == 1);
    const Diagnostic& error = result.diagnostics.all().at(0);
    CHECK(error.code == Code::Conflict);
    CHECK(result.text_at(error.labels.at(1).span) == "BestEffortFIFO");
  }
}

TEST_CASE("a file can extend and use what a later one declares") {
  Elaborated result;
  result.add({"extend queue q { use held }", "queue q; policy held { stop = Hold }"}).require_valid();
  CHECK(result.queue("q").stop.value == StopPolicy::Hold);
}

}  // namespace kueuec::testing
