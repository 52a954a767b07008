// Every short script on tiny policies, against the verifier's verdicts.

#include <iostream>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/verifier/refutation.h"
#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

using verifier::Job;
using verifier::JobId;
using verifier::Result;
using verifier::Script;
using verifier::Verdict;

/// Plays every script of up to so many submissions and endings, each at a moment of its own or at that of the
/// last.
class Explorer {
 public:
  Explorer(const verifier::VerificationContext& context, std::vector<Result> results)
      : simulator_(context), unrefuted_(std::move(results)) {
    for (const verifier::Sample& sample : context.samples()) {
      if (!sample.flavors.empty()) jobs_.push_back(copy_of(sample));
    }
  }

  void explore(const Script& script, int events) {
    simulator_.play(script);
    ++scripts_;
    std::erase_if(unrefuted_, [&](const Result& result) {
      if (result.verdict() == Verdict::Proved) return fails_on(simulator_, result);
      return is_refuted(simulator_, result) && (refuted_.push_back(result.verdict()), true);
    });
    if (events == 0 || !simulator_.has_settled()) return;
    for (const Script& longer : continuations(script)) explore(longer, events - 1);
  }

  std::size_t scripts() const { return scripts_; }
  /// The verdicts of the results that some script violates.
  const std::vector<Verdict>& refuted() const { return refuted_; }

 private:
  std::vector<Script> continuations(const Script& script) const {
    std::vector<Script> longer;
    for (const Job& job : jobs_) {
      for (const bool is_new_step : {true, false}) {
        if (!is_new_step && script.steps.empty()) continue;
        Script& next = longer.emplace_back(script);
        if (is_new_step) next.steps.emplace_back();
        next.steps.back().submit.push_back(next.jobs.add(job));
      }
    }
    for (const JobId job : script.jobs.ids()) {
      if (simulator_.is_present(job)) longer.emplace_back(script).steps.push_back({.finish = {job}});
    }
    return longer;
  }

  verifier::Simulator simulator_;
  std::vector<Job> jobs_;
  std::vector<Result> unrefuted_;
  std::vector<Verdict> refuted_;
  std::size_t scripts_ = 0;
};

TEST_CASE("whatever some short script violates on a tiny policy is reported as violated") {
  const std::uint64_t first = from_environment("KUEUEC_ATTACK_SEED", 0);
  std::size_t scripts = 0;
  std::size_t violations = 0;
  for (std::uint64_t seed = first; seed < first + from_environment("KUEUEC_ATTACK_POLICIES", 16); ++seed) {
    const GeneratedPolicy generated = generate_tiny_policy(seed);
    INFO(describe(generated, seed));
    const verifier::Options options{.checks = {Check::PreemptionCycle, Check::Guarantee, Check::Reclaim},
                                    .only_samples = true};
    const Verified verified(generated.source, generated.configuration, options);
    const verifier::VerificationContext context(verified.policy(), options);
    Explorer explorer(context, verified.report().results);
    explorer.explore({}, 5);
    CHECK_FALSE(std::ranges::contains(explorer.refuted(), Verdict::Unknown));
    scripts += explorer.scripts();
    violations += explorer.refuted().size();
  }
  std::cout << fmt::format("{} scripts show {} violations\n", scripts, violations);
  CHECK(violations > 0);
}

}  // namespace
}  // namespace kueuec::testing
