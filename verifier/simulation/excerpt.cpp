#include "verifier/simulation/excerpt.h"

#include <ranges>
#include <set>

namespace kueuec::verifier {
namespace {

/// A cohort with no more children than this is shown as it is.
constexpr std::size_t few_children = 8;

class Excerpt {
 public:
  explicit Excerpt(const VerificationContext& context)
      : context_(context), whole_(context.policy()), table_(context.table()) {}

  Policy run(const Simulator& simulator) && {
    std::set<std::pair<std::string, std::string>> routes;
    for (const JobId job : simulator.script().jobs.ids()) {
      routes.emplace(simulator.spec(job).namespace_name, simulator.spec(job).local_queue);
      if (const QueueId queue = simulator.script().jobs[job].queue; is_set(queue))
        keep(table_.queues[queue].quota_node);
    }
    for (const JobId job : simulator.script().jobs.ids())
      add_claims(simulator.script().jobs[job].workload(), simulator.spec(job).namespace_name);
    // A child's id is above its parent's, so those that this adds are visited too.
    for (const QuotaNodeId quota_node : kept_) keep_children(quota_node);
    for (const QuotaNodeId quota_node : kept_) add(quota_node);

    for (const auto& [space, name] : routes) {
      if (part_.namespaces.empty() || part_.namespaces.back().meta.name != space)
        copy(whole_.namespaces, part_.namespaces, space);
      copy(whole_.local_queues, part_.local_queues, name, space);
    }
    for (const FlavorId flavor : flavors_) copy(whole_.flavors, part_.flavors, table_.flavors[flavor].name);
    if (std::ranges::any_of(part_.flavors, [](const Flavor& flavor) { return flavor.topology.has_value(); }))
      part_.nodes = whole_.nodes;
    std::ranges::sort(part_.queues, {},
                      [](const Queue& queue) -> const std::string& { return queue.meta.name; });
    std::ranges::sort(part_.cohorts, {},
                      [](const Cohort& cohort) -> const std::string& { return cohort.meta.name; });
    return std::move(part_);
  }

 private:
  template <class T>
  static void copy(const std::vector<T>& from, std::vector<T>& to, std::string_view name,
                   std::string_view space = "") {
    if (const T* object = find_named(from, name, space)) to.push_back(*object);
  }

  /// What a `workload` block claims becomes a template, as a Workload object needs.
  void add_claims(const Workload& workload, const std::string& space) {
    for (const PodSet& pod_set : workload.pod_sets) {
      for (const DeviceClaim& claim : pod_set.pod.claims) {
        if (!claimed_.emplace(space, claim.name).second) continue;
        if (claimed_.size() == 1) part_.device_slices = whole_.device_slices;
        if (claim.requests.empty()) {
          copy(whole_.claim_templates, part_.claim_templates, claim.name, space);
        } else {
          part_.claim_templates.push_back({{claim.name, space}, claim.requests});
        }
      }
    }
  }

  void keep(QuotaNodeId quota_node) {
    while (is_set(quota_node) && kept_.insert(quota_node).second)
      quota_node = table_.quota_nodes[quota_node].parent;
  }

  /// A cohort's height is the level of whoever borrows from it, so one of its tallest branches stays.
  void keep_children(QuotaNodeId cohort) {
    const Table::QuotaNode& quota_node = table_.quota_nodes[cohort];
    const auto gives_height = [&](QuotaNodeId id) {
      const Table::QuotaNode& child = table_.quota_nodes[id];
      return child.height + 1 == quota_node.height &&
             (!is_set(child.queue) || table_.queues[child.queue].is_active());
    };
    if (quota_node.children.size() <= few_children && table_.queues.size() <= few_children * few_children) {
      kept_.insert_range(quota_node.children);
    } else if (std::ranges::none_of(kept_, [&](QuotaNodeId id) {
                 return table_.quota_nodes[id].parent == cohort && gives_height(id);
               })) {
      const auto tallest = std::ranges::find_if(quota_node.children, gives_height);
      kept_.insert_range(std::ranges::subrange(tallest, quota_node.children.end()) | std::views::take(1));
    }
  }

  void add(QuotaNodeId id) {
    const Table::QuotaNode& quota_node = table_.quota_nodes[id];
    for (const SlotId slot : quota_node.slots) flavors_.insert(table_.slots[slot].flavor_resource.flavor);
    if (is_set(quota_node.queue)) {
      copy(whole_.queues, part_.queues, quota_node.name);
      return;
    }
    std::vector<QuotaNodeId> kept_children;
    std::ranges::copy_if(kept_, std::back_inserter(kept_children),
                         [&](QuotaNodeId other) { return table_.quota_nodes[other].parent == id; });
    if (kept_children.size() == quota_node.children.size()) {
      copy(whole_.cohorts, part_.cohorts, quota_node.name);
      return;
    }
    const Cohort* written = find_named(whole_.cohorts, quota_node.name);
    Cohort& cohort = written ? part_.cohorts.emplace_back(*written) : part_.cohorts.emplace_back();
    cohort.meta.name = quota_node.name;
    cohort.groups = {pooled_quota(id, kept_children)};
  }

  /// One group, since a flavor may be in only one.
  ResourceGroup pooled_quota(QuotaNodeId cohort, std::span<const QuotaNodeId> kept_children) const {
    std::set<FlavorId> flavors;
    std::set<ResourceId> resources;
    for (const SlotId slot : table_.quota_nodes[cohort].slots) {
      flavors.insert(table_.slots[slot].flavor_resource.flavor);
      resources.insert(table_.slots[slot].flavor_resource.resource);
    }
    ResourceGroup group;
    for (const ResourceId resource : resources) group.resources.push_back({table_.resources[resource]});
    for (const FlavorId flavor : flavors) {
      FlavorQuota& quota = group.flavors.emplace_back(Reference{table_.flavors[flavor].name});
      for (const ResourceId resource : resources)
        quota.resources.push_back(pooled_quota(cohort, {flavor, resource}, kept_children));
    }
    return group;
  }

  ResourceQuota pooled_quota(QuotaNodeId cohort, FlavorResource flavor_resource,
                             std::span<const QuotaNodeId> kept_children) const {
    const std::string& resource = table_.resources[flavor_resource.resource];
    const auto as_quantity = [&](const Spanned<Amount>& amount) {
      return Spanned<Quantity>{amount.value >= Amount::largest_request()
                                   ? Quantity::unlimited()
                                   : Quantity::from_amount(amount.value, resource)};
    };
    const auto lent_by = [&](QuotaNodeId quota_node, auto capacity) {
      const SlotId slot = table_.find_slot(quota_node, flavor_resource);
      return is_set(slot) ? std::invoke(capacity, context_.capacities(), slot).lent : Amount();
    };
    Amount nominal = lent_by(cohort, &Capacities::below);
    for (const QuotaNodeId child : kept_children) nominal -= lent_by(child, &Capacities::of);
    const Table::Quota* own = table_.find_quota(cohort, flavor_resource);
    if (!own) return {{resource}, as_quantity({nominal})};
    return {{resource},
            as_quantity({nominal + own->nominal.value}),
            own->borrowing_limit.transform(as_quantity),
            own->lending_limit.transform(as_quantity)};
  }

  const VerificationContext& context_;
  const Policy& whole_;
  const Table& table_;
  std::set<QuotaNodeId> kept_;
  std::set<FlavorId> flavors_;
  std::set<std::pair<std::string, std::string>> claimed_;
  Policy part_{.topologies = whole_.topologies,
               .checks = whole_.checks,
               .limit_ranges = whole_.limit_ranges,
               .runtime_classes = whole_.runtime_classes,
               .device_classes = whole_.device_classes,
               .kueue_version = std::max(whole_.kueue_version, KueueVersion::V019)};
};

}  // namespace

Policy excerpt_for(const Simulator& simulator) { return Excerpt(simulator.context()).run(simulator); }

}  // namespace kueuec::verifier
