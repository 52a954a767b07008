// Replications, and telling a change from noise.

#include <algorithm>

#include "tests/cli/folder.h"
#include "tests/cli/histories.h"

namespace kueuec::testing {
namespace {

/// `a` has three quarters of the jobs.
class BusyFolder : public Folder {
 public:
  BusyFolder() {
    write("history.csv", random_history(600, {"a,0", "a,0", "a,5", "b,0"}));
    write("policy.kq", contents_of(path() / "policy.kq") + "extend cohort c { preempt borrowers }\n");
    REQUIRE(run("sed '/queue a/s/cpu = 4/cpu = 4 borrow 0/' policy.kq >capped.kq").status == 0);
  }
};

double real_of(const Value& value) { return std::stod(std::string(value.text())); }

/// Of the whole cluster, if `queue` is null.
Value entry_for(const Value& list, const char* measure, const Value& queue = {}) {
  const auto found = std::ranges::find_if(list.items(), [&](const Value& entry) {
    return entry["measure"] == measure && entry["queue"] == queue && entry["priority"].is_null();
  });
  REQUIRE(found != list.items().end());
  return *found;
}

TEST_CASE_METHOD(BusyFolder, "a history that lacks one job is no change") {
  int unchanged = 0;
  for (int line = 20; line < 600; line += 29) {
    unchanged += static_cast<int>(
        run(fmt::format("sed {}d history.csv >less.csv && kueuec simulate policy.kq --trace less.csv "
                        "--against-trace history.csv --replications 10",
                        line))
            .output.starts_with("No change beyond the noise.\n"));
  }
  CHECK(unchanged >= 19);
}

TEST_CASE_METHOD(BusyFolder, "a job is perturbed alike wherever it stands in a history") {
  write("apart.kq", "queue d { namespaces = all; quota f { cpu = 1 } }\n");
  REQUIRE(run("sed '1a 0,1h,d,0,1' history.csv >more.csv").status == 0);
  const Value both = json_of(
      "kueuec simulate policy.kq apart.kq --trace more.csv --against-trace history.csv --format json");
  const Value wait = entry_for(both["result"]["estimates"], "meanWait", "a");
  CHECK(real_of(wait["low"]) < real_of(wait["high"]));
  CHECK(wait == entry_for(both["against"]["estimates"], "meanWait", "a"));
}

TEST_CASE_METHOD(BusyFolder, "a real change is told first, with its interval and whom it concerns") {
  const std::string simulate = "kueuec simulate capped.kq --against policy.kq --trace history.csv";
  const Value both = json_of(simulate + " --format json --threads 1");
  CHECK(json_of(simulate + " --format json --threads 3") == both);
  CHECK(both["effect"] == "mixed");
  const Value wait = entry_for(both["differences"], "p95Wait", "a");
  CHECK(wait["effect"] == "worse");
  CHECK(real_of(wait["low"]) > 0);
  CHECK(entry_for(both["differences"], "preemptions")["effect"] == "better");

  const std::string text = run(simulate + " --report page.html").output;
  CHECK(text.starts_with("Partly better, partly worse: 95% wait "));
  CHECK(text.contains("\nWorse for `a` (95% wait "));
  CHECK(contents_of(path() / "page.html").contains("</h1>\n<p class=\"conclusion\">Partly better"));
  CHECK(run(simulate + " --format markdown").output.starts_with("### kueuec simulate\n\n**Partly better"));
  CHECK(run(simulate + " --replications 7").output.starts_with("No conclusion"));
}

TEST_CASE_METHOD(BusyFolder, "a load grows and shrinks by as much as is asked") {
  const auto simulate = [&](std::string_view growth) {
    return json_of(fmt::format(
        "kueuec simulate policy.kq --trace history.csv --replications 1 --format json --growth {}", growth));
  };
  const Value grown = simulate("25%");
  CHECK(std::abs(grown["jobs"].integer().value() - 750) <= 3);
  CHECK(grown["seconds"] == simulate("0")["seconds"]);
  CHECK(simulate("200")["jobs"] == 1800);
  CHECK(std::abs(simulate("-50")["jobs"].integer().value() - 300) <= 3);
  CHECK(run("kueuec simulate policy.kq --growth -100").status == 2);
}

TEST_CASE_METHOD(Folder, "each flavor has its peak demand and its idle quota") {
  write("two.kq", R"(resource gpu = "nvidia.com/gpu"
    flavor plain
    flavor fast
    queue q { namespaces = all; quota plain { cpu = 4; gpu = 0 }; quota fast { cpu = 8; gpu = 2 } })");
  // Three jobs want a GPU at once, and one has to wait.
  write("history.csv",
        "submitted,duration,queue,cpu,nvidia.com/gpu\n0,1h,q,1,1\n0,1h,q,1,1\n30m,30m,q,1,1\n");
  const Value usage =
      json_of("kueuec simulate two.kq --trace history.csv --format json")["result"]["cluster"]["usage"];
  std::string figures;
  for (const Value& entry : usage.items()) {
    figures += fmt::format("{} on {}: {} {}\n", entry["resource"].text(), entry["flavor"].text(),
                           real_of(entry["peakDemand"]), real_of(entry["meanIdle"]));
  }
  CHECK(figures ==
        "cpu on fast: 3 6\ncpu on plain: 0 4\nnvidia.com/gpu on fast: 3 0\nnvidia.com/gpu on plain: 0 0\n");
}

TEST_CASE_METHOD(BusyFolder, "a diff has verdicts and simulation in one comment") {
  const std::string diff =
      "kueuec diff policy.kq capped.kq --trace history.csv --check over-commit --fail-on never";
  const Finished comment = run(diff + " --format markdown");
  CHECK(comment.status == 0);
  CHECK(comment.output.contains("- rolling out is "));
  CHECK(comment.output.contains("#### Simulation\n\n**Partly better, partly worse"));
  CHECK(run(diff).output.contains("Worse for `a`"));
  CHECK(json_of(diff + " --format json")["simulation"]["effect"] == "mixed");
  CHECK_FALSE(run("kueuec diff policy.kq policy.kq --trace history.csv").output.contains("Simulation"));
  CHECK(run("kueuec diff policy.kq capped.kq --trace missing.csv").status == 2);
  CHECK(run("kueuec diff policy.kq capped.kq --growth 10").status == 2);
}

}  // namespace
}  // namespace kueuec::testing
