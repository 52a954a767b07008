// unschedulable: a sample is admitted, and its pods cannot all run.
//
// Every choice of flavors that quota does not rule out is held against the nodes. One that fails is a
// violation once the engine has made it.

#include <ranges>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/jobs/requests.h"
#include "compiler/jobs/resource_quota.h"
#include "verifier/checks/checks.h"
#include "verifier/checks/claims.h"
#include "verifier/context/node_fit.h"
#include "verifier/context/node_reach.h"
#include "verifier/context/offers.h"
#include "verifier/search/setup.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_choices = 4096;
constexpr std::size_t max_attempts = 4;
constexpr std::size_t max_combinations = 256;

/// A pod set, and a flavor for each group that it asks anything of, in the order of their ids.
struct Choice {
  std::size_t pod_set = 0;
  std::vector<FlavorId> flavors;

  bool operator==(const Choice&) const = default;
};

/// Choices for one pod set, or for all, whose pods the nodes cannot run.
struct Misfit {
  std::vector<Choice> choices;
  FitFailure failure;
};

bool depends_on_other_pods(const Workload& workload, std::span<const NodePool> pools) {
  const bool has_company =
      workload.pod_sets.size() > 1 ||
      std::ranges::any_of(pools, [](const NodePool& pool) { return !pool.held.empty(); });
  return std::ranges::any_of(workload.pod_sets, [&](const PodSet& pods) {
    return pods.pod.other_pods == PodRelation::Requires ||
           (pods.pod.other_pods == PodRelation::Excludes && (has_company || pods.count > 1));
  });
}

/// Kueue gives a container that has only limits a LimitRange's default request. Kubernetes gives it its
/// limits.
bool requests_more_than_kueue_sees(const Sample& sample, const Policy& policy) {
  if (policy.limit_ranges.empty()) return false;
  for (const auto [written, seen] : std::views::zip(sample.workload.pod_sets, sample.spec.pod_sets)) {
    Amounts counted = seen.room_requests();
    for (const auto& [resource, amount] :
         to_amounts(pod_requests(pod_as_created(written.pod, sample.spec.namespace_name, policy)))) {
      if (counted.contains(resource) && amount > counted[resource]) return true;
    }
  }
  return false;
}

class UnschedulableCheck {
 public:
  UnschedulableCheck(Simulator& simulator, const NodeFit& nodes, const Sample& sample)
      : simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        nodes_(nodes),
        sample_(sample),
        queue_(table_.queues[sample.queue]) {}

  /// Returns false if the sample is never admitted, which is another check's to say.
  bool run(const std::string& question, Result& result) {
    std::vector<std::vector<Choice>> by_pod_set;
    for (std::size_t index = 0; index < sample_.spec.pod_sets.size(); ++index) {
      std::optional<std::vector<Choice>> some = choices_for(index);
      if (!some) {
        leave_in_doubt(result, question, "it has too many choices of flavors");
        return true;
      }
      if (some->empty()) return false;
      if (sample_.spec.pod_sets[index].count > 0) by_pod_set.push_back(std::move(*some));
    }
    if (is_refused_by_namespace(result)) return true;
    for (const Choice& choice : by_pod_set | std::views::join) hold_against_nodes({choice});
    if (misfits_.empty() && by_pod_set.size() > 1 && !context_.given().nodes.empty())
      hold_together(by_pod_set);
    std::ranges::stable_sort(misfits_, {},
                             [](const Misfit& misfit) { return misfit.failure.may_be_unlisted; });
    if (!misfits_.empty() && context_.options().refutes && bring_about(result)) return true;
    if (!misfits_.empty()) {
      doubt_ = fmt::format("no node can hold it on {}, but no run was found in which it is admitted there",
                           names_of(misfits_.front().choices));
    }
    if (!is_admitted_alone(simulator_, copy_of(sample_))) return false;
    if (context_.given().nodes.empty()) {
      doubt_ = how_to_give_nodes;
    } else if (takes_devices(sample_.workload, context_.policy())) {
      doubt_ = "which nodes have its devices is not modelled";
    } else if (requests_more_than_kueue_sees(sample_, context_.policy())) {
      doubt_ = "its pods will request their limits, and Kueue counts a LimitRange's smaller default";
    } else if (depends_on_other_pods(sample_.workload, context_.given().nodes)) {
      doubt_ = "pod affinity, spread constraints and host ports are not modelled";
    }
    if (doubt_.empty()) {
      prove(result, question, Proof(Proof::Method::Enumeration));
    } else {
      leave_in_doubt(result, question, doubt_);
    }
    return true;
  }

 private:
  void hold_against_nodes(std::vector<Choice> choices) {
    if (std::ranges::all_of(choices, [&](const Choice& choice) { return is_placed(choice); })) return;
    std::vector<AdmittedPods> gang;
    gang.reserve(choices.size());
    for (const Choice& choice : choices) {
      const PodSetSpec& pods = sample_.spec.pod_sets[choice.pod_set];
      gang.push_back({&pods, pods.count - pods.reclaimable, choice.flavors});
    }
    std::optional<FitFailure> failure = nodes_.find_failure(gang);
    const auto is_coarse = [&](FlavorId flavor) {
      return context_.places_on_given_nodes(flavor) &&
             !table_.topologies[table_.flavors[flavor].topology].ends_in_hosts();
    };
    if (std::ranges::any_of(flavors_of(choices), is_coarse))
      doubt_ =
          "its topology does not end in hosts, so admission may choose a domain whose nodes cannot hold its "
          "pods";
    if (!failure) return;

    const auto is_provisioned = [&](FlavorId flavor) { return queue_.delays_placement(flavor); };
    if (failure->kind == FitFailure::Kind::Undecided) {
      doubt_ = failure->reason;
    } else if (failure->kind != FitFailure::Kind::ConflictingFlavors &&
               std::ranges::any_of(flavors_of(choices), is_provisioned)) {
      doubt_ = fmt::format("an admission check brings the nodes of {}", names_of(choices));
    } else {
      misfits_.push_back({std::move(choices), std::move(*failure)});
    }
  }

  void hold_together(std::span<const std::vector<Choice>> by_pod_set) {
    std::vector<std::vector<Choice>> combinations(1);
    for (const std::vector<Choice>& choices : by_pod_set) {
      if (combinations.size() * choices.size() > max_combinations) {
        doubt_ = "its pod sets have too many combinations of flavors";
        return;
      }
      std::vector<std::vector<Choice>> longer;
      for (const auto [combination, choice] : std::views::cartesian_product(combinations, choices))
        longer.emplace_back(combination).push_back(choice);
      combinations = std::move(longer);
    }
    for (std::vector<Choice>& combination : combinations) hold_against_nodes(std::move(combination));
  }

  bool is_refused_by_namespace(Result& result) {
    if (context_.given().resource_quotas.empty() || !is_admitted_alone(simulator_, copy_of(sample_)))
      return false;
    const std::vector<std::int32_t> counts(
        std::from_range,
        simulator_.admission(JobId{})->pod_sets | std::views::transform(&PodSetAssignment::count));
    const std::optional<QuotaRefusal> refusal =
        find_quota_refusal(sample_.workload, counts, context_.given());
    if (!refusal) return false;
    const std::string why = fmt::format("ResourceQuota `{}` {}", refusal->quota->meta.key(), refusal->reason);
    if (refusal->quota->is_scoped) {
      doubt_ = why + ", if they are within its scopes";
      return false;
    }
    show_violation(simulator_, fmt::format("It holds quota, but Kubernetes refuses its pods: {}.", why),
                   result);
    result.message = fmt::format("workload `{}` is admitted, and then {}", result.subject, why);
    result.cause = why;
    result.causes = {{refusal->quota->meta.span, "this refuses its pods"}, {result.span, "the workload"}};
    return true;
  }

  const Table::Slot& slot_of(FlavorId flavor, ResourceId resource) const {
    return table_.slots[table_.find_slot(queue_.quota_node, {flavor, resource})];
  }

  /// With only one scan to make, a workload never gets past a flavor whose quota is its own and has no end.
  bool always_stops_at(FlavorId flavor, const std::map<ResourceId, Amount>& demand) const {
    const auto is_asked = [&](const Table::Group& group) {
      return !per_pod_demand(table_, group, sample_.spec.pod_sets.front()).empty();
    };
    return !sample_.has_several_pod_sets() && !queue_.some_flavor_has_topology &&
           std::ranges::count_if(queue_.groups, is_asked) == 1 &&
           std::ranges::all_of(
               demand, [&](const auto& entry) { return slot_of(flavor, entry.first).total.is_unlimited(); });
  }

  /// Nothing if there are too many.
  std::optional<std::vector<Choice>> choices_for(std::size_t index) const {
    const PodSetSpec& pod_set = sample_.smallest.pod_sets[index];
    std::vector<Choice> choices = {{index}};
    for (const Table::Group& group : queue_.groups) {
      const std::map<ResourceId, Amount> demand = per_pod_demand(table_, group, pod_set);
      if (demand.empty()) continue;
      std::vector<Choice> longer;
      for (const FlavorId flavor : group.flavors) {
        if (!may_be_given(table_, {queue_, group, flavor}, pod_set)) continue;
        for (const Choice& choice : choices) {
          std::vector<FlavorId>& flavors = longer.emplace_back(choice).flavors;
          flavors.insert(std::ranges::lower_bound(flavors, flavor), flavor);
        }
        if (always_stops_at(flavor, demand)) break;
      }
      if (longer.size() > max_choices) return std::nullopt;
      choices = std::move(longer);
    }
    return choices;
  }

  /// Whether admission itself finds each pod a node. It looks at the labels of one flavor only.
  bool is_placed(const Choice& choice) const {
    return std::ranges::any_of(choice.flavors, [&](FlavorId placing) {
      const Table::Flavor& flavor = table_.flavors[placing];
      const auto adds_no_label = [&](FlavorId other) {
        return has_all(flavor.labels, table_.flavors[other].labels);
      };
      return context_.places_on_given_nodes(placing) && table_.topologies[flavor.topology].ends_in_hosts() &&
             !queue_.delays_placement(placing) && std::ranges::all_of(choice.flavors, adds_no_label);
    });
  }

  static std::set<FlavorId> flavors_of(std::span<const Choice> choices) {
    return {std::from_range, choices | std::views::transform(&Choice::flavors) | std::views::join};
  }

  std::string names_of(std::span<const Choice> choices) const {
    std::vector<std::string> names;
    for (const FlavorId flavor : flavors_of(choices)) names.push_back(ticked(table_.flavors[flavor].name));
    return names.empty() ? "no flavor" : (names.size() > 1 ? "flavors " : "flavor ") + join_words(names);
  }

  /// The first copy of the sample that has been given those choices, for more pods than the nodes can run.
  std::optional<JobId> find_copy_on(const Misfit& misfit) const {
    for (const JobId job : simulator_.script().jobs.ids()) {
      const std::optional<Admission> admission =
          simulator_.script().jobs[job].sample == &sample_ ? simulator_.admission(job) : std::nullopt;
      if (!admission) continue;
      const std::vector<AdmittedPods> all = pods_of(*admission, sample_.spec, table_);
      std::vector<AdmittedPods> gang;
      for (const Choice& choice : misfit.choices) {
        if (all[choice.pod_set].flavors == choice.flavors) gang.push_back(all[choice.pod_set]);
      }
      if (gang.size() < misfit.choices.size()) continue;
      if (const std::optional<FitFailure> failure = nodes_.find_failure(gang);
          failure && failure->kind == misfit.failure.kind)
        return job;
    }
    return std::nullopt;
  }

  /// Other jobs of its queue use up the flavors that it would get instead.
  bool spills_past_other_jobs(const Misfit& misfit) {
    const Choice& choice = misfit.choices.front();
    simulator_.reset();
    for (const Table::Group& group : queue_.groups) {
      const auto wanted = std::ranges::find_first_of(group.flavors, choice.flavors);
      for (auto flavor = group.flavors.begin();
           wanted != group.flavors.end() && flavor != group.flavors.end(); ++flavor) {
        const auto demand = per_pod_demand(table_, group, sample_.spec.pod_sets[choice.pod_set]);
        const auto scarce = std::ranges::find_if(demand, [&](const auto& entry) {
          return entry.second.is_positive() &&
                 !slot_of(*flavor, entry.first).potential_available.is_unlimited();
        });
        if (flavor != wanted && scarce != demand.end())
          use_up(simulator_, sample_.queue, {*flavor, scarce->first}, sample_.spec.priority);
      }
    }
    simulator_.step({copy_of(sample_)});
    if (!find_copy_on(misfit)) return false;
    simulator_.shrink([&] { return find_copy_on(misfit).has_value(); });
    return true;
  }

  /// Copies are admitted one by one, so the story ends with the first that gets there.
  bool spills_past_copies(const Misfit& misfit, std::size_t most) {
    simulator_.reset();
    for (std::size_t count = 1; simulator_.script().jobs.size() + count <= most; count *= 2) {
      const JobId last = simulator_.step(std::vector(count, copy_of(sample_))).back();
      if (const std::optional<JobId> job = find_copy_on(misfit)) {
        simulator_.reset();
        if (*job != JobId{}) simulator_.step(std::vector(std::to_underlying(*job), copy_of(sample_)));
        simulator_.step({copy_of(sample_)});
        return find_copy_on(misfit).has_value();
      }
      if (simulator_.is_waiting(last)) break;
    }
    return false;
  }

  bool bring_about(Result& result) {
    for (const Misfit& misfit : std::span(misfits_).first(std::min(misfits_.size(), max_attempts))) {
      if (spills_past_copies(misfit, 1) || spills_past_other_jobs(misfit) ||
          spills_past_copies(misfit, tries_for_each(context_.samples().size(), max_jobs))) {
        show(misfit, result);
        return true;
      }
    }
    auto shown = misfits_.end();
    const auto is_shown = [&] {
      shown = std::ranges::find_if(misfits_,
                                   [&](const Misfit& misfit) { return find_copy_on(misfit).has_value(); });
      return shown != misfits_.end();
    };
    std::vector<QueueId> queues = context_.live_queues(table_.quota_node_of(sample_.queue).root);
    std::ranges::stable_partition(queues, [&](QueueId queue) { return queue == sample_.queue; });
    if (!search_at_random(simulator_, queues, context_.samples().size(), is_shown)) return false;
    simulator_.shrink(is_shown);
    is_shown();
    show(*shown, result);
    return true;
  }

  void show(const Misfit& misfit, Result& result) const {
    const auto& [choices, failure] = misfit;
    const std::string pods =
        sample_.has_several_pod_sets() && choices.size() == 1
            ? fmt::format("its `{}` pods", sample_.spec.pod_sets[choices.front().pod_set].name)
            : "its pods";
    const bool is_gang = failure.kind == FitFailure::Kind::NoRoomForAll;
    std::string ending =
        is_gang ? fmt::format("It holds quota, but {}.", failure.reason)
                : fmt::format("It holds quota, but no node can run {}: {}.", pods, failure.reason);
    std::string trouble = is_gang ? fmt::format("the nodes in the input cannot hold all {} at once", pods)
                                  : "no node in the input can hold " + pods;
    if (failure.kind == FitFailure::Kind::ConflictingFlavors) {
      ending = fmt::format(
          "Kueue gives {} one of the values at random. They wait, or run on nodes that one flavor does not "
          "have.",
          pods);
      trouble = fmt::format("no node suits {}: {}", pods, failure.reason);
    }
    show_violation(simulator_, ending, result);
    result.message =
        fmt::format("workload `{}` {} admitted on {}, where {}", result.subject,
                    simulator_.script().jobs.size() == 1 ? "is" : "can be", names_of(choices), trouble);
    result.cause = fmt::format("{}: {}", names_of(choices), failure.reason);
    result.causes = failure.causes;
    result.causes.push_back({result.span, "the workload"});
    if (failure.causes.empty()) {
      for (const FlavorId flavor : flavors_of(choices))
        result.causes.push_back({table_.flavors[flavor].span, "its labels are added to the pods' selector"});
    }
    if (failure.may_be_unlisted && !context_.options().complete) result.level = Level::Warning;
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  const NodeFit& nodes_;
  const Sample& sample_;
  const Table::Queue& queue_;
  std::vector<Misfit> misfits_;
  std::string doubt_;
};

void check(Simulator& simulator, const NodeFit& nodes, const Sample& sample, std::vector<Result>& results) {
  const VerificationContext& context = simulator.context();
  const bool may_be_admitted = sample.is_let_in && context.traffic(sample.queue).is_live &&
                               is_covered(context.table(), sample.queue, sample.spec);
  if (!context.asks_about(sample.subject())) return;
  const std::string question =
      fmt::format("workload `{}` has a node wherever it is admitted", sample.subject());
  Result result{Check::Unschedulable, SubjectKind::Workload, sample.subject(), sample.workload.meta.span};
  std::string doubt = sample.unknown;
  if (doubt.empty() && is_set(sample.queue))
    doubt = context.doubt_about(context.table().quota_node_of(sample.queue).root);
  const bool has_nodes = !context.given().nodes.empty();
  const bool is_checked =
      doubt.empty() && may_be_admitted && UnschedulableCheck(simulator, nodes, sample).run(question, result);
  if (!is_checked && doubt.empty() && has_nodes) return;
  if (!is_checked) leave_in_doubt(result, question, has_nodes ? doubt : how_to_give_nodes);
  // By default, never-admitted and over-commit have said as much.
  if (result.verdict() == Verdict::Unknown && !(is_checked && has_nodes) && !is_demanded(result, context))
    return;
  results.push_back(std::move(result));
}

}  // namespace

void check_unschedulable(WorkerPool& worker_pool, Report& report) {
  const std::vector<Sample>& samples = worker_pool.context().samples();
  const NodeFit nodes(worker_pool.context());
  const auto task = [&](std::size_t index, Simulator& simulator, std::vector<Result>& results) {
    check(simulator, nodes, samples[index], results);
  };
  worker_pool.share(Check::Unschedulable, samples.size(), task, report);
}

}  // namespace kueuec::verifier
