#include "verifier/simulation/denial.h"

namespace kueuec::verifier {

Amount available_under(const Engine& engine, QuotaNodeId owner, SlotId slot) {
  const Table::Slot& quota = engine.table().slots[slot];
  const Amount used = engine.usage(slot);
  if (quota.quota_node == owner) return quota.total - used;
  const Amount from_parent =
      std::min(available_under(engine, owner, quota.parent),
               quota.max_usage_in_parent - (used - quota.local_quota).or_zero_if_negative());
  return (quota.local_quota - used).or_zero_if_negative() + from_parent;
}

std::vector<FlavorResource> find_home(const Engine& engine, QueueId queue, QuotaNodeId owner,
                                      std::span<const GroupDemand> demands) {
  const Table& table = engine.table();
  std::vector<FlavorResource> flavor_resources;
  for (std::size_t index = 0; index < demands.size(); ++index) {
    const std::vector<FlavorId>& flavors = table.queues[queue].groups[index].flavors;
    const GroupDemand& demand = demands[index];
    const auto is_home = [&](std::size_t position) {
      return demand.all_can_use(position) && std::ranges::all_of(demand.amounts, [&](const auto& request) {
               const SlotId slot =
                   table.find_slot(table.queues[queue].quota_node, {flavors[position], request.first});
               return request.second <= available_under(engine, owner, slot);
             });
    };
    std::size_t position = 0;
    while (position < flavors.size() && !is_home(position)) ++position;
    if (position == flavors.size()) return {};
    for (const auto& [resource, amount] : demand.amounts)
      flavor_resources.push_back({flavors[position], resource});
  }
  return flavor_resources;
}

std::optional<JobId> find_only_waiting(const Simulator& simulator, QuotaNodeId owner) {
  const Table& table = simulator.context().table();
  const Store<JobId, Job>& jobs = simulator.script().jobs;
  std::optional<JobId> waiting;
  for (const JobId job : jobs.ids()) {
    if (is_set(jobs[job].queue) && is_on_path(table, owner, table.queues[jobs[job].queue].quota_node) &&
        simulator.is_waiting(job) && std::exchange(waiting, job))
      return std::nullopt;
  }
  if (!waiting) return std::nullopt;
  const Job& job = jobs[*waiting];
  return (!job.sample || job.sample->is_let_in) && is_claim(table, job, simulator.spec(*waiting))
             ? waiting
             : std::nullopt;
}

std::optional<JobId> find_entitled(Simulator& simulator, QuotaNodeId owner) {
  const std::optional<JobId> waiting = find_only_waiting(simulator, owner);
  if (!waiting) return std::nullopt;
  const QueueId queue = simulator.script().jobs[*waiting].queue;
  const std::vector<GroupDemand> demands =
      demands_on(simulator.context().table(), queue, simulator.spec(*waiting));
  if (find_home(simulator.cluster().engine(), queue, owner, demands).empty()) return std::nullopt;
  // Whether a job is wanted, and its own demands on nodes can be met, are not questions about quota.
  const Explanation::Cause cause = simulator.explain(*waiting).cause;
  return cause == Explanation::Cause::NoRoomOnNodes || cause == Explanation::Cause::Rejected ? std::nullopt
                                                                                             : waiting;
}

std::optional<JobId> find_denied_job(Simulator& simulator, QuotaNodeId owner) {
  constexpr int longest_loop = 64;
  for (int cycle = 0;; ++cycle) {
    const std::optional<JobId> entitled = find_entitled(simulator, owner);
    if (entitled || simulator.has_settled() || cycle == longest_loop) return entitled;
    // An outcome that is already unsettled makes `settle` only release the victims.
    Outcome outcome{.unsettled = true};
    simulator.cluster().cycle(simulator.now(), outcome);
    simulator.cluster().settle(simulator.now(), outcome);
  }
}

bool have_borrowed(Simulator& simulator, QueueId queue, FlavorResource flavor_resource, Amount wanted,
                   std::span<const QueueId> borrowers, std::int32_t priority) {
  const VerificationContext& context = simulator.context();
  const Table& table = context.table();
  const auto available = [&](QueueId to) {
    return available_under(simulator.cluster().engine(), table.quota_node_of(to).root,
                           table.find_slot(table.queues[to].quota_node, flavor_resource));
  };
  for (const QueueId borrower : borrowers) {
    if (available(queue) < wanted || simulator.script().jobs.size() >= max_jobs) break;
    if (context.traffic(borrower).is_narrowed || !context.traffic(borrower).summary.borrows ||
        !context.can_hold(borrower, flavor_resource))
      continue;
    const Amount amount = std::min(available(borrower), Amount::largest_request());
    if (!amount.is_positive()) continue;
    for (const JobGroup& job_group : jobs_holding(context, borrower, {{flavor_resource, amount}}, priority))
      admit_group(simulator, job_group);
  }
  return available(queue) < wanted && simulator.has_settled();
}

}  // namespace kueuec::verifier
