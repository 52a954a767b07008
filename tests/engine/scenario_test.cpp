// Replaying scenarios: our own, the corpus's, and malformed ones.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/json.h"
#include "compiler/base/yaml.h"
#include "runtime/scenario/outcome.h"
#include "runtime/scenario/replay.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

struct Replayed {
  std::vector<ReplayResult> results;
  std::string errors;
  /// The steps that have an `expect`.
  std::size_t expectations = 0;
};

Replayed replay_text(const std::string& name, std::string text, const ReplayOptions& options = {}) {
  Sources sources;
  Diagnostics diagnostics;
  Replayed replayed;
  for (const Value& scenario : read_documents(sources, sources.add(name, std::move(text)), diagnostics)) {
    for (const Value& step : scenario["steps"].items()) replayed.expectations += step.find("expect") ? 1 : 0;
    if (auto result = replay(scenario, options, sources, diagnostics))
      replayed.results.push_back(std::move(*result));
  }
  if (diagnostics.has_errors()) replayed.errors = TextRenderer(sources).render(diagnostics);
  return replayed;
}

std::vector<ReplayResult> check_file(const fs::path& path) {
  CAPTURE(path);
  Replayed replayed = replay_text(path, contents_of(path));
  CAPTURE(replayed.errors);
  REQUIRE(replayed.errors.empty());
  CHECK(replayed.expectations > 0);
  for (const ReplayResult& result : replayed.results) {
    for (std::size_t step = 0; step < result.steps.size(); ++step) {
      CAPTURE(result.name, step, result.steps[step].differences);
      CHECK(result.steps[step].differences.empty());
    }
  }
  return std::move(replayed.results);
}

std::size_t check_folder(const fs::path& folder) {
  std::size_t count = 0;
  for (const fs::path& path : list_folder(folder))
    count += path.extension() == ".md" ? 0 : check_file(path).size();
  return count;
}

std::vector<ReplayResult> check_witnesses(std::string_view folder) {
  std::vector<ReplayResult> results;
  for (const fs::path& path : list_folder(corpus_path(folder))) {
    if (fs::exists(path / "witness.json")) results.append_range(check_file(path / "witness.json"));
  }
  return results;
}

TEST_CASE("our scenarios go as they expect") {
  CHECK(check_folder(source_path("tests/engine/scenarios")) > 0);
}

TEST_CASE("the scenarios derived from Kueue's tests go as in Kueue") {
  const fs::path folder = corpus_path("conformance/upstream");
  CHECK(check_folder(folder) == 421);
}

TEST_CASE("the scenarios recorded from Kueue go as in Kueue") {
  const fs::path folder = corpus_path("conformance/recorded");
  CHECK(check_folder(folder) == 362);
}

TEST_CASE("the witness of each hazard goes as in Kueue") {
  const std::vector<ReplayResult> results = check_witnesses("hazards");
  CHECK(results.size() == 21);
}

TEST_CASE("the witness of each loop never settles") {
  const std::vector<ReplayResult> results = check_witnesses("loops");
  CHECK(results.size() == 34);
  for (const ReplayResult& result : results) CHECK(result.steps.back().outcome.unsettled);
}

constexpr std::string_view one_job = R"(
steps:
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: x, labels: {kueue.x-k8s.io/queue-name: a}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
)";

TEST_CASE("a step that is not as expected says how") {
  const Scratch scratch;
  const ReplayOptions options{
      {scratch.write("policy.kq", "flavor f\nqueue a { namespaces = [\"default\"]; quota f { cpu = 2 } }")}};
  const auto [expect, difference] = GENERATE(table<std::string, std::string>({
      {"{}", "`default/x` was admitted, which was not expected"},
      {"{admitted: [default/x], preempted: [default/y]}", "`default/y` was not preempted"},
      {"{admitted: {default/x: {clusterQueue: b}}}", R"(not as {"clusterQueue":"b"})"},
      {"{unsettled: true}", "the cluster settled"},
  }));
  const ReplayResult result =
      replay_text("s.yaml", std::string(one_job) + "  expect: " + expect, options).results.at(0);
  CHECK_FALSE(result.is_as_expected());
  CHECK_THAT(result.steps.at(0).differences.at(0), ContainsSubstring(difference));
}

TEST_CASE("a scenario's paths start at its own folder, and replay can say why a workload waits") {
  const Scratch scratch;
  scratch.write("policy/a.kq", "flavor f\nqueue a { namespaces = [\"default\"]; quota f { cpu = 1 } }");
  const Replayed replayed = replay_text(
      scratch.path() / "s.yaml", std::string(one_job) + "policy: {paths: [policy]}", {.explain = true});
  CHECK_THAT(replayed.results.at(0).steps.at(0).waiting.at("default/x").str(),
             ContainsSubstring("it needs 2 cpu, and the queue can never have more than 1"));
}

TEST_CASE("a malformed scenario is refused, with the place and the cause") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"name: x", "needs the field `steps`"},
      {"[1]", "must be a map"},
      {"steps: [{aply: []}]", "`apply`"},
      {"steps: [{run: twice}]", "cannot be `twice`"},
      {"steps: [{run: {}}]", "needs the field `until`"},
      {"steps: [{at: noon}]", "is not a time"},
      {"steps: [{finish: [a/b]}]", "`a/b`, which is not in the cluster"},
      {"steps: [{stop: [a/b]}]", "`a/b`, which is not a victim"},
      {"steps: [{finishPods: {a/b: {main: 1}}}]", "holds no quota at this step"},
      {"steps: [{requeue: late}]", "needs `run: cycle` or `run: hold`"},
      {"steps: [{apply: [7]}]", "must hold objects"},
      {"steps: [{apply: [{metadata: {}}]}]", "needs the field `kind`"},
      {"steps: [{expect: {admited: []}}]", "`admitted`"},
      {"{steps: [{}], loop: 1}", "must be the index of a step"},
      {"steps: [{apply: [{apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {template: {spec: "
       "{}}}}]}]",
       "has no label `kueue.x-k8s.io/queue-name`"},
  }));
  CAPTURE(text);
  const Replayed replayed = replay_text("s.yaml", text);
  CHECK(replayed.results.empty());
  CHECK_THAT(replayed.errors, ContainsSubstring(message) && ContainsSubstring("s.yaml:1"));
}

TEST_CASE("streaming gives the same outcomes, and gives up on whatever has to be reported") {
  for (const fs::path& path : list_folder(source_path("tests/engine/scenarios"))) {
    CAPTURE(path);
    Sources sources;
    Diagnostics diagnostics;
    const Value scenario = read_yaml(sources, sources.add(path, contents_of(path)), diagnostics).at(0);
    const ReplayResult whole = replay(scenario, {}, sources, diagnostics).value();
    std::string text = to_pretty_json(scenario);
    const auto outcome_of = [](const StepResult& step) { return write_outcome(step.outcome); };
    CHECK(std::ranges::equal(replay_streaming(text, {}).value().steps, whole.steps, {}, outcome_of,
                             outcome_of));
  }
  for (std::string text : {
           R"({"name": "x", "steps": [{"apply": [{"kind": tru}]}]})",
           R"({"name": "x", "steps": [{"apply": [null]}]})",
           R"({"name": "x", "steps": [{"apply": {}}]})",
           R"({"name": "x", "steps": [{"apply": [], "apply": []}]})",
           R"({"name": "x", "steps": [{"at": [1 2]}]})",
           R"({"name": "x", "steps": [{"expect": {"admitted": ["a/b"]}}]})",
           R"({"name": "x", "steps": []} {"name": "y", "steps": []})",
           R"({"steps": []})",
           "name: x",
       }) {
    CAPTURE(text);
    CHECK_FALSE(replay_streaming(text, {}));
  }
}

TEST_CASE("a scenario whose policy does not compile is refused") {
  CHECK_THAT(replay_text("s.yaml", "{policy: {source: queue a in nowhere}, steps: [{}]}").errors,
             ContainsSubstring("`nowhere`"));
  CHECK_THAT(replay_text("s.yaml", "{policy: {paths: [missing.kq]}, steps: [{}]}").errors,
             ContainsSubstring("cannot read `missing.kq`"));
}

}  // namespace
}  // namespace kueuec::testing
