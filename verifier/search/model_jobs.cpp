#include "verifier/search/model_jobs.h"

#include <ranges>

namespace kueuec::verifier {
namespace {

using UsageByQueue = std::map<QueueId, std::map<FlavorResource, Amount>>;

std::vector<JobGroup> made_up_job_groups(const VerificationContext& context, QueueId queue,
                                         const std::map<FlavorResource, Amount>& flavor_resources,
                                         std::int32_t priority) {
  const Table& table = context.table();
  std::vector<JobGroup> all;
  // One job for each flavor. Pods that are only there to be counted are a job of their own.
  std::map<std::pair<FlavorId, bool>, std::map<FlavorResource, Amount>> jobs;
  for (const auto& [flavor_resource, amount] : flavor_resources)
    jobs[{flavor_resource.flavor, flavor_resource.resource == table.pods}][flavor_resource] = amount;
  for (auto& [kind, amounts] : jobs) {
    // The last pod comes alone, so that the first victim frees as few as can be.
    const FlavorResource pods{kind.first, table.pods};
    const bool is_split = kind.second && amounts[pods] > Amount(1);
    if (is_split) amounts[pods] -= Amount(1);
    all.append_range(jobs_holding(context, queue, amounts, priority));
    if (is_split) all.push_back({make_job(context, queue, {{pods, Amount(1)}}, priority), 1, {kind.first}});
  }
  return all;
}

/// Shares an amount out among a cohort's children that are not in the slice.
void distribute(const UsageModel& model, QuotaNodeId cohort, FlavorResource flavor_resource, Amount amount,
                Siblings siblings, UsageByQueue& usage_by_queue) {
  const VerificationContext& context = model.context();
  const Table& table = context.table();
  for (const QuotaNodeId quota_node : table.quota_nodes[cohort].children) {
    if (amount.is_zero() && siblings == Siblings::OnlyUsageInParent) return;
    const SlotId slot = table.find_slot(quota_node, flavor_resource);
    const QueueId queue = table.quota_nodes[quota_node].queue;
    if (!is_set(slot) || model.slice().children.contains(quota_node) ||
        (is_set(queue) && context.traffic(queue).is_narrowed))
      continue;
    const Capacity& most = context.capacities().of(slot);
    const Amount drawn = std::min(amount, most.usage_in_parent);
    amount -= drawn;
    if (drawn.is_zero() && (siblings == Siblings::OnlyUsageInParent || most.local_quota.is_zero())) continue;
    const Amount used = std::min(table.slots[slot].local_quota + drawn, Amount::largest_request());
    if (is_set(queue)) {
      usage_by_queue[queue][flavor_resource] = used;
    } else {
      distribute(model, quota_node, flavor_resource, used, siblings, usage_by_queue);
    }
  }
}

/// Those with finished pods come first, since each starts at its full size.
std::vector<JobGroup> copies_in(const UsageModel& model, const Column& column) {
  const smt::Solver& solver = model.solver();
  constexpr std::size_t max_partial_copies = 16;
  const std::vector<PodSetSpec>& pod_sets = column.sample->spec.pod_sets;
  JobGroup whole{copy_of(*column.sample), static_cast<std::size_t>(solver.value(column.copies).units())};
  for (const Column::Part& part : column.parts) whole.flavors.push_back(part.flavor_resource.flavor);

  std::vector<Int128> finished;
  for (const auto [pod_set, pods] : std::views::zip(pod_sets, column.pods))
    finished.push_back(
        model.context().is_instant() ? 0 : Int128{pod_set.count} * whole.copies - solver.value(pods).units());
  std::vector<JobGroup> groups;
  const auto is_positive = [](Int128 count) { return count > 0; };
  for (; whole.copies > 0 && groups.size() < max_partial_copies && std::ranges::any_of(finished, is_positive);
       --whole.copies) {
    JobGroup& partial = groups.emplace_back(whole.job, 1, whole.flavors);
    for (const auto [pod_set, left] : std::views::zip(pod_sets, finished)) {
      const std::int32_t most = pod_set.count - (pod_sets.size() == 1 ? 1 : 0);
      left -= partial.finished_pods.emplace_back(static_cast<std::int32_t>(std::min<Int128>(left, most)));
    }
  }
  if (whole.copies > 0) groups.push_back(std::move(whole));
  return groups;
}

std::span<const Column> columns_of(const UsageModel& model, QueueId queue) {
  const std::vector<Column>* columns = model.columns(queue);
  return columns != nullptr ? std::span(*columns) : std::span<const Column>();
}

}  // namespace

std::vector<Term> wishes_for(const UsageModel& model) {
  std::vector<Term> wishes;
  for (const QueueId queue : model.queues()) {
    for (const Column& column : columns_of(model, queue)) {
      for (const auto [pod_set, pods] : std::views::zip(column.sample->spec.pod_sets, column.pods))
        wishes.push_back(pods == Amount(pod_set.count) * column.copies);
    }
  }
  for (const QueueId queue : model.queues()) {
    for (const Column& column : columns_of(model, queue)) wishes.push_back(equals(column.copies, {}));
    for (const Column& column : columns_of(model, queue)) {
      for (const std::size_t most : {max_jobs, max_jobs / 10, max_jobs / 100})
        wishes.push_back(column.copies <= Amount(most));
    }
  }
  const auto wish_of_each_leaf = [&](auto wish) {
    for (const QuotaNodeId leaf : std::views::keys(model.slice().children)) {
      for (const auto& [flavor_resource, leaves] : model.all_leaves()) {
        if (leaves.contains(leaf))
          wishes.push_back(
              wish(leaves.at(leaf), round_unit(model.slice().table.resources[flavor_resource.resource])));
      }
    }
  };
  wish_of_each_leaf([](Term amount, Amount) { return equals(amount, {}); });
  wish_of_each_leaf([](Term amount, Amount) { return amount <= Amount::largest_request(); });
  wish_of_each_leaf([&](Term amount, Amount unit) { return model.solver().is_multiple(amount, unit); });
  return wishes;
}

std::vector<JobGroup> job_groups_for(const UsageModel& model,
                                     const std::function<std::int32_t(QueueId)>& priority_in,
                                     Siblings siblings) {
  const Table& table = model.slice().table;
  std::vector<JobGroup> all;
  for (const QueueId queue : model.queues()) {
    for (const Column& column : columns_of(model, queue)) all.append_range(copies_in(model, column));
  }

  UsageByQueue usage_by_queue;
  for (const auto& [flavor_resource, leaves] : model.all_leaves()) {
    for (const auto& [leaf, term] : leaves) {
      const QueueId queue = table.quota_nodes[leaf].queue;
      const Amount amount = model.solver().value(term);
      if (!is_set(queue)) distribute(model, leaf, flavor_resource, amount, siblings, usage_by_queue);
      if (is_set(queue) && model.columns(queue) == nullptr && amount.is_positive())
        usage_by_queue[queue][flavor_resource] = amount;
    }
  }
  for (const auto& [queue, flavor_resources] : usage_by_queue)
    all.append_range(made_up_job_groups(model.context(), queue, flavor_resources, priority_in(queue)));
  // A flavor that is tried earlier is filled earlier, since that is what sends later jobs past it.
  std::ranges::stable_sort(all, {}, [&](const JobGroup& job_group) {
    std::ptrdiff_t position = 0;
    for (const Table::Group& group : table.queues[job_group.job.queue].groups) {
      const auto found = std::ranges::find_first_of(group.flavors, job_group.flavors);
      if (found != group.flavors.end()) position += found - group.flavors.begin();
    }
    return position;
  });
  return all;
}

}  // namespace kueuec::verifier
