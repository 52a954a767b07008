// unschedulable: a sample is admitted on flavors where no node can hold one of its pods.
//
// Every choice of flavors that quota does not rule out is held against the nodes. One that fails is a
// violation once the engine has made it.

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/jobs/requests.h"
#include "verifier/checks/checks.h"
#include "verifier/checks/claims.h"
#include "verifier/context/node_reach.h"
#include "verifier/context/offers.h"
#include "verifier/search/setup.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_choices = 4096;
constexpr std::size_t max_attempts = 4;
constexpr std::size_t max_misfit_causes = 3;

/// A pod set, and a flavor for each group that it asks anything of, in the order of their ids.
struct Choice {
  std::size_t pod_set = 0;
  std::vector<FlavorId> flavors;

  bool operator==(const Choice&) const = default;
};

/// Why no node holds a pod.
struct FitFailure {
  Choice choice;
  std::string reason;
  std::vector<Label> causes;
  /// The input has no node of the kind at all, so its list may be partial or the pool scaled to zero.
  bool may_be_unlisted = false;
};

/// The input's nodes, as a pod sees them.
class Nodes {
 public:
  explicit Nodes(const VerificationContext& context)
      : table_(context.table()), pools_(context.given().nodes) {
    for (const NodePool& pool : pools_) {
      for (const auto& [key, value] : pool.meta.labels) label_keys_.insert(key);
    }
  }

  std::optional<FitFailure> find_misfit(const PodSetSpec& pod_set, const Choice& choice) const {
    // Admission gives the pod the labels and the tolerations of all its flavors.
    Table::Flavor given;
    for (const FlavorId flavor : choice.flavors) {
      for (const auto& [key, value] : table_.flavors[flavor].labels) {
        if (given.labels.try_emplace(key, value).first->second != value)
          return FitFailure{choice, fmt::format("the flavors disagree on the label `{}`", key)};
      }
      given.tolerations.append_range(table_.flavors[flavor].tolerations);
    }
    Amounts requests = pod_set.room_requests();
    std::erase_if(requests,
                  [&](const Amounts::value_type& request) { return !is_advertised(pools_, request.first); });
    const auto holds_pod = [&](const NodePool& pool) {
      return pool.count > 0 && may_run_on(pool, given, pod_set.nodes) &&
             find_shortage(pool, requests).empty();
    };
    if (std::ranges::any_of(pools_, holds_pod)) return std::nullopt;
    return explain(pod_set.nodes, requests, given, choice);
  }

 private:
  static std::string find_shortage(const NodePool& pool, const Amounts& requests) {
    for (const auto& [resource, amount] : requests) {
      const auto quantity = pool.allocatable.find(resource);
      const Amount room =
          quantity == pool.allocatable.end() ? Amount() : quantity->second.as_request(resource);
      if (amount > room) {
        return fmt::format("allocates {} {}, and a pod asks for {}", show_amount(room, resource), resource,
                           show_amount(amount, resource));
      }
    }
    return "";
  }

  bool has_nodes_for(FlavorId flavor) const {
    return std::ranges::any_of(pools_, [&](const NodePool& pool) {
      return pool.count > 0 && has_all(pool.meta.labels, table_.flavors[flavor].labels);
    });
  }

  /// Nodes that are written by hand have only the labels that their author thought of.
  bool tests_unknown_label(const NodeConstraints& pod) const {
    const auto is_unknown = [&](const std::string& key) { return !label_keys_.contains(key); };
    return std::ranges::any_of(pod.selector, is_unknown, &Labels::value_type::first) ||
           std::ranges::any_of(pod.affinity, [&](const NodeSelectorTerm& term) {
             return std::ranges::any_of(term.expressions, is_unknown, &Requirement::key);
           });
  }

  FitFailure explain(const NodeConstraints& pod, const Amounts& requests, const Table::Flavor& given,
                     const Choice& choice) const {
    FitFailure misfit{choice};
    bool has_labelled = false;
    for (const NodePool& pool : pools_) {
      if (pool.count == 0 || !has_all(pool.meta.labels, given.labels)) continue;
      has_labelled = true;
      if (!pod.selects_node(pool.meta.name, pool.meta.labels)) continue;
      std::string obstacle = pool.schedulable ? find_shortage(pool, requests) : "takes no pods";
      if (const Taint* taint = find_untolerated(pool.taints, pod.tolerations, given.tolerations))
        obstacle = fmt::format("has the taint `{}`, which the pod does not tolerate", taint->str());
      if (misfit.causes.empty()) misfit.reason = fmt::format("`{}` {}", pool.meta.name, obstacle);
      misfit.causes.push_back({pool.meta.span, "this " + obstacle});
      if (misfit.causes.size() == max_misfit_causes) break;
    }
    if (!misfit.causes.empty()) return misfit;
    misfit.may_be_unlisted =
        has_labelled
            ? tests_unknown_label(pod)
            : !std::ranges::all_of(choice.flavors, [&](FlavorId flavor) { return has_nodes_for(flavor); });
    if (has_labelled) {
      misfit.reason = choice.flavors.empty()
                          ? "none matches the pod's selector and affinity"
                          : "none with those labels matches the pod's selector and affinity";
    } else {
      misfit.reason = choice.flavors.size() > 1 ? "none has the labels of all those flavors"
                                                : "none has that flavor's labels";
    }
    return misfit;
  }

  const Table& table_;
  std::span<const NodePool> pools_;
  std::set<std::string> label_keys_;
};

class UnschedulableCheck {
 public:
  UnschedulableCheck(Simulator& simulator, const Nodes& nodes, const Sample& sample)
      : simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        nodes_(nodes),
        sample_(sample),
        queue_(table_.queues[sample.queue]) {}

  /// Returns false if the sample is never admitted, which is another check's to say.
  bool run(const std::string& question, Result& result) {
    std::vector<Choice> choices;
    for (std::size_t index = 0; index < sample_.spec.pod_sets.size(); ++index) {
      const std::optional<std::vector<Choice>> some = choices_for(index);
      if (!some) {
        leave_in_doubt(result, question, "it has too many choices of flavors");
        return true;
      }
      if (some->empty()) return false;
      if (sample_.spec.pod_sets[index].count > 0) choices.append_range(*some);
    }
    std::string doubt;
    for (const Choice& choice : choices) {
      std::optional<FitFailure> misfit =
          is_placed(choice) ? std::nullopt
                            : nodes_.find_misfit(sample_.spec.pod_sets[choice.pod_set], choice);
      if (!misfit) continue;
      if (std::ranges::any_of(choice.flavors,
                              [&](FlavorId flavor) { return queue_.delays_placement(flavor); })) {
        doubt = fmt::format("an admission check brings the nodes of {}", names_of(choice));
      } else {
        misfits_.push_back(std::move(*misfit));
      }
    }
    std::ranges::stable_sort(misfits_, {}, &FitFailure::may_be_unlisted);
    if (!misfits_.empty() && context_.options().refutes && bring_about(result)) return true;
    if (!misfits_.empty()) {
      doubt = fmt::format("no node can hold it on {}, but no run was found in which it is admitted there",
                          names_of(misfits_.front().choice));
    }
    if (!is_admitted_alone(simulator_, copy_of(sample_))) return false;
    if (doubt.empty()) {
      prove(result, question, Proof(Proof::Method::Enumeration));
    } else {
      leave_in_doubt(result, question, doubt);
    }
    return true;
  }

 private:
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

  std::string names_of(const Choice& choice) const {
    std::vector<std::string> names;
    names.reserve(choice.flavors.size());
    for (const FlavorId flavor : choice.flavors) names.push_back(ticked(table_.flavors[flavor].name));
    return names.empty() ? "no flavor" : (names.size() > 1 ? "flavors " : "flavor ") + join_words(names);
  }

  /// The first copy of the sample that has been given this choice.
  std::optional<JobId> find_copy_on(const Choice& choice) const {
    for (const JobId job : simulator_.script().jobs.ids()) {
      const std::optional<Admission> admission =
          simulator_.script().jobs[job].sample == &sample_ ? simulator_.admission(job) : std::nullopt;
      if (!admission) continue;
      std::set<FlavorId> given;
      for (const auto& [resource, flavor] : admission->pod_sets[choice.pod_set].flavors)
        given.insert(table_.find_flavor(flavor));
      if (std::ranges::equal(given, choice.flavors)) return job;
    }
    return std::nullopt;
  }

  /// Other jobs of its queue use up the flavors that it would get instead.
  bool spills_past_other_jobs(const Choice& choice) {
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
    if (!find_copy_on(choice)) return false;
    simulator_.shrink([&] { return find_copy_on(choice).has_value(); });
    return true;
  }

  /// Copies are admitted one by one, so the story ends with the first that gets there.
  bool spills_past_copies(const Choice& choice, std::size_t most) {
    simulator_.reset();
    for (std::size_t count = 1; simulator_.script().jobs.size() + count <= most; count *= 2) {
      const JobId last = simulator_.step(std::vector(count, copy_of(sample_))).back();
      if (const std::optional<JobId> job = find_copy_on(choice)) {
        simulator_.reset();
        if (*job != JobId{}) simulator_.step(std::vector(std::to_underlying(*job), copy_of(sample_)));
        simulator_.step({copy_of(sample_)});
        return find_copy_on(choice).has_value();
      }
      if (simulator_.is_waiting(last)) break;
    }
    return false;
  }

  bool bring_about(Result& result) {
    for (const FitFailure& misfit : std::span(misfits_).first(std::min(misfits_.size(), max_attempts))) {
      const Choice& choice = misfit.choice;
      if (spills_past_copies(choice, 1) || spills_past_other_jobs(choice) ||
          spills_past_copies(choice, tries_for_each(context_.samples().size(), max_jobs))) {
        show(misfit, result);
        return true;
      }
    }
    auto shown = misfits_.end();
    const auto is_shown = [&] {
      shown = std::ranges::find_if(
          misfits_, [&](const FitFailure& misfit) { return find_copy_on(misfit.choice).has_value(); });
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

  void show(const FitFailure& misfit, Result& result) const {
    const Choice& choice = misfit.choice;
    const std::string pods = sample_.has_several_pod_sets()
                                 ? fmt::format("its `{}` pods", sample_.spec.pod_sets[choice.pod_set].name)
                                 : "its pods";
    show_violation(simulator_,
                   fmt::format("It holds quota, but no node can run {}: {}.", pods, misfit.reason), result);
    result.message =
        fmt::format("workload `{}` {} admitted on {}, where no node in the input can hold {}", result.subject,
                    simulator_.script().jobs.size() == 1 ? "is" : "can be", names_of(choice), pods);
    result.cause = fmt::format("{}: {}", names_of(choice), misfit.reason);
    result.causes = misfit.causes;
    result.causes.push_back({result.span, "the workload"});
    if (misfit.causes.empty()) {
      for (const FlavorId flavor : choice.flavors)
        result.causes.push_back({table_.flavors[flavor].span, "its labels are added to the pods' selector"});
    }
    if (misfit.may_be_unlisted && !context_.options().complete) result.level = Level::Warning;
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  const Nodes& nodes_;
  const Sample& sample_;
  const Table::Queue& queue_;
  std::vector<FitFailure> misfits_;
};

void check(Simulator& simulator, const Nodes& nodes, const Sample& sample, std::vector<Result>& results) {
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
  if (context.given().nodes.empty()) doubt = how_to_give_nodes;
  if (!doubt.empty()) {
    // By default, never-admitted and over-commit have said as much.
    if (!is_demanded(result, context)) return;
    leave_in_doubt(result, question, doubt);
  } else if (!may_be_admitted || !UnschedulableCheck(simulator, nodes, sample).run(question, result)) {
    return;
  } else if (result.verdict() == Verdict::Proved && takes_devices(sample.workload, context.policy())) {
    leave_in_doubt(result, question, "which nodes have its devices is not modelled");
  }
  results.push_back(std::move(result));
}

}  // namespace

void check_unschedulable(WorkerPool& worker_pool, Report& report) {
  const std::vector<Sample>& samples = worker_pool.context().samples();
  const Nodes nodes(worker_pool.context());
  const auto task = [&](std::size_t index, Simulator& simulator, std::vector<Result>& results) {
    check(simulator, nodes, samples[index], results);
  };
  worker_pool.share(Check::Unschedulable, samples.size(), task, report);
}

}  // namespace kueuec::verifier
