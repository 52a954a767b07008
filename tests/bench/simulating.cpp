#include "tests/bench/simulating.h"

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "tests/bench/command.h"

namespace kueuec::bench {
namespace {

constexpr std::string_view simulation_row = "{:<22} {:>8} {:>11} {:>11} {:>7} {:>7} {:>8}\n";

constexpr std::string_view simulated_policy = R"(
  param size: integer
  param by-priority: boolean
  resource gpu = "nvidia.com/gpu"
  flavor reserved
  flavor spot
  for g in range(100 / size) {
    cohort "group-${g}" {
      if by-priority {
        preempt own when victim.priority < workload.priority
        preempt borrowers when victim.priority < workload.priority
      } else {
        preempt borrowers
      }
    }
    for i in range(size * g, size * g + size) {
      queue "team-${i}" in "group-${g}" {
        namespaces = ["team-${i}"]
        quota reserved { gpu = 32 + i; cpu = 800 + 20 * i; memory = 4Ti + i * 128Gi }
        quota spot { gpu = 16; cpu = 400; memory = 2Ti }
      }
      workload "sweep-${i}" in "team-${i}" { requests = { gpu: 1, cpu: 8, memory: 64Gi } }
      workload "tune-${i}" in "team-${i}" { priority = 100; requests = { gpu: 4, cpu: 32, memory: 256Gi } }
      workload "train-${i}" in "team-${i}" { priority = 50; pods = 2; requests = { gpu: 8, cpu: 96, memory: 512Gi } }
    }
  })";

}  // namespace

std::string simulating_header() {
  return fmt::format(simulation_row, "case", "jobs", "preemptions", "99% wait s", "wall s", "CPU s",
                     "peak MiB");
}

bool simulate_teams(const std::string& name, Teams teams) {
  const ScratchFile file("policy.kq", simulated_policy);
  const Measured run = measure_kueuec({"simulate", file.path(), "--jobs", "1000000", "--replications", "1",
                                       "--format", "json", "--load", std::to_string(teams.percent), "--set",
                                       fmt::format("size={}", teams.per_cohort), "--set",
                                       fmt::format("by-priority={}", teams.preempts_by_priority)});
  if (run.status != 0) return false;
  const Value cluster = parse_json(run.output).value()["result"]["cluster"];
  fmt::print(simulation_row, name, cluster["jobs"].text(), cluster["preemptions"].text(),
             cluster["waitSeconds"]["p99"].text(), fmt::format("{:.1f}", run.wall_seconds),
             fmt::format("{:.1f}", run.cpu_seconds), run.peak_mib);
  return cluster["neverRan"].integer() == 0;
}

}  // namespace kueuec::bench
