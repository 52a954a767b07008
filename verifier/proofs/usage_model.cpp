#include "verifier/proofs/usage_model.h"

#include <ranges>

#include "compiler/table/eligibility.h"
#include "verifier/context/offers.h"
#include "verifier/simulation/job_groups.h"

namespace kueuec::verifier {
namespace {

/// A sample with more choices of flavors than this is treated as a workload that can be anything.
constexpr std::size_t max_columns_per_sample = 256;

/// What one pod set takes from one group, on one flavor.
struct Pick {
  std::size_t pod_set;
  FlavorId flavor;
  const Table::Group* group;
};

/// Every way of giving each pod set a flavor for each group. Nothing if there are too many.
std::optional<std::vector<std::vector<Pick>>> all_picks(const Table& table, const Sample& sample) {
  const Table::Queue& queue = table.queues[sample.queue];
  std::vector<std::vector<Pick>> ways(sample.flavors.empty() ? 0 : 1);
  for (std::size_t index = 0; index < sample.spec.pod_sets.size(); ++index) {
    const PodSetSpec& pod_set = sample.spec.pod_sets[index];
    for (const Table::Group& group : queue.groups) {
      if (per_pod_demand(table, group, pod_set).empty()) continue;
      std::vector<std::vector<Pick>> longer;
      for (const FlavorId flavor : group.flavors) {
        if (!may_be_given(table, {queue, group, flavor}, sample.smallest.pod_sets[index])) continue;
        for (const std::vector<Pick>& way : ways) longer.emplace_back(way).push_back({index, flavor, &group});
      }
      if (longer.size() > max_columns_per_sample) return std::nullopt;
      ways = std::move(longer);
    }
  }
  return ways;
}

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

}  // namespace

Amount UsageModel::Column::per_copy(FlavorResource flavor_resource) const {
  Amount total;
  for (const Part& part : parts) {
    if (part.flavor_resource == flavor_resource) total += part.per_pod.times(part.pod_set->count);
  }
  return total;
}

UsageModel::UsageModel(const VerificationContext& context, smt::Solver& solver, QuotaNodeId root,
                       std::span<const QueueId> named, std::size_t narrowed)
    : context_(context), table_(context.table()), solver_(solver), root_(root) {
  modelled_[root];
  for (const QueueId queue : context.live_queues(root)) {
    const QuotaNodeId quota_node = table_.queues[queue].quota_node;
    const bool is_narrowed = context.traffic(queue).is_narrowed;
    if (quota_node != root && (!is_narrowed || columns_.size() >= narrowed) &&
        !std::ranges::contains(named, queue))
      continue;
    queues_.push_back(queue);
    for (QuotaNodeId above = quota_node; is_set(above); above = table_.quota_nodes[above].parent)
      modelled_[above];
    if (is_narrowed) add_columns(queue);
  }
  for (const auto& [quota_node, children] : modelled_) {
    if (quota_node != root) modelled_[table_.quota_nodes[quota_node].parent].push_back(quota_node);
  }
  for (const auto& [quota_node, children] : modelled_) {
    if (children.size() < table_.quota_nodes[quota_node].children.size()) summarised_.push_back(quota_node);
  }
  // The number of copies is bounded by every flavor resource that they hold, and not only by those that a
  // question is about.
  for (const auto& [queue, columns] : columns_) {
    for (const Column& column : columns) {
      for (const Column::Part& part : column.parts) introduce(part.flavor_resource);
    }
  }
}

void UsageModel::add_columns(QueueId queue) {
  std::vector<Column> columns;
  for (const Sample* sample : context_.traffic(queue).samples) {
    const auto ways = all_picks(table_, *sample);
    if (!ways) return;
    for (const std::vector<Pick>& way : *ways) {
      Column& column = columns.emplace_back(
          sample, solver_.new_integer({}, Amount(std::numeric_limits<std::uint32_t>::max())));
      std::vector<Term>& pods = column.pods;
      for (const PodSetSpec& pod_set : sample->spec.pod_sets) {
        // Any number of a job's pods may have finished.
        const std::int32_t fewest = context_.is_instant() ? pod_set.min_count.value_or(pod_set.count) : 0;
        const Term most = Amount(pod_set.count) * column.copies;
        const bool is_whole =
            fewest == pod_set.count || (pod_set.count == 1 && !sample->has_several_pod_sets());
        pods.push_back(is_whole ? most : solver_.new_integer({}, Amount::largest_request()));
        if (!is_whole) solver_.require(Amount(fewest) * column.copies <= pods.back() && pods.back() <= most);
      }
      solver_.require(column.copies <= solver_.sum(pods) || solver_.truth(context_.is_instant()));
      for (const Pick& pick : way) {
        const PodSetSpec& pod_set = sample->spec.pod_sets[pick.pod_set];
        for (const auto& [resource, per_pod] : per_pod_demand(table_, *pick.group, pod_set)) {
          column.parts.push_back({&pod_set, {pick.flavor, resource}, per_pod, per_pod * pods[pick.pod_set]});
        }
      }
    }
  }
  columns_[queue] = std::move(columns);
}

const std::vector<UsageModel::Column>* UsageModel::columns(QueueId queue) const {
  const auto found = columns_.find(queue);
  return found == columns_.end() ? nullptr : &found->second;
}

const Table::Slot& UsageModel::quota(QuotaNodeId quota_node, FlavorResource flavor_resource) const {
  static const Table::Slot none;
  const SlotId slot = table_.find_slot(quota_node, flavor_resource);
  return is_set(slot) ? table_.slots[slot] : none;
}

Capacity UsageModel::siblings_capacity(QuotaNodeId cohort, FlavorResource flavor_resource) const {
  const SlotId whole = table_.find_slot(cohort, flavor_resource);
  if (!is_set(whole)) return {};
  Capacity capacity = context_.capacities().below(whole);
  for (const QuotaNodeId child : modelled_.at(cohort)) {
    if (const SlotId slot = table_.find_slot(child, flavor_resource); is_set(slot))
      capacity.remove(context_.capacities().of(slot));
  }
  return capacity;
}

void UsageModel::introduce(FlavorResource flavor_resource) {
  if (!flavor_resources_.insert(flavor_resource).second) return;
  for (const QueueId queue : queues_) {
    const QuotaNodeId quota_node = table_.queues[queue].quota_node;
    std::vector<Term> amounts;
    if (const std::vector<Column>* samples = columns(queue)) {
      for (const Column& column : *samples) {
        for (const Column::Part& part : column.parts) {
          if (part.flavor_resource == flavor_resource) amounts.push_back(part.amount);
        }
      }
    } else if (context_.can_hold(queue, flavor_resource)) {
      amounts.push_back(solver_.new_integer(
          {}, std::min(quota(quota_node, flavor_resource).potential_available, beyond_any_usage)));
    }
    leaves_[{quota_node, flavor_resource}] = solver_.sum(amounts);
  }
  for (const QuotaNodeId cohort : summarised_)
    leaves_[{cohort, flavor_resource}] =
        solver_.new_integer({}, siblings_capacity(cohort, flavor_resource).usage_in_parent);
  solver_.require(respects_limits(flavor_resource));
}

Term UsageModel::usage(QuotaNodeId quota_node, FlavorResource flavor_resource, const Extra& extra) {
  introduce(flavor_resource);
  std::vector<Term> parts;
  if (const auto own = leaves_.find({quota_node, flavor_resource}); own != leaves_.end())
    parts.push_back(own->second);
  if (const auto more = extra.find(quota_node); more != extra.end()) parts.push_back(more->second);
  for (const QuotaNodeId child : modelled_.at(quota_node))
    parts.push_back(usage_in_parent(child, flavor_resource, extra));
  return solver_.sum(parts);
}

Term UsageModel::usage_in_parent(QuotaNodeId quota_node, FlavorResource flavor_resource, const Extra& extra) {
  const Term used = usage(quota_node, flavor_resource, extra);
  const Amount kept = quota(quota_node, flavor_resource).local_quota;
  return kept.is_zero() ? used : or_zero_if_negative(used - solver_.constant(kept));
}

Term UsageModel::siblings_usage_in_parent(QuotaNodeId cohort, FlavorResource flavor_resource) {
  introduce(flavor_resource);
  return leaves_.at({cohort, flavor_resource});
}

Term UsageModel::siblings_usage(QuotaNodeId cohort, FlavorResource flavor_resource) {
  return siblings_usage_in_parent(cohort, flavor_resource) +
         solver_.constant(siblings_capacity(cohort, flavor_resource).local_quota);
}

Term UsageModel::respects_limits(FlavorResource flavor_resource, const Extra& extra) {
  std::vector<Term> limits;
  for (const auto& [quota_node, children] : modelled_) {
    const Table::Slot& slot = quota(quota_node, flavor_resource);
    const Amount most = quota_node == root_ ? slot.total : slot.local_quota + slot.max_usage_in_parent;
    if (!most.is_unlimited()) limits.push_back(usage(quota_node, flavor_resource, extra) <= most);
  }
  return solver_.all(limits);
}

Term UsageModel::available_under(QuotaNodeId owner, QueueId queue, FlavorResource flavor_resource,
                                 const Extra& extra) {
  return room(owner, table_.queues[queue].quota_node, flavor_resource, extra);
}

Term UsageModel::room(QuotaNodeId owner, QuotaNodeId quota_node, FlavorResource flavor_resource,
                      const Extra& extra) {
  const Table::Slot& slot = quota(quota_node, flavor_resource);
  const Term used = usage(quota_node, flavor_resource, extra);
  if (quota_node == owner) return solver_.constant(slot.total) - used;
  Term from_parent = room(owner, table_.quota_nodes[quota_node].parent, flavor_resource, extra);
  if (!slot.max_usage_in_parent.is_unlimited())
    from_parent = min(from_parent, solver_.constant(slot.max_usage_in_parent) -
                                       usage_in_parent(quota_node, flavor_resource, extra));
  return slot.local_quota.is_zero()
             ? from_parent
             : or_zero_if_negative(solver_.constant(slot.local_quota) - used) + from_parent;
}

std::vector<Term> UsageModel::wishes() {
  std::vector<Term> wished;
  for (const auto& [queue, samples] : columns_) {
    for (const Column& column : samples) {
      for (const auto [pod_set, pods] : std::views::zip(column.sample->spec.pod_sets, column.pods))
        wished.push_back(pods == Amount(pod_set.count) * column.copies);
    }
  }
  for (const auto& [queue, samples] : columns_) {
    for (const Column& column : samples) wished.push_back(equals(column.copies, {}));
    for (const Column& column : samples) {
      for (const std::size_t most : {max_jobs, max_jobs / 10, max_jobs / 100})
        wished.push_back(column.copies <= Amount(most));
    }
  }
  for (const auto& [where, amount] : leaves_) wished.push_back(equals(amount, {}));
  for (const auto& [where, amount] : leaves_) wished.push_back(amount <= Amount::largest_request());
  for (const auto& [where, amount] : leaves_)
    wished.push_back(solver_.is_multiple(amount, round_unit(table_.resources[where.second.resource])));
  return wished;
}

void UsageModel::distribute(QuotaNodeId cohort, FlavorResource flavor_resource, Amount amount,
                            Siblings summarised, Holdings& holdings) const {
  for (const QuotaNodeId quota_node : table_.quota_nodes[cohort].children) {
    if (amount.is_zero() && summarised == Siblings::OnlyUsageInParent) return;
    const SlotId slot = table_.find_slot(quota_node, flavor_resource);
    const QueueId queue = table_.quota_nodes[quota_node].queue;
    if (!is_set(slot) || modelled_.contains(quota_node) ||
        (is_set(queue) && context_.traffic(queue).is_narrowed))
      continue;
    const Capacity& most = context_.capacities().of(slot);
    const Amount drawn = std::min(amount, most.usage_in_parent);
    amount -= drawn;
    if (drawn.is_zero() && (summarised == Siblings::OnlyUsageInParent || most.local_quota.is_zero()))
      continue;
    const Amount used = std::min(table_.slots[slot].local_quota + drawn, Amount::largest_request());
    if (is_set(queue)) {
      holdings[queue][flavor_resource] = used;
    } else {
      distribute(quota_node, flavor_resource, used, summarised, holdings);
    }
  }
}

/// Those with finished pods come first, since each starts at its full size.
std::vector<JobGroup> UsageModel::copies_in(const Column& column) const {
  constexpr std::size_t max_partial_copies = 16;
  const std::vector<PodSetSpec>& pod_sets = column.sample->spec.pod_sets;
  JobGroup whole{copy_of(*column.sample), static_cast<std::size_t>(solver_.value(column.copies).units())};
  for (const Column::Part& part : column.parts) whole.flavors.push_back(part.flavor_resource.flavor);

  std::vector<Int128> finished;
  for (const auto [pod_set, pods] : std::views::zip(pod_sets, column.pods))
    finished.push_back(
        context_.is_instant() ? 0 : Int128{pod_set.count} * whole.copies - solver_.value(pods).units());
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

std::vector<JobGroup> UsageModel::job_groups(const std::function<std::int32_t(QueueId)>& priority_in,
                                             Siblings summarised) {
  std::vector<JobGroup> all;
  for (const auto& [queue, samples] : columns_) {
    for (const Column& column : samples) {
      all.append_range(copies_in(column));
    }
  }

  Holdings holdings;
  for (const auto& [where, term] : leaves_) {
    const auto& [quota_node, flavor_resource] = where;
    const QueueId queue = table_.quota_nodes[quota_node].queue;
    const Amount amount = solver_.value(term);
    if (!is_set(queue)) distribute(quota_node, flavor_resource, amount, summarised, holdings);
    if (is_set(queue) && !columns(queue) && amount.is_positive()) holdings[queue][flavor_resource] = amount;
  }
  for (const auto& [queue, flavor_resources] : holdings)
    all.append_range(made_up_job_groups(context_, queue, flavor_resources, priority_in(queue)));
  // A flavor that is tried earlier is filled earlier, since that is what sends later jobs past it.
  std::ranges::stable_sort(all, {}, [&](const JobGroup& job_group) {
    std::ptrdiff_t position = 0;
    for (const Table::Group& group : table_.queues[job_group.job.queue].groups) {
      const auto found = std::ranges::find_first_of(group.flavors, job_group.flavors);
      if (found != group.flavors.end()) position += found - group.flavors.begin();
    }
    return position;
  });
  return all;
}

}  // namespace kueuec::verifier
