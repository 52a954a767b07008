#include "tests/verifier/verified.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/json.h"
#include "compiler/driver/loader.h"
#include "runtime/scenario/replay.h"

namespace kueuec::testing {

Verified::Verified(std::string_view source, std::string_view yaml, verifier::Options options,
                   std::optional<KueueVersion> version) {
  Diagnostics diagnostics;
  Loader loader(sources_, diagnostics);
  loader.add_cluster({.kueue_version = version});
  loader.add_text("policy.kq", std::string(source));
  loader.add_text("policy.yaml", std::string(yaml));
  std::optional<Policy> policy = std::move(loader).finish();
  if (!policy) FAIL(TextRenderer(sources_).render(diagnostics));
  policy_ = std::move(*policy);

  options.traces = true;
  report_ = verifier::verify(policy_, options);
  for (const verifier::Result& found : report_.results) {
    // That something never happens has no story.
    if (found.verdict() != verifier::Verdict::Violated || found.counterexample()->is_static) continue;
    const std::string trace = to_json(found.trace);
    const std::optional<ReplayResult> replayed = replay(parse_json(trace).value(), {}, sources_, diagnostics);
    INFO(found.message << '\n' << trace << '\n' << first_error(diagnostics, sources_));
    REQUIRE(replayed.has_value());
    REQUIRE(replayed->is_as_expected());
  }
}

const verifier::Result* Verified::find(Check check, std::string_view subject) const {
  const auto found = std::ranges::find_if(report_.results, [&](const verifier::Result& other) {
    return other.check == check && other.subject == subject;
  });
  return found == report_.results.end() ? nullptr : &*found;
}

const verifier::Result& Verified::result(Check check, std::string_view subject) const {
  const verifier::Result* found = find(check, subject);
  if (found == nullptr) FAIL("no " << spell(check) << " result for " << subject);
  return *found;
}

std::string Verified::answer(Check check, std::string_view subject) const {
  const verifier::Result& found = result(check, subject);
  return found.verdict() == verifier::Verdict::Proved
             ? "proved"
             : fmt::format("{} {}", spell(found.verdict()), spell(found.level));
}

}  // namespace kueuec::testing
