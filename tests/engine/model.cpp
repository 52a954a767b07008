#include "tests/engine/model.h"

#include <algorithm>

#include <fmt/format.h>

namespace kueuec::testing {
namespace {

constexpr int cohort_count = 3;

std::string draw_queue_rules(Random& random) {
  std::string rules;
  const auto maybe = [&](int chances, std::string_view rule) {
    if (random.one_in(chances)) rules.append(rule).append("\n");
  };
  maybe(2, "preempt own when victim.priority < workload.priority");
  maybe(2, "preempt borrowers when victim.priority < workload.priority");
  maybe(3, "preempt borrowers");
  if (rules.contains("borrowers"))
    maybe(3, "preempt borrowers while borrowing when victim.priority < workload.priority");
  maybe(3, "try next flavor when borrowing");
  maybe(3, "keep flavor when preempting");
  maybe(5, "strategy = StrictFIFO");
  maybe(15, "stop = HoldAndDrain");
  return rules;
}

}  // namespace

Model::Model(Random& random, bool has_topology) : has_topology_(has_topology) {
  for (int index = 0; index < cohort_count + queue_count; ++index)
    holders_.push_back(draw_holder(random, index));
}

Model::QuotaNodeSketch Model::draw_holder(Random& random, int index) const {
  const bool is_queue = index >= cohort_count;
  QuotaNodeSketch holder{is_queue ? fmt::format("q{}", index - cohort_count) : fmt::format("c{}", index)};
  if (index > 0 && !random.one_in(6))
    holder.parent = holders_[random.below(std::min(index, cohort_count))].name;
  for (const char* flavor : flavors) {
    for (const char* resource : resources) {
      Quota& quota = holder.quotas[{flavor, resource}];
      quota.nominal = random.below(is_queue ? 10 : 4);
      if (holder.parent.empty()) continue;
      if (random.one_in(3)) quota.borrow = random.below(8);
      if (random.one_in(3)) quota.lend = random.below(static_cast<int>(quota.nominal) + 1);
    }
  }
  holder.rules = fmt::format("weight = {}\n", random.below(4));
  if (is_queue)
    holder.rules += fmt::format("namespaces = [\"{}\"]\n{}", holder.name, draw_queue_rules(random));
  return holder;
}

void Model::change(Random& random) {
  const int index = random.below(cohort_count + queue_count);
  holders_[index] = draw_holder(random, index);
}

std::string Model::text(Random& random) const {
  std::vector<std::string> declarations;
  declarations.reserve(holders_.size());
  for (const char* flavor : flavors) {
    declarations.push_back(fmt::format(R"(flavor {} {{ labels = {{ pool: "all" }}{} }})", flavor,
                                       has_topology_ ? "; topology = hall" : ""));
  }
  for (const int rack : {1, 2, 3}) {
    declarations.push_back(fmt::format(R"(nodes r{0} {{ count = {0}; labels = {{ pool: "all", rack: "r{0}" }}
                                          allocatable = {{ gpu: {1}, memory: {1} }} }})",
                                       rack, host_size));
  }
  for (const QuotaNodeSketch& holder : holders_) {
    std::string text =
        fmt::format("{} {}{} {{\n{}", holder.name.starts_with('q') ? "queue" : "cohort", holder.name,
                    holder.parent.empty() ? "" : " in " + holder.parent, holder.rules);
    for (const char* flavor : flavors) {
      text += fmt::format("quota {} {{\n", flavor);
      for (const char* resource : resources) {
        const Quota& quota = holder.quotas.at({flavor, resource});
        text += fmt::format("{} = {}{}{}\n", resource, quota.nominal,
                            quota.borrow ? fmt::format(" borrow {}", *quota.borrow) : "",
                            quota.lend ? fmt::format(" lend {}", *quota.lend) : "");
      }
      text += "}\n";
    }
    declarations.push_back(text + '}');
  }
  random.shuffle(declarations);
  std::string text;
  for (const std::string& declaration : declarations) text += declaration + '\n';
  return text;
}

WorkloadSpec Model::draw_workload(Random& random, int number) const {
  const std::string queue = fmt::format("q{}", random.below(queue_count));
  // Few distinct times, so that the last tie-break matters.
  WorkloadSpec spec{.namespace_name = queue,
                    .name = fmt::format("w{}", number),
                    .local_queue = queue,
                    .priority = random.below(3),
                    .queued = {number / 8}};
  for (int left = random.one_in(3) ? 2 : 1; left > 0; --left) {
    PodSetSpec& pod_set = spec.pod_sets.emplace_back(fmt::format("set{}", left), 1 + random.below(3));
    pod_set.requests["gpu"] = Amount(1 + random.below(3));
    if (random.one_in(2)) pod_set.requests["memory"] = Amount(random.below(3));
    if (random.one_in(5)) pod_set.min_count = 1;
    if (has_topology_ && random.one_in(2))
      (random.one_in(2) ? pod_set.topology.required : pod_set.topology.preferred) = "rack";
  }
  return spec;
}

std::int64_t Model::total(const QuotaNodeSketch& holder, const FlavorResourceName& cell) const {
  std::int64_t sum = holder.quotas.at(cell).nominal;
  for (const QuotaNodeSketch& child : holders_) {
    if (child.parent == holder.name) sum += total(child, cell) - kept(child, cell);
  }
  return sum;
}

std::int64_t Model::kept(const QuotaNodeSketch& holder, const FlavorResourceName& cell) const {
  const std::optional<std::int64_t> lend = holder.quotas.at(cell).lend;
  return lend ? std::max<std::int64_t>(total(holder, cell) - *lend, 0) : 0;
}

std::int64_t Model::used(const QuotaNodeSketch& holder, const FlavorResourceName& cell,
                         const Usage& usage) const {
  const auto own = usage.find({holder.name, cell.first, cell.second});
  std::int64_t sum = own == usage.end() ? 0 : own->second;
  for (const QuotaNodeSketch& child : holders_) {
    if (child.parent == holder.name)
      sum += std::max<std::int64_t>(used(child, cell, usage) - kept(child, cell), 0);
  }
  return sum;
}

std::optional<std::string> Model::find_excess(const Usage& before, const Usage& after) const {
  for (const QuotaNodeSketch& holder : holders_) {
    for (const auto& [cell, quota] : holder.quotas) {
      if (!holder.parent.empty() && !quota.borrow) continue;
      const std::int64_t limit = total(holder, cell) + quota.borrow.value_or(0);
      if (const std::int64_t now = used(holder, cell, after); now > limit && now > used(holder, cell, before))
        return fmt::format("{} uses {} {} of {}, above {}", holder.name, now, cell.second, cell.first, limit);
    }
  }
  return std::nullopt;
}

}  // namespace kueuec::testing
