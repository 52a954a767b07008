#include "verifier/proofs/symbolic_workload.h"

#include <ranges>

#include "verifier/context/offers.h"

namespace kueuec::verifier {

Term allows(smt::Solver& solver, const Decision& decision, Term workload_priority, Term victim_priority,
            Term queue_time_gap, const Profile& workload, const Profile& victim) {
  std::vector<Term> traits;
  for (const Trait& trait : decision.traits) {
    const std::optional<bool> known = (trait.party == Party::Victim ? victim : workload).answer(trait);
    traits.push_back(known ? solver.truth(*known) : solver.new_boolean());
  }
  const auto term_for = [&](Input input) {
    switch (input) {
      case Input::WorkloadPriority: return workload_priority;
      case Input::VictimPriority: return victim_priority;
      case Input::PriorityGap: return victim_priority - workload_priority;
      case Input::QueueTimeGap: return queue_time_gap;
    }
    std::unreachable();
  };
  std::vector<Term> rows;
  for (std::size_t row = 0; row < decision.rows.size(); ++row) {
    if (decision.rows[row] == 0) continue;
    const std::vector<std::size_t> bands = decision.bands_of(row);
    std::vector<Term> bounds;
    for (std::size_t index = 0; index < bands.size(); ++index) {
      const Decision::Axis& axis = decision.axes[index];
      if (bands[index] > 0) bounds.push_back(term_for(axis.input) >= Amount(axis.cuts[bands[index] - 1]));
      if (bands[index] < axis.cuts.size())
        bounds.push_back(!(term_for(axis.input) >= Amount(axis.cuts[bands[index]])));
    }
    for (std::size_t index = 0; index < traits.size(); ++index)
      bounds.push_back(Decision::has_trait(row, index) ? traits[index] : !traits[index]);
    rows.push_back(solver.all(bounds));
  }
  return solver.any(rows);
}

Term new_priority(smt::Solver& solver, const VerificationContext& context, std::span<const QueueId> queues) {
  if (queues.empty()) return solver.constant({});
  std::int32_t lowest = std::numeric_limits<std::int32_t>::max();
  std::int32_t highest = std::numeric_limits<std::int32_t>::min();
  for (const QueueId queue : queues) {
    lowest = std::min(lowest, context.traffic(queue).lowest_priority);
    highest = std::max(highest, context.traffic(queue).highest_priority);
  }
  return solver.new_integer(Amount(lowest), Amount(highest));
}

SymbolicWorkload::SymbolicWorkload(const VerificationContext& context, smt::Solver& solver, UsageModel& model,
                                   const QuotaClaim& claim)
    : context_(context),
      solver_(solver),
      claim_(claim),
      priority_(claim.sample ? solver.constant(Amount(claim.sample->spec.priority))
                             : new_priority(solver, context, {&claim.queue, 1})) {
  wishes_.push_back(equals(priority_, {}));
  const bool may_split = claim.sample == nullptr && !context.is_instant() &&
                         groups_with_a_choice(context.table().queues[claim.queue]) > 0;
  is_split_ = may_split ? solver.new_boolean() : solver.truth(false);
  wishes_.push_back(!is_split_);
  for (std::size_t index = 0; claim.sample != nullptr && index < claim.sample->spec.pod_sets.size();
       ++index) {
    const PodSetSpec& pods = claim.sample->smallest.pod_sets[index];
    const std::int32_t fewest =
        claim.may_be_partial ? fewest_pods(pods) : std::max(pods.count - pods.reclaimable, 0);
    pods_.push_back(solver.new_integer(Amount(fewest), Amount(pods.count)));
    wishes_.push_back(equals(pods_.back(), Amount(pods.count)));
  }
  std::vector<Term> premises;
  std::vector<Term> resources;
  for (const Table::Group& group : context.table().queues[claim.queue].groups)
    add_group(group, model, premises, resources);

  std::vector<Term> homes;
  homes.reserve(options_.size());
  for (const Option& option : options_) homes.push_back(option.is_home);
  has_several_scans_ = solver.count(homes) > Amount(1) || is_split_;
  asks_for_several_ = solver.count(resources) > Amount(1) || is_split_;
  premises.push_back(some_home_flavor_resource([](const Want& want) { return want.amount > Amount(); }));
  premise_ = solver.all(premises);
  const bool stays_nominal =
      !context.traffic(claim.queue).summary.borrows ||
      (claim.owner == context.table().queues[claim.queue].quota_node && !claim.borrows_what_is_free);
  borrows_ = stays_nominal ? solver.truth(false)
                           : some_home_flavor_resource([](const Want& want) { return want.borrows; });
}

SymbolicWorkload::Request SymbolicWorkload::any_request(ResourceId resource) {
  const Table& table = context_.table();
  const bool is_pods = resource == table.pods;
  const Amount unit = round_unit(table.resources[resource]);
  const Amount least(is_pods ? 1 : 0);
  const Request request{
      solver_.new_integer(least, std::max(least, context_.traffic(claim_.queue).largest_request(resource))),
      is_pods ? solver_.truth(true) : solver_.new_boolean()};
  solver_.require(implies(request.amount > Amount(), request.is_asked));
  wishes_.append_range(std::array{!request.is_asked, implies(request.is_asked, request.amount > Amount()),
                                  solver_.is_multiple(request.amount, unit), request.amount <= unit});
  return request;
}

SymbolicWorkload::Request SymbolicWorkload::sample_request(const Table::Group& group, ResourceId resource) {
  std::vector<Term> parts;
  for (const auto [pod_set, pods] : std::views::zip(claim_.sample->spec.pod_sets, pods_))
    parts.push_back(per_pod_demand(context_.table(), group, pod_set)[resource] * pods);
  return {solver_.sum(parts), solver_.truth(true)};
}

/// A pod set on such a flavor makes a claim like that of a smaller workload whose home it is.
bool SymbolicWorkload::keeps_part_within_nominal(const Table::Group& group, FlavorId flavor,
                                                 const UsageModel& model) const {
  const QuotaNodeId own = context_.table().queues[claim_.queue].quota_node;
  return std::ranges::all_of(group.resources, [&](ResourceId resource) {
    const Table::Slot& quota = model.quota(own, {flavor, resource});
    return quota.potential_available.is_zero() ||
           (claim_.owner == own && quota.potential_available <= quota.total &&
            !context_.traffic(claim_.queue).summary.evicts_own);
  });
}

void SymbolicWorkload::add_group(const Table::Group& group, UsageModel& model, std::vector<Term>& premises,
                                 std::vector<Term>& resources) {
  const Table& table = context_.table();
  const QuotaNodeId quota_node = table.queues[claim_.queue].quota_node;
  const GroupDemand demand =
      claim_.sample ? demand_on(table, claim_.queue, group, claim_.sample->spec) : GroupDemand();
  if (claim_.sample && demand.pod_sets == 0) return;
  is_splittable_sample_ |=
      demand.pod_sets > 1 &&
      std::ranges::count_if(demand.usable_by, [](std::size_t users) { return users > 0; }) > 1;

  std::map<ResourceId, Request> requests;
  std::vector<Term> asked;
  // The wishes are granted in order, so a story is about a device rather than about memory if it can be.
  std::vector<ResourceId> commonest_first = group.resources;
  std::ranges::stable_sort(commonest_first, {},
                           [&](ResourceId resource) { return interest_in(table.resources[resource]); });
  for (const ResourceId resource : commonest_first) {
    if (claim_.sample && !demand.amounts.contains(resource)) continue;
    requests[resource] = claim_.sample ? sample_request(group, resource) : any_request(resource);
    asked.push_back(requests[resource].is_asked);
  }
  resources.append_range(asked);

  std::vector<Term> homes;
  for (std::size_t position = 0; position < group.flavors.size(); ++position) {
    Option& option = options_.emplace_back(&group, position);
    option.is_movable = table.queues[claim_.queue].has(Verb::Flavors);
    std::vector<Term> fits;
    std::vector<Term> nominal;
    std::vector<Term> claimed;
    // Selectors can only take flavors away, so a workload that can be anything is allowed them all.
    std::vector<Term> feasible = {solver_.any(asked),
                                  solver_.truth(claim_.sample == nullptr || demand.all_can_use(position))};
    for (const auto& [resource, request] : requests) {
      const FlavorResource flavor_resource{group.flavors[position], resource};
      const Table::Slot& quota = model.quota(quota_node, flavor_resource);
      fits.push_back(request.amount <= or_zero_if_negative(model.available(claim_.queue, flavor_resource)));
      nominal.push_back(
          implies(request.is_asked,
                  request.amount <= model.available_under(claim_.owner, claim_.queue, flavor_resource)));
      claimed.push_back(nominal.back() || (fits.back() && solver_.truth(claim_.borrows_what_is_free)));
      // Only victims in its own queue can bring that back under its ceiling.
      const bool evicts_own = context_.traffic(claim_.queue).summary.evicts_own;
      feasible.push_back(
          (evicts_own ? request.amount : model.usage(quota_node, flavor_resource) + request.amount) <=
          quota.potential_available);
      option.wants.push_back(
          {flavor_resource, request.amount, request.is_asked, fits.back(), nominal.back(),
           request.is_asked && model.usage(quota_node, flavor_resource) + request.amount > quota.total});
    }
    option.is_home = homes.emplace_back(solver_.new_boolean());
    // A part of it can be as small as it likes.
    const bool is_part_safe = keeps_part_within_nominal(group, group.flavors[position], model);
    const Term takes_part = is_split_ && solver_.any(asked);
    option.is_alternative = !option.is_home && (solver_.all(feasible) || takes_part);
    option.fits = solver_.all(fits);
    option.is_within_nominal = solver_.all(nominal) || (takes_part && solver_.truth(is_part_safe));
    premises.push_back(implies(option.is_home, solver_.all(feasible) && solver_.all(claimed)));
  }
  premises.push_back(solver_.count(homes) == solver_.count(std::array{solver_.any(asked)}));
}

Term SymbolicWorkload::some(const std::function<Term(const Option&)>& holds) const {
  std::vector<Term> cases;
  cases.reserve(options_.size());
  for (const Option& option : options_) cases.push_back(holds(option));
  return solver_.any(cases);
}

Term SymbolicWorkload::some_home_flavor_resource(const std::function<Term(const Want&)>& holds) const {
  return some([&](const Option& option) {
    std::vector<Term> cases;
    cases.reserve(option.wants.size());
    for (const Want& want : option.wants) cases.push_back(holds(want));
    return option.is_home && solver_.any(cases);
  });
}

Term SymbolicWorkload::is_home_as_in_model() const {
  return some(
      [&](const Option& option) { return option.is_home && solver_.truth(solver_.holds(option.is_home)); });
}

Job SymbolicWorkload::job(bool tied_home) const {
  if (claim_.sample) return copy_of(*claim_.sample);
  std::map<FlavorResource, Amount> amounts;
  for (const Option& option : options_) {
    for (const Want& want : option.wants) {
      if (solver_.holds(option.is_home && want.is_asked))
        amounts[want.flavor_resource] = solver_.value(want.amount);
    }
  }
  Job job =
      make_job(context_, claim_.queue, amounts, static_cast<std::int32_t>(solver_.value(priority_).units()));
  if (!tied_home) untie(job.made_up.pod_sets.front());
  return job;
}

}  // namespace kueuec::verifier
