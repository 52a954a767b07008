#include "tests/bench/wide_policy.h"

#include <fmt/format.h>

namespace kueuec::bench {
namespace {

constexpr int flavors = 4;

bool only_borrows(int index, Health health) { return health == Health::Healthy && index % 5 == 4; }

std::string write_queue(int index, Health health) {
  const bool owns = !only_borrows(index, health);
  const std::string_view limit = health == Health::Healthy && owns ? " borrow 0" : "";
  const int scale = owns ? 1 : 0;
  std::string text;
  for (int flavor = 0; flavor < flavors; ++flavor) {
    text += fmt::format("  quota f{0} {{ gpu = {1}{4}; cpu = {2}{4}; memory = {3}Gi{4} }}\n", flavor,
                        scale * (4 + (index + flavor) % 29), scale * (100 + index + flavor),
                        scale * (512 + 3 * index), limit);
  }
  if (health == Health::Violated) {
    text += "  preempt own when victim.priority < workload.priority\n";
    text += "  preempt borrowers when victim.priority < workload.priority\n";
  } else if (owns) {
    text += "  strategy = StrictFIFO\n  preempt borrowers\n";
  }
  return text;
}

}  // namespace

std::string wide_policy(int queues, Shape shape, Health health) {
  std::string text = "resource gpu = \"nvidia.com/gpu\"\ncohort all\n";
  for (int flavor = 0; flavor < flavors; ++flavor) {
    text += fmt::format("flavor f{0} {{ labels = {{ pool: \"p{0}\" }} }}\n", flavor);
    text += fmt::format(
        "nodes n{0} {{ count = {1}; labels = {{ pool: \"p{0}\" }}; allocatable = {{ gpu: 8, cpu: 256, "
        "memory: 1Ti }} }}\n",
        flavor, 5 * queues);
  }
  const int per_division = queues / 5;
  for (int index = 0; index < queues; ++index) {
    if (shape == Shape::Tree && index % per_division == 0)
      text += fmt::format("cohort division-{} in all\n", index / per_division);
    if (shape == Shape::Tree && index % 10 == 0)
      text += fmt::format("cohort group-{} in division-{}\n", index / 10, index / per_division);
    text += fmt::format(
        "queue team-{0} in {1} {{\n  namespaces = [\"team-{0}\"]\n{2}}}\n", index,
        shape == Shape::Tree && !only_borrows(index, health) ? fmt::format("group-{}", index / 10) : "all",
        write_queue(index, health));
  }
  return text;
}

std::string reclaiming_policy(Reclaimers size) {
  std::string text = "resource gpu = \"nvidia.com/gpu\"\nflavor f\ncohort level-0 { preempt borrowers }\n";
  for (int level = 1; level < size.depth; ++level)
    text += fmt::format("cohort level-{} in level-{}\n", level, level - 1);
  for (int index = 0; index < size.queues; ++index) {
    text += fmt::format(
        "queue team-{0} in level-{1} {{\n  namespaces = [\"team-{0}\"]\n"
        "  quota f {{ gpu = {2}; cpu = {3}; memory = {4}Gi }}\n}}\n",
        index, index % size.depth, 4 + index % 29, 100 + index, 512 + 3 * index);
  }
  for (int index = 0; index < size.samples; ++index) {
    text += fmt::format(
        "workload job-{0} in team-{1} {{ pods = {2}; requests = {{ gpu: 1, cpu: {3}, memory: {4}Gi }}; "
        "priority = {5} }}\n",
        index, index % size.queues, 1 + index % 4, 1 + index % 23, 4 + index % 101, 100 * (index % 3));
  }
  return text;
}

std::string owners_policy(int queues) {
  std::string text = "resource gpu = \"nvidia.com/gpu\"\nflavor f\ncohort all\n";
  for (int index = 0; index < queues; ++index) {
    const std::string rules = only_borrows(index, Health::Healthy)
                                  ? "quota f { gpu = 0; cpu = 0; memory = 0 }"
                                  : fmt::format(
                                        "quota f {{ gpu = {} borrow 0; cpu = {} borrow 0; memory = {}Gi "
                                        "borrow 0 }}; preempt borrowers",
                                        4 + index % 29, 100 + index, 512 + 3 * index);
    text += fmt::format("queue team-{0} in all {{ namespaces = [\"team-{0}\"]; {1} }}\n", index, rules);
  }
  return text;
}

std::string looped_policy(int queues, int flavor_count) {
  return fmt::format("let groups = {}\nlet kinds = range({})\n", queues / 100, flavor_count) + R"(
    import "std/preemption"
    resource gpu = "nvidia.com/gpu"
    for f in kinds { flavor "f${f}" }
    cohort all { use reclaim-from-borrowers }
    for g in range(groups) {
      cohort "group-${g}" in all
      for i in range(100 * g, 100 * g + 100) {
        queue "team-${i}" in "group-${g}" {
          namespaces = ["team-${i}"]
          for f in kinds { quota "f${f}" { gpu = 4 + g borrow 8; cpu = 100 + i; memory = 512Gi + i * 3Gi } }
        }
      }
    })";
}

}  // namespace kueuec::bench
