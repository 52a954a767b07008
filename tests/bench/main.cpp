// Runs each benchmark in a process of its own, so that its CPU time and peak memory are its alone.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <span>

#include <fmt/format.h>
#include <llvm/Support/Program.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/base/files.h"
#include "tests/bench/loads.h"

namespace kueuec::bench {
namespace {

namespace fs = std::filesystem;

struct Case {
  std::string name;
  /// Prints its row, and returns whether it could run.
  std::function<bool(const std::string& name)> run;
};

constexpr std::string_view row = "{:<18} {:>10} {:>11} {:>9} {:>7} {:>12} {:>8}\n";

void report(const std::string& name, const Tally& tally, int whose) {
  rusage usage{};
  getrusage(whose, &usage);
  const auto micros = static_cast<double>((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 +
                                          usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  fmt::print(row, name, tally.admissions, tally.preemptions,
             tally.turns > 0 ? std::to_string(tally.turns) : "-", fmt::format("{:.3f}", micros / 1e6),
             fmt::format("{:.1f}", micros / static_cast<double>(tally.admissions)), usage.ru_maxrss / 1024);
}

Case generated(std::string_view family, Tally (*load)(int), int size) {
  return {fmt::format("{}-{}", family, size), [=](const std::string& name) {
            report(name, load(size), RUSAGE_SELF);
            return true;
          }};
}

/// Only the `kueuec` process is measured, on a file that has been unpacked for it.
bool replay_corpus_file(const std::string& name) {
  const char* corpus = std::getenv("KUEUEC_CORPUS");
  if (corpus == nullptr || *corpus == '\0') {
    fmt::print("{:<18} skipped: KUEUEC_CORPUS is not set\n", name);
    return true;
  }
  const std::string program = fs::read_symlink("/proc/self/exe").replace_filename("kueuec");
  const std::string input = fs::temp_directory_path() / fmt::format("kueuec-bench-{}.jsonl", getpid());
  const std::string output = input + ".out";
  const bool ran =
      read_file(fmt::format("{}/bench/{}.jsonl.gz", corpus, name))
          .and_then(std::bind_front(write_file, input)) &&
      llvm::sys::ExecuteAndWait(program, {program, "replay", "--format", "json", input}, std::nullopt,
                                {std::nullopt, llvm::StringRef(output), std::nullopt}) == 0;
  const std::string text = read_file(output).value_or("");
  const auto count = [&](llvm::StringRef word) {
    return static_cast<std::int64_t>(llvm::StringRef(text).count(word));
  };
  // Every reason for a preemption, and nothing else, starts with these letters.
  if (ran)
    report(name, {.admissions = count("\"clusterQueue\""), .preemptions = count(":\"InC")}, RUSAGE_CHILDREN);
  fs::remove(input);
  fs::remove(output);
  return ran;
}

bool run_alone(const Case& benchmark) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) std::exit(benchmark.run(benchmark.name) ? EXIT_SUCCESS : EXIT_FAILURE);
  int status = 0;
  if (child > 0 && waitpid(child, &status, 0) == child && status == 0) return true;
  fmt::print("{:<18} failed\n", benchmark.name);
  return false;
}

int run(std::span<char* const> names) {
  const std::vector<Case> cases = {
      {"queues-300", replay_corpus_file},
      {"queues-1000", replay_corpus_file},
      generated("pending", drain_one_queue, 10'000),
      generated("pending", drain_one_queue, 100'000),
      generated("pending", drain_one_queue, 1'000'000),
      generated("fair", share_one_cohort, 100),
      generated("fair", share_one_cohort, 1000),
      generated("burst", burst_into_one_cohort, 100),
      generated("burst", burst_into_one_cohort, 1000),
      generated("topology", place_on_nodes, 1000),
      generated("topology", place_on_nodes, 10'000),
  };
  std::vector<Case> chosen = names.empty() ? cases : std::vector<Case>();
  for (const std::string name : names) {
    const auto is_meant = [&](const Case& known) {
      return known.name == name || known.name.starts_with(name + '-');
    };
    if (std::ranges::none_of(cases, is_meant)) {
      fmt::print(stderr, "there is no benchmark `{}`; give a family, such as `fair`, or one of:\n", name);
      for (const Case& known : cases) fmt::print(stderr, "  {}\n", known.name);
      return 2;
    }
    std::ranges::copy_if(cases, std::back_inserter(chosen), is_meant);
  }
  fmt::print(row, "case", "admissions", "preemptions", "turns", "CPU s", "us/admission", "peak MiB");
  return std::ranges::count_if(chosen, std::not_fn(run_alone)) == 0 ? 0 : 1;
}

}  // namespace
}  // namespace kueuec::bench

int main(int argc, char** argv) { return kueuec::bench::run({argv + 1, argv + argc}); }
