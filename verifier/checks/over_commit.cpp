// over-commit: admitted workloads can together hold more than the nodes that they may run on allocate.

#include <deque>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

#include "compiler/base/text.h"
#include "compiler/jobs/requests.h"
#include "verifier/checks/checks.h"
#include "verifier/context/node_reach.h"
#include "verifier/proofs/confinement.h"
#include "verifier/proofs/covering.h"
#include "verifier/search/model_jobs.h"
#include "verifier/simulation/job_groups.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

std::vector<NodePool> at_their_least(std::span<const NodePool> pools) {
  std::vector<NodePool> shrunk(std::from_range, pools);
  for (NodePool& pool : shrunk) pool.count = pool.min_count.value_or(pool.count);
  return shrunk;
}

std::vector<NodePool> open_to_all(std::span<const NodePool> pools) {
  std::vector<NodePool> opened(std::from_range, pools);
  for (NodePool& pool : opened) {
    pool.taints.clear();
    pool.schedulable = true;
  }
  return opened;
}

class OverCommitCheck {
 public:
  OverCommitCheck(Simulator& simulator, Report& report)
      : simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        pools_(context_.given().nodes),
        capacity_(pools_),
        shrunk_pools_(at_their_least(pools_)),
        report_(report) {}

  void run() {
    find_users();
    for (const Sample& sample : context_.samples()) {
      check_requests(sample);
      check_defaults(sample);
    }
    if (pools_.empty()) {
      report_missing_nodes();
      return;
    }
    note_tokens();
    std::vector<Pools> labelled;
    labelled.reserve(trees_using_.size());
    for (const auto& [flavor, roots] : trees_using_)
      labelled.push_back(capacity_.labelled_for(table_.flavors[flavor]));
    const std::vector<unsigned> numbers = group_by_overlap(labelled);
    const auto numbered = std::views::zip(std::views::keys(trees_using_), numbers);
    std::map<unsigned, std::vector<FlavorId>> groups;
    for (const auto [flavor, number] : numbered) groups[number].push_back(flavor);
    for (const auto [flavor, number] : numbered) check(flavor, groups[number]);
  }

 private:
  void find_users() {
    for (const QueueId queue : table_.queues.ids()) {
      if (!context_.traffic(queue).is_live) continue;
      for (const Table::Quota& quota : table_.quota_node_of(queue).quotas) {
        trees_using_[quota.flavor_resource.flavor].insert(table_.quota_node_of(queue).root);
        flavor_resources_.insert(quota.flavor_resource);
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

  void check_requests(const Sample& sample) {
    const auto is_free = [](const PodSetSpec& pods) {
      return std::ranges::none_of(pods.requests | std::views::values, &Amount::is_positive);
    };
    if (!sample.is_let_in || table_.queues[sample.queue].covers_pods ||
        !context_.asks_about(sample.subject()) || !std::ranges::all_of(sample.spec.pod_sets, is_free))
      return;
    Result& result = report_.results.emplace_back(Check::OverCommit, SubjectKind::Workload, sample.subject(),
                                                  sample.workload.meta.span, Level::Warning,
                                                  Counterexample::without_run());
    result.message = fmt::format("workload `{}` is charged nothing, so any number of copies are admitted",
                                 sample.subject());
    result.cause = "charged nothing";
    result.help =
        "give its containers requests, by a LimitRange if need be, or give the queue a quota of `pods`";
  }

  /// Until 0.20, Kueue charges a LimitRange's default for a container that has only a limit.
  void check_defaults(const Sample& sample) {
    if (!sample.is_let_in || !context_.asks_about(sample.subject()) || context_.policy().limit_ranges.empty())
      return;
    Workload as_created = sample.workload;
    for (PodSet& pods : as_created.pod_sets)
      pods.pod = pod_as_created(pods.pod, sample.spec.namespace_name, context_.policy());
    const WorkloadSpec real = to_spec(as_created, context_.policy());
    for (const auto& [charged, taken] : std::views::zip(sample.spec.pod_sets, real.pod_sets)) {
      for (const auto& [resource, amount] : charged.requests) {
        const auto needed = taken.requests.find(resource);
        if (needed == taken.requests.end() || needed->second <= amount) continue;
        Result& result = report_.results.emplace_back(Check::OverCommit, SubjectKind::Workload,
                                                      sample.subject(), sample.workload.meta.span,
                                                      Level::Warning, Counterexample::without_run());
        result.message = fmt::format(
            "workload `{}` is charged a LimitRange's default of {} {} for each pod, which requests {}",
            sample.subject(), show_amount(amount, resource), resource, show_amount(needed->second, resource));
        result.cause = "charged a default";
        result.help = "give its containers requests beside their limits, or use Kueue 0.20";
        return;
      }
    }
  }

  void report_missing_nodes() {
    if (!context_.options().checks.empty()) {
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
    for (const FlavorResource flavor_resource : flavor_resources_) {
      if (!is_advertised(flavor_resource.resource))
        tokens.insert(ticked(table_.resources[flavor_resource.resource]));
    }
    if (tokens.empty()) return;
    report_.notes.push_back("over-commit skips what no node advertises: " +
                            join_words(std::vector(tokens.begin(), tokens.end())));
  }

  /// Those of a tree whose pods start only once a check has found them nodes, here or in another cluster.
  std::vector<QueueId> provisioned_queues(QuotaNodeId root, FlavorId flavor) const {
    std::vector<QueueId> queues = context_.live_queues(root);
    std::erase_if(queues, [&](QueueId queue) { return !table_.queues[queue].delays_placement(flavor); });
    return queues;
  }

  bool is_provisioned(FlavorId flavor) {
    return std::ranges::all_of(trees_using_[flavor], [&](QuotaNodeId root) {
      return std::ranges::all_of(context_.live_queues(root), [&](QueueId queue) {
        const auto is_of_flavor = [&](const Table::Quota& quota) {
          return quota.flavor_resource.flavor == flavor;
        };
        return table_.queues[queue].delays_placement(flavor) ||
               std::ranges::none_of(table_.quota_node_of(queue).quotas, is_of_flavor);
      });
    });
  }

  /// In which quota behind a provisioning check stays unused.
  UsageModel& add_model(std::deque<UsageModel>& models, smt::Solver& solver, QuotaNodeId root,
                        std::span<const FlavorId> group, ResourceId resource) const {
    std::set<QueueId> named;
    for (const FlavorId flavor : group) named.insert_range(provisioned_queues(root, flavor));
    UsageModel& model = models.emplace_back(context_, solver, root, std::vector(std::from_range, named));
    for (const FlavorId flavor : group) {
      for (const QueueId queue : provisioned_queues(root, flavor)) {
        if (context_.can_hold(queue, {flavor, resource}))
          solver.require(equals(model.leaves({flavor, resource}).at(table_.queues[queue].quota_node), {}));
      }
    }
    return model;
  }

  void check(FlavorId flavor, std::span<const FlavorId> group) {
    const auto is_checked = [&](FlavorResource flavor_resource) {
      return flavor_resource.flavor == flavor && is_advertised(flavor_resource.resource);
    };
    if (std::ranges::none_of(flavor_resources_, is_checked)) return;
    Result& result = add(flavor);
    std::set<QuotaNodeId> roots;
    for (const FlavorId other : group) roots.insert_range(trees_using_[other]);
    for (const QuotaNodeId root : roots) {
      if (context_.doubt_about(root).empty()) continue;
      leave_in_doubt(result, question_about(flavor), context_.doubt_about(root));
      return;
    }
    if (is_provisioned(flavor)) {
      prove(result,
            fmt::format("flavor `{}` runs only what an admission check has found nodes for", result.subject),
            Proof(Proof::Method::Enumeration));
      return;
    }
    std::vector<FlavorResource> subjects(std::from_range, flavor_resources_ | std::views::filter(is_checked));
    const auto by_interest = [&](FlavorResource subject) {
      return interest_in(table_.resources[subject.resource]);
    };
    if (std::ranges::all_of(group, std::bind_front(is_always_placed, std::cref(context_)))) {
      std::ranges::stable_sort(subjects, std::greater(), by_interest);
      prove(result, claim_about(flavor), proof_by_invariant());
      for (const FlavorResource subject : subjects) {
        if (report_excess_quota(subject, group, roots)) break;
      }
      return;
    }
    needs_growth_ = false;
    bool is_safe = true;
    for (const Pods pods : {Pods::OnOneFlavor, Pods::Confined}) {
      for (const FlavorResource subject : subjects) {
        is_safe &= check(subject, group, roots, pods, result);
        if (result.verdict() == Verdict::Violated) return;
      }
      if (!is_safe) return;
    }

    std::string claim = claim_about(flavor);
    if (needs_growth_) claim += ", once the autoscaler has added them";
    std::ranges::stable_sort(subjects, std::greater(), by_interest);
    for (const FlavorResource subject : subjects) {
      const Amount most = most_while_victims_stop(context_, trees_using_[flavor], subject);
      const std::string& resource = table_.resources[subject.resource];
      if (most <= capacity_.allocatable(capacity_.reach_of(table_.flavors[flavor], nullptr), resource))
        continue;
      claim += fmt::format(", though its quota can count up to {} {} while victims stop",
                           show_amount(most, resource), resource);
      break;
    }
    prove(result, std::move(claim), proof_by_invariant());
  }

  std::string claim_about(FlavorId flavor) const {
    return fmt::format("flavor `{}` never holds more than its nodes allocate", table_.flavors[flavor].name);
  }

  Proof proof_by_invariant() const {
    Proof proof(Proof::Method::Invariant);
    if (!context_.is_instant()) proof.assumptions.push_back(without_stopping_victims);
    return proof;
  }

  /// Placement keeps the nodes safe, but quota that they cannot honour is a promise to nobody. Returns
  /// whether there is any.
  bool report_excess_quota(FlavorResource subject, std::span<const FlavorId> group,
                           const std::set<QuotaNodeId>& roots) {
    // A job may tolerate a taint, and a cordon is lifted in the end.
    const std::vector<NodePool> pools = open_to_all(pools_);
    const NodeCapacity capacity(pools);
    NodeLoad load;
    smt::Solver solver(context_.solver_cache());
    std::deque<UsageModel> models;
    std::vector<NodeDemand> node_demands;
    for (const QuotaNodeId root : roots) {
      UsageModel& model = add_model(models, solver, root, group, subject.resource);
      load.queues.insert(table_.name_of(context_.live_queues(root).front()));
      for (const FlavorId id : group) {
        // Quota without a limit is meant to leave it to the nodes.
        const SlotId slot = table_.find_slot(root, {id, subject.resource});
        if (is_set(slot) && table_.slots[slot].total.is_unlimited()) return false;
        add_demands(capacity, solver, model, root, {id, subject.resource}, {}, node_demands);
        load.flavors.insert(table_.flavors[id].name);
      }
    }
    const std::string& resource = table_.resources[subject.resource];
    const Overflow overflow(solver, capacity, node_demands, table_.flavors[subject.flavor].name, resource);
    if (solver.ask(overflow.condition(), overflow.wishes()) != smt::Answer::Possible) return false;
    Result& result = add(subject.flavor);
    result.evidence = Counterexample::without_run();
    result.aspect = excess_quota_aspect;
    result.cause = result.message = fmt::format(
        "the quota of flavor `{}` promises more {} than the {} that its nodes allocate", result.subject,
        resource, show_amount(capacity.allocatable(overflow.picked(), resource), resource));
    result.causes = quota_behind(load, subject.resource);
    result.help =
        "its topology keeps the nodes from being over-committed, so jobs within their quota will wait for "
        "room";
    return true;
  }

  /// What a workload that can be anything is given.
  enum class Pods : std::uint8_t {
    OnOneFlavor,
    /// Also flavors of other groups.
    Confined,
  };

  /// What one tree holds of a flavor resource, by the nodes that its pods may run on.
  void add_demands(const NodeCapacity& capacity, smt::Solver& solver, UsageModel& model, QuotaNodeId root,
                   FlavorResource held, std::vector<Confinement> confinements,
                   std::vector<NodeDemand>& node_demands) const {
    const Table::Flavor& flavor = table_.flavors[held.flavor];
    std::vector<NodeDemand> in_tree = capacity.node_demands_in(model, table_, held);
    // In a cohort, the queues that the model has one by one are the narrowed ones, whose flavors are all
    // known.
    const std::size_t first_open = is_set(table_.quota_nodes[root].queue) ? 0 : in_tree.size();
    for (const QuotaNodeId cohort : model.summarised())
      in_tree.push_back(
          {flavor.name, capacity.reach_of(flavor, nullptr), model.siblings_usage(cohort, held)});
    std::erase_if(confinements,
                  [&](const Confinement& one) { return table_.quota_node_of(one.queue).root != root; });
    for (NodeDemand& demand : in_tree | std::views::drop(confinements.empty() ? in_tree.size() : first_open))
      demand.amount = split_by_confinement(solver, demand, confinements, node_demands);
    node_demands.append_range(in_tree);
  }

  void add_wishes(std::deque<UsageModel>& models, FlavorResource subject, std::vector<Term>& wishes) const {
    for (UsageModel& model : models) wishes.append_range(wishes_for(model));
    // A queue that takes just its quota reads best.
    for (UsageModel& model : models) {
      for (const QueueId queue : model.queues()) {
        const QuotaNodeId quota_node = table_.queues[queue].quota_node;
        wishes.push_back(
            equals(model.usage(subject).of(quota_node), model.slice().quota(quota_node, subject).total));
      }
    }
  }

  /// Returns whether an excess is ruled out. If not, the result says why.
  bool check(FlavorResource subject, std::span<const FlavorId> group, const std::set<QuotaNodeId>& roots,
             Pods pods, Result& result) {
    std::map<FlavorId, std::vector<Confinement>> confinements;
    for (const FlavorId id : pods == Pods::Confined ? group : std::span<const FlavorId>()) {
      std::optional<std::vector<Confinement>> found =
          find_confinements(context_, capacity_, roots, {id, subject.resource});
      if (!found) return give_up(subject, "a queue has too many combinations of flavors", result);
      if (!found->empty()) confinements[id] = std::move(*found);
    }
    if (pods == Pods::Confined && confinements.empty()) return true;

    smt::Solver solver(context_.solver_cache());
    std::deque<UsageModel> models;
    std::vector<NodeDemand> node_demands;
    for (const QuotaNodeId root : roots) {
      UsageModel& model = add_model(models, solver, root, group, subject.resource);
      for (const FlavorId id : group)
        add_demands(capacity_, solver, model, root, {id, subject.resource}, confinements[id], node_demands);
    }
    const Overflow overflow(solver, capacity_, node_demands, result.subject,
                            table_.resources[subject.resource]);
    std::vector<Term> wishes = overflow.wishes();
    add_wishes(models, subject, wishes);
    const smt::Answer answer = solver.ask(overflow.condition(), wishes);
    if (answer == smt::Answer::Impossible) {
      if (std::ranges::none_of(pools_, &NodePool::can_shrink)) return true;
      const Overflow at_least(solver, NodeCapacity(shrunk_pools_), node_demands, result.subject,
                              table_.resources[subject.resource]);
      needs_growth_ |= solver.may_hold(at_least.condition());
      return true;
    }
    if (answer == smt::Answer::GaveUp) return give_up(subject, "the solver gave up", result);

    const Pools pools = overflow.picked();
    const auto is_shown = [&] { return is_over_committed(subject, pools); };
    const std::vector<Confinement> all(std::from_range, confinements | std::views::values | std::views::join);
    if (pods == Pods::Confined ? fill_confined(simulator_, all, pools, false, is_shown)
                               : bring_about(models, is_shown)) {
      simulator_.shrink(is_shown);
      show(subject, pools, result);
    } else if (pods == Pods::Confined && fill_confined(simulator_, all, pools, true, is_shown)) {
      simulator_.shrink(is_shown);
      show(subject, pools, result);
      // Some job can always ask for much of one thing and little of another. That is news only if the samples
      // do.
      result.level = Level::Note;
      result.message += ", for jobs that another flavor keeps to those nodes";
      result.help = "to ask about the jobs that you run, add their manifests and `--only-samples`";
    } else {
      give_up(subject,
              fmt::format("its quota of `{}` allows it, but no run was found in which that much is admitted",
                          table_.resources[subject.resource]),
              result);
      if (pods == Pods::Confined) result.level = Level::Note;
    }
    return false;
  }

  bool give_up(FlavorResource subject, std::string_view reason, Result& result) const {
    if (result.message.empty())
      result.message = fmt::format("cannot tell whether {}: {}", question_about(subject.flavor), reason);
    return false;
  }

  bool is_over_committed(FlavorResource subject, const Pools& pools) const {
    const std::string& resource = table_.resources[subject.resource];
    const NodeLoad load = capacity_.load_on(pools, resource, simulator_);
    return simulator_.has_settled() && load.flavors.contains(table_.flavors[subject.flavor].name) &&
           load.held > capacity_.allocatable(pools, resource);
  }

  bool bring_about(std::deque<UsageModel>& models, const std::function<bool()>& is_shown) {
    simulator_.reset();
    for (UsageModel& model : models) {
      for (const JobGroup& job_group :
           job_groups_for(model, [](QueueId) { return 0; }, Siblings::AlsoLocalQuota))
        admit_group(simulator_, job_group);
    }
    return is_shown();
  }

  void show(FlavorResource subject, const Pools& pools, Result& result) {
    const std::string& resource = table_.resources[subject.resource];
    const NodeLoad load = capacity_.load_on(pools, resource, simulator_);
    const std::string room = show_amount(capacity_.allocatable(pools, resource), resource);
    const Pools labelled = capacity_.labelled_for(table_.flavors[subject.flavor]);
    std::vector<std::string> flavors(load.flavors.size());
    std::ranges::transform(load.flavors, flavors.begin(), ticked);

    show_violation(simulator_, capacity_.describe_excess(pools, resource, load.held), result);
    result.message = fmt::format("{} {} can admit more {} than the {} that {} nodes allocate",
                                 flavors.size() > 1 ? "flavors" : "flavor", join_words(flavors), resource,
                                 room, flavors.size() > 1 ? "their" : "its");
    if (llvm::any_of(pools.set_bits(), [&](unsigned index) { return pools_[index].can_shrink(); }))
      result.message += " at their `max`";
    result.cause = result.message;
    result.causes = quota_behind(load, subject.resource);
    for (const unsigned index : labelled.set_bits()) {
      const NodePool& pool = pools_[index];
      if (pools[index] || (pool.schedulable && pool.taints.empty()) || result.causes.size() >= max_labels)
        continue;
      result.causes.push_back(
          {pool.meta.span, pool.schedulable
                               ? fmt::format("not counted: it has the taint `{}`", pool.taints.front().str())
                               : "not counted: it takes no pods"});
    }
    // The list of nodes may be partial, or the pool scaled to zero.
    if (labelled.none()) {
      result.message = fmt::format("flavor `{}` admits workloads, and no node in the input has its labels",
                                   result.subject);
      if (!context_.options().complete) result.level = Level::Warning;
    }
  }

  /// The quotas that add up to the load: those of its queues, and of the cohorts and lenders in their trees.
  std::vector<Label> quota_behind(const NodeLoad& load, ResourceId resource) const {
    std::set<QuotaNodeId> roots;
    for (const std::string& queue : load.queues)
      roots.insert(table_.quota_node_of(table_.find_queue(queue)).root);
    std::vector<Label> labels;
    for (const Table::QuotaNode& quota_node : table_.quota_nodes) {
      for (const Table::Quota& quota :
           roots.contains(quota_node.root) ? std::span(quota_node.quotas) : std::span<const Table::Quota>()) {
        if (quota.flavor_resource.resource != resource ||
            !load.flavors.contains(table_.flavors[quota.flavor_resource.flavor].name) ||
            labels.size() >= max_labels)
          continue;
        if (quota.nominal.value.is_positive()) {
          labels.push_back(
              {quota.nominal.span,
               is_set(quota_node.queue)
                   ? fmt::format("quota of `{}`", quota_node.name)
                   : fmt::format("cohort `{}` adds this to the quota of its queues", quota_node.name)});
        } else if (quota.borrowing_limit && quota.borrowing_limit->value.is_positive()) {
          labels.push_back(
              {quota.borrowing_limit->span, fmt::format("what `{}` may borrow", quota_node.name)});
        }
      }
    }
    return labels;
  }

  static constexpr std::size_t max_labels = 6;

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  std::span<const NodePool> pools_;
  NodeCapacity capacity_;
  std::vector<NodePool> shrunk_pools_;
  Report& report_;
  std::map<FlavorId, std::set<QuotaNodeId>> trees_using_;
  std::set<FlavorResource> flavor_resources_;
  /// Whether the flavor in hand can hold more than its pools have at their `min`.
  bool needs_growth_ = false;
};

}  // namespace

void check_over_commit(WorkerPool& worker_pool, Report& report) {
  OverCommitCheck(worker_pool.simulator(), report).run();
}

}  // namespace kueuec::verifier
