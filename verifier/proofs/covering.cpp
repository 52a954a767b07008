#include "verifier/proofs/covering.h"

#include <fmt/format.h>
#include <llvm/ADT/IntEqClasses.h>

#include "compiler/base/text.h"
#include "verifier/context/node_reach.h"

namespace kueuec::verifier {
namespace {

/// A workload that can be anything tolerates just what it must in order to be admitted.
NodeConstraints least_tolerant(const Table::Flavor& flavor) {
  NodeConstraints pod;
  while (const Taint* taint = find_untolerated(flavor.taints, pod.tolerations, flavor.tolerations))
    pod.tolerations.push_back(Toleration::of(*taint));
  return pod;
}

bool was_taken_over(const Simulator& simulator, JobId job) {
  const Simulator* earlier = simulator.earlier();
  return earlier != nullptr && earlier->script().jobs.contains(job) &&
         earlier->admission(job) == simulator.admission(job);
}

std::vector<Pools> alike_pools(const NodeCapacity& capacity, std::span<const NodeDemand> node_demands) {
  std::map<std::vector<bool>, Pools> by_node_demands;
  for (unsigned index = 0; index < capacity.pools().size(); ++index) {
    std::vector<bool> reached_by;
    reached_by.reserve(node_demands.size());
    for (const NodeDemand& node_demand : node_demands) reached_by.push_back(node_demand.reach[index]);
    by_node_demands.try_emplace(std::move(reached_by), capacity.no_pools()).first->second.set(index);
  }
  std::vector<Pools> classes;
  classes.reserve(by_node_demands.size());
  for (auto& [reached_by, pools] : by_node_demands) classes.push_back(std::move(pools));
  return classes;
}

}  // namespace

Pools NodeCapacity::labelled_for(const Table::Flavor& flavor) const {
  Pools labelled = no_pools();
  for (unsigned index = 0; index < pools_.size(); ++index) {
    const Labels& labels = pools_[index].meta.labels;
    labelled[index] = nodes_ == Nodes::Given ? has_all(labels, flavor.labels) : labels.contains(flavor.name);
  }
  return labelled;
}

Pools NodeCapacity::reach_of(const Table::Flavor& flavor, const NodeConstraints* pod) const {
  if (nodes_ == Nodes::Supposed) return labelled_for(flavor);
  const NodeConstraints any_pod = least_tolerant(flavor);
  Pools reach = no_pools();
  for (unsigned index = 0; index < pools_.size(); ++index)
    reach[index] = may_run_on(pools_[index], flavor, pod ? *pod : any_pod);
  return reach;
}

Pools NodeCapacity::reach_of(const Table& table, std::span<const FlavorId> flavors,
                             const NodeConstraints* pod) const {
  Table::Flavor all = table.flavors[flavors.front()];
  if (nodes_ == Nodes::Supposed) return labelled_for(all);
  Pools labelled = labelled_for(all);
  for (const FlavorId id : flavors.subspan(1)) {
    // Admission itself finds room for a pod that is placed by topology.
    const Table::Flavor& other = table.flavors[id];
    if (is_set(other.topology)) continue;
    labelled &= labelled_for(other);
    all.taints.append_range(other.taints);
    all.tolerations.append_range(other.tolerations);
  }
  return labelled &= reach_of(all, pod);
}

Amount NodeCapacity::allocatable(const Pools& pools, std::string_view resource) const {
  Amount total;
  for (const unsigned index : pools.set_bits()) {
    const auto quantity = pools_[index].allocatable.find(resource);
    if (quantity != pools_[index].allocatable.end())
      total += Amount(quantity->second.as_request(resource).units() * pools_[index].count);
  }
  return total;
}

std::vector<NodeDemand> NodeCapacity::node_demands_in(UsageModel& model, const Table& table,
                                                      FlavorResource flavor_resource) const {
  const Table::Flavor& flavor = table.flavors[flavor_resource.flavor];
  const Pools anywhere = reach_of(flavor, nullptr);
  std::vector<NodeDemand> node_demands;
  for (const QueueId queue : model.queues()) {
    const std::vector<Column>* columns = model.columns(queue);
    if (!columns) {
      node_demands.push_back(
          {flavor.name, anywhere, model.leaves(flavor_resource).at(table.queues[queue].quota_node)});
      continue;
    }
    for (const Column& column : *columns) {
      for (const Column::Part& part : column.parts) {
        if (part.flavor_resource != flavor_resource) continue;
        std::vector<FlavorId> flavors = {flavor_resource.flavor};
        for (const Column::Part& other : column.parts) {
          if (other.pod_set == part.pod_set) flavors.push_back(other.flavor_resource.flavor);
        }
        node_demands.push_back({flavor.name, reach_of(table, flavors, &part.pod_set->nodes), part.amount});
      }
    }
  }
  return node_demands;
}

NodeLoad NodeCapacity::load_on(const Pools& pools, const std::string& resource, const Simulator& simulator,
                               const NodeCapacity* earlier) const {
  NodeLoad load;
  for (const JobId job : simulator.script().jobs.ids()) {
    const Admission admission = simulator.admission(job).value_or(Admission());
    const bool is_earlier = was_taken_over(simulator, job);
    const Table& table = (is_earlier ? *simulator.earlier() : simulator).context().table();
    const NodeCapacity& capacity = is_earlier ? *earlier : *this;
    for (std::size_t index = 0; index < admission.pod_sets.size(); ++index) {
      const PodSetAssignment& pod_set = admission.pod_sets[index];
      if (!pod_set.flavors.contains(resource)) continue;
      std::vector<FlavorId> flavors = {table.find_flavor(pod_set.flavors.at(resource))};
      for (const auto& [other, flavor] : pod_set.flavors) flavors.push_back(table.find_flavor(flavor));
      if (!capacity.reach_of(table, flavors, &simulator.spec(job).pod_sets[index].nodes).subsetOf(pools))
        continue;
      load.held += pod_set.usage.at(resource);
      load.flavors.insert(pod_set.flavors.at(resource));
      load.queues.insert(admission.queue);
    }
  }
  return load;
}

std::string NodeCapacity::describe_excess(const Pools& pools, const std::string& resource,
                                          Amount held) const {
  const std::string room = show_amount(allocatable(pools, resource), resource);
  std::vector<std::string> nodes;
  for (const unsigned index : pools.set_bits()) nodes.push_back(ticked(pools_[index].meta.name));
  std::string limit =
      fmt::format("the nodes that can run it ({}) allocate {}", join_words(nodes, "and", 4), room);
  if (nodes.empty()) limit = "no node in the input can run it";
  if (nodes_ == Nodes::Supposed) limit = "neither policy has quota for more than " + room;
  return fmt::format("Now {} {} is admitted, and {}.", show_amount(held, resource), resource, limit);
}

std::vector<unsigned> group_by_overlap(std::span<const Pools> sets) {
  const auto count = static_cast<unsigned>(sets.size());
  llvm::IntEqClasses overlapping(count + (sets.empty() ? 0 : sets.front().size()));
  for (unsigned set = 0; set < count; ++set) {
    for (const unsigned pool : sets[set].set_bits()) overlapping.join(set, count + pool);
  }
  std::vector<unsigned> groups(count);
  for (unsigned set = 0; set < count; ++set) groups[set] = overlapping.findLeader(set);
  return groups;
}

bool is_always_placed(const VerificationContext& context, FlavorId flavor) {
  const Table& table = context.table();
  const auto skips_placement = [&](const Table::Queue& queue) { return queue.delays_placement(flavor); };
  const Configuration& configuration = context.given().configuration();
  return configuration.transformations.empty() && configuration.device_mappings.empty() &&
         context.places_on_given_nodes(flavor) &&
         table.topologies[table.flavors[flavor].topology].ends_in_hosts() &&
         std::ranges::none_of(table.queues, skips_placement);
}

Overflow::Overflow(smt::Solver& solver, const NodeCapacity& capacity,
                   std::span<const NodeDemand> node_demands, std::string_view flavor,
                   std::string_view resource)
    : solver_(solver), classes_(alike_pools(capacity, node_demands)) {
  std::vector<Term> room;
  for (const Pools& pools : classes_) {
    is_picked_.push_back(solver.new_boolean());
    room.push_back(if_then_else(is_picked_.back(), solver.constant(capacity.allocatable(pools, resource)),
                                solver.constant({})));
  }
  std::vector<Term> held;
  std::vector<Term> held_by_flavor;
  for (const NodeDemand& node_demand : node_demands) {
    std::vector<Term> reached;
    for (std::size_t index = 0; index < classes_.size(); ++index) {
      if (classes_[index].anyCommon(node_demand.reach)) reached.push_back(is_picked_[index]);
    }
    held.push_back(if_then_else(solver.all(reached), node_demand.amount, solver.constant({})));
    if (node_demand.flavor == flavor) held_by_flavor.push_back(held.back());
  }
  condition_ = solver.sum(held) > solver.sum(room) && solver.sum(held_by_flavor) > Amount();
  wishes_ = {solver.sum(held_by_flavor) > solver.sum(room)};
  for (const Term picked : is_picked_) wishes_.push_back(!picked);
}

Pools Overflow::picked() const {
  Pools picked;
  for (std::size_t index = 0; index < classes_.size(); ++index) {
    picked.resize(classes_[index].size());
    if (solver_.holds(is_picked_[index])) picked |= classes_[index];
  }
  return picked;
}

}  // namespace kueuec::verifier
