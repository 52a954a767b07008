// over-commit: admitted workloads can together hold more than the nodes that they may run on allocate.
//
// Z3 picks a set of nodes, and a state in which the pods that can run nowhere else ask for more than those
// have.

#include <deque>

#include <fmt/format.h>
#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/IntEqClasses.h>

#include "compiler/base/text.h"
#include "verifier/checks/checks.h"
#include "verifier/proofs/usage_model.h"
#include "verifier/stage/story.h"
#include "verifier/world/node_reach.h"

namespace kueuec::verifier {
namespace {

/// Positions among the policy's node pools.
using Pools = llvm::BitVector;

/// The pools on which a pod can run once it is admitted on a flavor, which adds its labels and tolerations.
Pools reach_of(std::span<const NodePool> pools, const Table::Flavor& flavor, const NodeConstraints& pod) {
  Pools reach(static_cast<unsigned>(pools.size()));
  for (unsigned index = 0; index < pools.size(); ++index)
    reach[index] = may_run_on(pools[index], flavor, pod);
  return reach;
}

/// A workload that can be anything tolerates just what it must in order to be admitted.
NodeConstraints least_tolerant(const Table::Flavor& flavor) {
  NodeConstraints pod;
  while (const Taint* taint = find_untolerated(flavor.taints, pod.tolerations, flavor.tolerations))
    pod.tolerations.push_back(Toleration::of(*taint));
  return pod;
}

/// Some of one resource, held on one flavor by pods that can run on these pools.
struct Claim {
  FlavorId flavor;
  Pools reach;
  Term amount;
};

/// What a rehearsal has admitted onto a set of pools.
struct Load {
  Amount held;
  std::set<FlavorId> flavors;
  std::set<QueueId> queues;
};

class Checker {
 public:
  Checker(Rehearsal& rehearsal, Report& report)
      : rehearsal_(rehearsal),
        world_(rehearsal.world()),
        table_(world_.table()),
        pools_(world_.given().nodes),
        report_(report) {}

  void run() {
    find_users();
    if (pools_.empty()) {
      report_missing_nodes();
      return;
    }
    note_tokens();
    // Flavors can only crowd each other out where they have nodes in common.
    llvm::IntEqClasses overlapping(static_cast<unsigned>(table_.flavors.size() + pools_.size()));
    for (const auto& [flavor, roots] : trees_using_) {
      for (const unsigned pool : labelled_for(flavor).set_bits())
        overlapping.join(std::to_underlying(flavor), static_cast<unsigned>(table_.flavors.size()) + pool);
    }
    std::map<unsigned, std::vector<FlavorId>> groups;
    for (const auto& [flavor, roots] : trees_using_)
      groups[overlapping.findLeader(std::to_underlying(flavor))].push_back(flavor);
    for (const auto& [flavor, roots] : trees_using_)
      check(flavor, groups[overlapping.findLeader(std::to_underlying(flavor))]);
  }

 private:
  void find_users() {
    for (const QueueId queue : table_.queues.ids()) {
      if (!world_.tenancy(queue).is_live) continue;
      for (const Table::Quota& quota : table_.holder_of(queue).quotas) {
        trees_using_[quota.cell.flavor].insert(table_.holder_of(queue).root);
        cells_.insert(quota.cell);
      }
    }
  }

  Result& add(FlavorId flavor) {
    return report_.results.emplace_back(Check::OverCommit, SubjectKind::Flavor, table_.flavors[flavor].name,
                                        table_.flavors[flavor].span);
  }

  std::string question_about(FlavorId flavor) const {
    return fmt::format("flavor `{}` over-commits its nodes", table_.flavors[flavor].name);
  }

  void report_missing_nodes() {
    if (!world_.options().checks.empty()) {
      for (const auto& [flavor, roots] : trees_using_)
        leave_in_doubt(add(flavor), question_about(flavor), how_to_give_nodes);
    } else if (!trees_using_.empty()) {
      report_.notes.push_back(fmt::format("over-commit was not checked: {}", how_to_give_nodes));
    }
  }

  bool is_advertised(ResourceId resource) const {
    return verifier::is_advertised(pools_, table_.resources[resource]);
  }

  void note_tokens() {
    std::set<std::string> tokens;
    for (const Cell cell : cells_) {
      if (!is_advertised(cell.resource)) tokens.insert(ticked(table_.resources[cell.resource]));
    }
    if (tokens.empty()) return;
    report_.notes.push_back("over-commit skips what no node advertises: " +
                            join_words(std::vector(tokens.begin(), tokens.end())));
  }

  const Pools& labelled_for(FlavorId flavor) {
    const auto [known, is_new] = labelled_.try_emplace(flavor, static_cast<unsigned>(pools_.size()));
    for (unsigned index = 0; is_new && index < pools_.size(); ++index)
      known->second[index] = has_all(pools_[index].meta.labels, table_.flavors[flavor].labels);
    return known->second;
  }

  Amount allocatable(const Pools& pools, ResourceId resource) const {
    const std::string& name = table_.resources[resource];
    Amount total;
    for (const unsigned index : pools.set_bits()) {
      const auto quantity = pools_[index].allocatable.find(name);
      if (quantity != pools_[index].allocatable.end())
        total += Amount(quantity->second.as_request(name).units() * pools_[index].count);
    }
    return total;
  }

  /// Pods are placed on nodes one by one, and so cannot be too many, if placement is all that ever happens
  /// there.
  bool is_always_placed(std::span<const FlavorId> flavors) const {
    const auto is_placed = [&](FlavorId flavor) {
      const auto skips_placement = [&](const Table::Queue& queue) { return queue.delays_placement(flavor); };
      return world_.places_on_given_nodes(flavor) &&
             table_.topologies[table_.flavors[flavor].topology].ends_in_hosts() &&
             std::ranges::none_of(table_.queues, skips_placement);
    };
    return world_.given().configuration().transformations.empty() && std::ranges::all_of(flavors, is_placed);
  }

  void check(FlavorId flavor, std::span<const FlavorId> group) {
    const auto is_checked = [&](Cell cell) { return cell.flavor == flavor && is_advertised(cell.resource); };
    if (std::ranges::none_of(cells_, is_checked)) return;
    Result& result = add(flavor);
    std::set<HolderId> roots;
    for (const FlavorId other : group) roots.insert_range(trees_using_[other]);
    for (const HolderId root : roots) {
      if (world_.doubt_about(root).empty()) continue;
      leave_in_doubt(result, question_about(flavor), world_.doubt_about(root));
      return;
    }
    result.verdict = Verdict::Proved;
    result.message = fmt::format("flavor `{}` never holds more than its nodes allocate", result.subject);
    if (is_always_placed(group)) return;
    for (const Cell cell : cells_) {
      if (is_checked(cell) && result.verdict != Verdict::Violated) check(cell, group, roots, result);
    }
  }

  void add_claims(UsageModel& model, Cell cell, std::vector<Claim>& claims) const {
    const Table::Flavor& flavor = table_.flavors[cell.flavor];
    const Pools anywhere = reach_of(pools_, flavor, least_tolerant(flavor));
    for (const HolderId cohort : model.crowds())
      claims.push_back({cell.flavor, anywhere, model.crowd_usage(cohort, cell)});
    for (const QueueId queue : model.queues()) {
      const std::vector<UsageModel::Column>* columns = model.columns(queue);
      if (!columns) claims.push_back({cell.flavor, anywhere, model.usage(table_.queues[queue].holder, cell)});
      for (const UsageModel::Column& column :
           columns ? std::span(*columns) : std::span<const UsageModel::Column>()) {
        for (const UsageModel::Column::Part& part : column.parts) {
          if (part.cell == cell)
            claims.push_back({cell.flavor, reach_of(pools_, flavor, part.pod_set->nodes), part.amount});
        }
      }
    }
  }

  /// Pools that the same claims reach are picked together, so a thousand like nodes are one choice.
  std::vector<Pools> alike_pools(std::span<const Claim> claims) const {
    std::map<std::vector<bool>, Pools> by_claims;
    for (unsigned index = 0; index < pools_.size(); ++index) {
      std::vector<bool> reached_by;
      reached_by.reserve(claims.size());
      for (const Claim& claim : claims) reached_by.push_back(claim.reach[index]);
      by_claims.try_emplace(std::move(reached_by), static_cast<unsigned>(pools_.size()))
          .first->second.set(index);
    }
    std::vector<Pools> classes;
    classes.reserve(by_claims.size());
    for (auto& [reached_by, pools] : by_claims) classes.push_back(std::move(pools));
    return classes;
  }

  void check(Cell subject, std::span<const FlavorId> group, const std::set<HolderId>& roots, Result& result) {
    smt::Solver solver(world_.oracle());
    std::deque<UsageModel> models;
    std::vector<Claim> claims;
    for (const HolderId root : roots) {
      UsageModel& model = models.emplace_back(world_, solver, root, std::span<const QueueId>());
      for (const FlavorId flavor : group) add_claims(model, {flavor, subject.resource}, claims);
    }
    const std::vector<Pools> classes = alike_pools(claims);
    std::vector<Term> is_picked;
    std::vector<Term> room;
    for (const Pools& pools : classes) {
      is_picked.push_back(solver.new_boolean());
      room.push_back(if_then_else(is_picked.back(), solver.constant(allocatable(pools, subject.resource)),
                                  solver.constant({})));
    }
    std::vector<Term> held;
    std::vector<Term> held_by_subject;
    for (const Claim& claim : claims) {
      std::vector<Term> reached;
      for (std::size_t index = 0; index < classes.size(); ++index) {
        if (classes[index].anyCommon(claim.reach)) reached.push_back(is_picked[index]);
      }
      held.push_back(if_then_else(solver.all(reached), claim.amount, solver.constant({})));
      if (claim.flavor == subject.flavor) held_by_subject.push_back(held.back());
    }

    std::vector<Term> wishes = {solver.sum(held_by_subject) > solver.sum(room)};
    for (const Term picked : is_picked) wishes.push_back(!picked);
    for (UsageModel& model : models) wishes.append_range(model.wishes());
    // A queue that takes just its quota reads best.
    for (UsageModel& model : models) {
      for (const QueueId queue : model.queues()) {
        const HolderId holder = table_.queues[queue].holder;
        wishes.push_back(equals(model.usage(holder, subject), model.quota(holder, subject).total));
      }
    }
    const smt::Answer answer =
        solver.ask(solver.sum(held) > solver.sum(room) && solver.sum(held_by_subject) > Amount(), wishes);
    if (answer == smt::Answer::Impossible) return;

    Pools picked(static_cast<unsigned>(pools_.size()));
    for (std::size_t index = 0; answer == smt::Answer::Possible && index < classes.size(); ++index) {
      if (solver.holds(is_picked[index])) picked |= classes[index];
    }
    if (answer == smt::Answer::Possible && bring_about(models, subject, picked)) {
      show(subject, picked, result);
      return;
    }
    result.verdict = Verdict::Unknown;
    result.message = fmt::format(
        "cannot tell whether {}: {}", question_about(subject.flavor),
        answer == smt::Answer::GaveUp
            ? "the solver gave up"
            : fmt::format("its quota of `{}` allows it, but no run was found in which that much is admitted",
                          table_.resources[subject.resource]));
  }

  Load load_on(const Pools& pools, ResourceId resource) const {
    Load load;
    const std::string& name = table_.resources[resource];
    for (const JobId job : rehearsal_.script().jobs.ids()) {
      const Admission admission = rehearsal_.admission(job).value_or(Admission());
      for (std::size_t index = 0; index < admission.pod_sets.size(); ++index) {
        const PodSetAssignment& pod_set = admission.pod_sets[index];
        if (!pod_set.flavors.contains(name)) continue;
        const FlavorId flavor = table_.find_flavor(pod_set.flavors.at(name));
        if (!reach_of(pools_, table_.flavors[flavor], rehearsal_.spec(job).pod_sets[index].nodes)
                 .subsetOf(pools))
          continue;
        load.held += pod_set.usage.at(name);
        load.flavors.insert(flavor);
        load.queues.insert(rehearsal_.script().jobs[job].queue);
      }
    }
    return load;
  }

  bool bring_about(std::deque<UsageModel>& models, Cell subject, const Pools& pools) {
    rehearsal_.reset();
    for (UsageModel& model : models) {
      for (const Tenant& tenant :
           model.tenants([](QueueId) { return 0; }, UsageModel::Crowds::AlsoFillWhatTheyKeep))
        move_in(rehearsal_, tenant);
    }
    const auto is_shown = [&] {
      const Load load = load_on(pools, subject.resource);
      return rehearsal_.has_settled() && load.flavors.contains(subject.flavor) &&
             load.held > allocatable(pools, subject.resource);
    };
    if (!is_shown()) return false;
    rehearsal_.shrink(is_shown);
    return true;
  }

  void show(Cell subject, const Pools& pools, Result& result) {
    const Load load = load_on(pools, subject.resource);
    const std::string& resource = table_.resources[subject.resource];
    const std::string room = show_amount(allocatable(pools, subject.resource), resource);
    std::vector<std::string> flavors;
    std::vector<std::string> nodes;
    flavors.reserve(load.flavors.size());
    for (const FlavorId flavor : load.flavors) flavors.push_back(ticked(table_.flavors[flavor].name));
    for (const unsigned index : pools.set_bits()) nodes.push_back(ticked(pools_[index].meta.name));

    show_violation(rehearsal_,
                   fmt::format("Now {} {} is admitted, and {}.", show_amount(load.held, resource), resource,
                               nodes.empty() ? "no node in the input can run it"
                                             : fmt::format("the nodes that can run it ({}) allocate {}",
                                                           join_words(nodes, "and", 4), room)),
                   result);
    result.message = fmt::format("{} {} can admit more {} than the {} that {} nodes allocate",
                                 flavors.size() > 1 ? "flavors" : "flavor", join_words(flavors), resource,
                                 room, flavors.size() > 1 ? "their" : "its");
    result.cause = result.message;
    result.causes = quota_behind(load, subject.resource);
    for (const unsigned index : labelled_for(subject.flavor).set_bits()) {
      const NodePool& pool = pools_[index];
      if (pools[index] || (pool.schedulable && pool.taints.empty()) || result.causes.size() >= max_labels)
        continue;
      result.causes.push_back(
          {pool.meta.span, pool.schedulable
                               ? fmt::format("not counted: it has the taint `{}`", pool.taints.front().str())
                               : "not counted: it takes no pods"});
    }
    // The list of nodes may be partial, or the pool scaled to zero.
    if (labelled_for(subject.flavor).none()) {
      result.message = fmt::format("flavor `{}` admits workloads, and no node in the input has its labels",
                                   result.subject);
      if (!world_.options().complete) result.level = Level::Warning;
    }
  }

  /// The quotas that add up to the load: those of its queues, and of the cohorts and lenders in their trees.
  std::vector<Label> quota_behind(const Load& load, ResourceId resource) const {
    std::set<HolderId> roots;
    for (const QueueId queue : load.queues) roots.insert(table_.holder_of(queue).root);
    std::vector<Label> labels;
    for (const Table::Holder& holder : table_.holders) {
      for (const Table::Quota& quota :
           roots.contains(holder.root) ? std::span(holder.quotas) : std::span<const Table::Quota>()) {
        if (quota.cell.resource != resource || !load.flavors.contains(quota.cell.flavor) ||
            labels.size() >= max_labels)
          continue;
        if (quota.nominal.value.is_positive()) {
          labels.push_back(
              {quota.nominal.span,
               is_set(holder.queue)
                   ? fmt::format("quota of `{}`", holder.name)
                   : fmt::format("cohort `{}` adds this to the quota of its queues", holder.name)});
        } else if (quota.borrowing_limit && quota.borrowing_limit->value.is_positive()) {
          labels.push_back({quota.borrowing_limit->span, fmt::format("what `{}` may borrow", holder.name)});
        }
      }
    }
    return labels;
  }

  static constexpr std::size_t max_labels = 6;

  Rehearsal& rehearsal_;
  const World& world_;
  const Table& table_;
  std::span<const NodePool> pools_;
  Report& report_;
  std::map<FlavorId, std::set<HolderId>> trees_using_;
  std::set<Cell> cells_;
  std::map<FlavorId, Pools> labelled_;
};

}  // namespace

void check_over_commit(Crew& crew, Report& report) { Checker(crew.rehearsal(), report).run(); }

}  // namespace kueuec::verifier
