// dispatch: the workers of a MultiKueue manager cannot take what it admits.
//
// Whether they have quota for the manager's is a question of flow. Each queue of the manager sends amounts to
// the queues that its LocalQueues lead to on the workers, and Z3 looks for a state of the workers that holds
// them.

#include <memory>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/kueue/configuration.h"
#include "verifier/checks/checks.h"
#include "verifier/context/worker_contexts.h"
#include "verifier/model/usage_model.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

using Cluster = WorkerContexts::Cluster;
/// A queue of a worker.
using WorkerQueue = std::pair<const Cluster*, QueueId>;
/// A tree of a worker.
using Tree = std::pair<const Cluster*, QuotaNodeId>;

Tree tree_of(const WorkerQueue& outlet) {
  return {outlet.first, outlet.first->context().table().quota_node_of(outlet.second).root};
}

/// A queue of the manager that has a MultiKueue check.
struct Source {
  QueueId queue;
  WorkerContexts::Targets targets;
  std::vector<const LocalQueue*> routes;
  std::vector<WorkerQueue> outlets;
  /// Why it is not known what the outlets are and hold, if so.
  std::string doubt;
};

/// What some sources must be able to hold at once.
using Demands = std::vector<std::pair<const Source*, Amount>>;

/// Sources that share workers' trees, directly or not, and of which each could be served alone.
struct Rivals {
  Demands demands;
  smt::Answer can_all_be_served{};
};

/// Whether a request becomes the same charge on both.
bool count_alike(const Configuration& a, const Configuration& b) {
  const auto terms_of = [](const Configuration& configuration) {
    return write_configuration(
        {.transformations = configuration.transformations, .device_mappings = configuration.device_mappings});
  };
  return terms_of(a) == terms_of(b);
}

std::string doubt_about(const WorkerQueue& outlet, const VerificationContext& manager) {
  const VerificationContext& worker = outlet.first->context();
  const std::string& doubt = worker.doubt_about(tree_of(outlet).second);
  if (!doubt.empty()) return fmt::format("on worker `{}`, {}", outlet.first->name(), doubt);
  if (count_alike(manager.given().configuration(), worker.given().configuration())) return "";
  return fmt::format("worker `{}` transforms resources or maps devices in another way", outlet.first->name());
}

smt::Answer can_hold(const Demands& demands, const std::string& resource, smt::SolverCache& solver_cache) {
  smt::Solver solver(solver_cache);
  std::vector<WorkerQueue> outlets;
  std::vector<std::vector<Term>> inflows;
  for (const auto& [source, amount] : demands) {
    std::vector<Term> sent;
    for (const WorkerQueue& outlet : source->outlets) {
      const auto index = static_cast<std::size_t>(std::ranges::find(outlets, outlet) - outlets.begin());
      if (index == outlets.size()) {
        outlets.push_back(outlet);
        inflows.emplace_back();
      }
      inflows[index].push_back(sent.emplace_back(solver.new_integer({}, amount)));
    }
    solver.suppose(solver.sum(sent) >= amount);
  }

  std::map<Tree, std::vector<QueueId>> named;
  for (const WorkerQueue& outlet : outlets) named[tree_of(outlet)].push_back(outlet.second);
  std::map<Tree, UsageModel> models;
  for (const auto [outlet, inflow] : std::views::zip(outlets, inflows)) {
    const auto& [cluster, queue] = outlet;
    if (cluster->lets_pass(queue, resource)) continue;
    const Tree tree = tree_of(outlet);
    UsageModel& model =
        models.try_emplace(tree, cluster->context(), solver, tree.second, named[tree]).first->second;
    const Table& table = cluster->context().table();
    std::vector<Term> held;
    for (const Table::Quota& quota : table.quota_node_of(queue).quotas) {
      if (table.resources[quota.flavor_resource.resource] == resource &&
          cluster->context().can_hold(queue, quota.flavor_resource))
        held.push_back(model.leaves(quota.flavor_resource).at(table.queues[queue].quota_node));
    }
    solver.suppose(solver.sum(inflow) <= solver.sum(held));
  }
  return solver.ask(solver.truth(true));
}

class DispatchCheck {
 public:
  DispatchCheck(const VerificationContext& context, Report& report)
      : context_(context), table_(context.table()), worker_contexts_(context), report_(report) {}

  void run() {
    for (const QueueId queue : table_.queues.ids()) {
      std::optional<WorkerContexts::Targets> targets = worker_contexts_.targets_of(queue);
      if (targets && context_.traffic(queue).is_live)
        sources_.push_back(source_of(queue, std::move(*targets)));
    }
    note_idle_workers();
    if (worker_contexts_.clusters().empty() && context_.options().checks.empty()) {
      if (!sources_.empty())
        report_.notes.push_back(fmt::format("dispatch was not checked: {}", how_to_give_workers));
      return;
    }
    for (const Source& source : sources_) {
      for (const WorkerQueue& outlet : source.outlets) senders_[tree_of(outlet)].push_back(&source);
    }
    for (const Source& source : sources_) check_quota(source);
    for (const Source& source : sources_) {
      for (const LocalQueue* route : source.routes) check_route(*route, source.targets);
      for (const Sample* sample : context_.traffic(source.queue).samples)
        check_sample(*sample, source.targets);
    }
  }

 private:
  Source source_of(QueueId queue, WorkerContexts::Targets targets) const {
    Source source{.queue = queue, .doubt = targets.doubt};
    for (const LocalQueue& route : context_.given().local_queues) {
      if (route.queue.value != table_.name_of(queue) || route.stop.value != StopPolicy::None) continue;
      source.routes.push_back(&route);
      for (const Cluster* cluster : targets.given) {
        const std::expected<QueueId, Label> there = cluster->destination_of(route);
        if (there && !std::ranges::contains(source.outlets, WorkerQueue(cluster, *there)))
          source.outlets.emplace_back(cluster, *there);
      }
    }
    if (source.routes.empty()) source.doubt = "no LocalQueue in the input leads to it";
    for (const WorkerQueue& outlet : source.outlets) {
      if (source.doubt.empty()) source.doubt = doubt_about(outlet, context_);
    }
    source.targets = std::move(targets);
    return source;
  }

  void note_idle_workers() {
    for (const Cluster& cluster : worker_contexts_.clusters()) {
      const auto uses_it = [&](const Source& source) {
        return std::ranges::contains(source.targets.given, &cluster);
      };
      if (std::ranges::none_of(sources_, uses_it))
        report_.notes.push_back(
            fmt::format("no active queue sends anything to a worker named `{}`", cluster.name()));
    }
  }

  Result& add(SubjectKind kind, std::string subject, Span span) {
    return report_.results.emplace_back(Check::Dispatch, kind, std::move(subject), span);
  }

  /// Over all of its flavors, since a worker chooses a flavor afresh.
  Amount nominal_of(const Source& source, ResourceId resource) const {
    Amount total;
    for (const Table::Quota& quota : table_.quota_node_of(source.queue).quotas) {
      if (quota.flavor_resource.resource == resource) total += quota.nominal.value;
    }
    return std::min(total, Amount::largest_request());
  }

  /// Only a "no" is believed: the solver's doubt is told by `check_quota`.
  bool is_refusal(smt::Answer answer) {
    has_given_up_ |= answer == smt::Answer::GaveUp;
    return answer == smt::Answer::Impossible;
  }

  bool exceeds(const Demands& demands, ResourceId resource) {
    return is_refusal(can_hold(demands, table_.resources[resource], context_.solver_cache()));
  }

  /// Found once for all of them. `source` must be one that can be served alone.
  const Rivals& rivals_of(const Source& source, ResourceId resource) {
    if (const auto known = rivals_.find({&source, resource}); known != rivals_.end()) return *known->second;
    Demands all = {{&source, nominal_of(source, resource)}};
    std::set<const Source*> met = {&source};
    std::set<Tree> trees;
    for (std::size_t next = 0; next < all.size(); ++next) {
      for (const Tree tree : all[next].first->outlets | std::views::transform(tree_of)) {
        if (!trees.insert(tree).second) continue;
        for (const Source* other : senders_.at(tree)) {
          if (!met.insert(other).second || !other->doubt.empty()) continue;
          const Amount nominal = nominal_of(*other, resource);
          if (nominal.is_positive() && !exceeds({{other, nominal}}, resource))
            all.emplace_back(other, nominal);
        }
      }
    }
    const smt::Answer answer = can_hold(all, table_.resources[resource], context_.solver_cache());
    const auto rivals = std::make_shared<const Rivals>(std::move(all), answer);
    for (const Source* member : rivals->demands | std::views::keys) rivals_[{member, resource}] = rivals;
    return *rivals;
  }

  /// What is wrong with a source's quota of one resource, and how badly.
  std::optional<std::pair<Level, std::string>> find_excess(const Source& source, ResourceId resource) {
    const std::string& name = table_.resources[resource];
    const Amount nominal = nominal_of(source, resource);
    if (exceeds({{&source, Amount(1)}}, resource))
      return std::pair(Level::Error, fmt::format("admits {}, for which no worker has quota", name));
    const std::string has = fmt::format("has {} {}", show_amount(nominal, name), name);
    if (exceeds({{&source, nominal}}, resource)) {
      return std::pair(Level::Warning, fmt::format("{}, and its workers can hold only {} between them", has,
                                                   show_amount(most_held(source, resource), name)));
    }
    if (nominal.is_zero()) return std::nullopt;
    const Rivals& all = rivals_of(source, resource);
    if (!is_refusal(all.can_all_be_served)) return std::nullopt;
    std::vector<std::string> rivals;
    for (const Source* rival : all.demands | std::views::keys) {
      if (rival != &source) rivals.push_back(ticked(table_.name_of(rival->queue)));
    }
    return std::pair(Level::Warning, fmt::format("{}, which its workers cannot hold beside the quota of {}",
                                                 has, join_words(rivals)));
  }

  Amount most_held(const Source& source, ResourceId resource) {
    Amount held(1);
    for (Amount beyond = nominal_of(source, resource); held + Amount(1) < beyond;) {
      const Amount middle((held + beyond).units() / 2);
      (exceeds({{&source, middle}}, resource) ? beyond : held) = middle;
    }
    return held;
  }

  void check_quota(const Source& source) {
    const Table::QuotaNode& quota_node = table_.quota_node_of(source.queue);
    Result& result = add(SubjectKind::Queue, quota_node.name, quota_node.span);
    const std::string question =
        fmt::format("the workers of queue `{}` have quota for all of its own", quota_node.name);
    if (!source.doubt.empty()) {
      leave_in_doubt(result, question, source.doubt);
      return;
    }
    std::set<ResourceId> resources;
    for (const SlotId slot : quota_node.slots) {
      if (table_.slots[slot].potential_available.is_positive())
        resources.insert(table_.slots[slot].flavor_resource.resource);
    }
    has_given_up_ = false;
    for (const ResourceId resource : resources) {
      const auto excess = find_excess(source, resource);
      if (!excess || (result.verdict() == Verdict::Violated && excess->first <= result.level)) continue;
      result.evidence = Counterexample::without_run();
      result.level = excess->first;
      result.message = fmt::format("queue `{}` {}", quota_node.name, excess->second);
      result.causes = quota_behind(source, resource);
    }
    if (result.verdict() == Verdict::Violated) return;
    if (has_given_up_) {
      leave_in_doubt(result, question, "the solver gave up");
    } else {
      prove(result, question, Proof(Proof::Method::Witness));
    }
  }

  std::vector<Label> quota_behind(const Source& source, ResourceId resource) const {
    constexpr std::size_t max_labels = 6;
    std::vector<Label> labels;
    const auto add_quota = [&](const Table& table, QueueId queue, const std::string& whose) {
      for (const Table::Quota& quota : table.quota_node_of(queue).quotas) {
        if (table.resources[quota.flavor_resource.resource] == table_.resources[resource] &&
            labels.size() < max_labels)
          labels.push_back({quota.nominal.span, "quota on " + whose});
      }
    };
    add_quota(table_, source.queue, "the manager");
    for (const auto& [cluster, queue] : source.outlets)
      add_quota(cluster->context().table(), queue, "worker " + ticked(cluster->name()));
    return labels;
  }

  void check_route(const LocalQueue& route, const WorkerContexts::Targets& targets) {
    Result& result = add(SubjectKind::LocalQueue, route.meta.key(), route.meta.span);
    const std::string question =
        fmt::format("every worker takes the workloads of LocalQueue `{}`", result.subject);
    std::vector<std::string> faults;
    for (const Cluster* cluster : targets.given) {
      const std::expected<QueueId, Label> there = cluster->destination_of(route);
      if (there) continue;
      faults.push_back(fmt::format("`{}` {}", cluster->name(), there.error().text));
      if (there.error().span != Span())
        result.causes.push_back({there.error().span, "on " + ticked(cluster->name())});
    }
    if (faults.empty()) {
      if (targets.doubt.empty()) {
        prove(result, question, Proof(Proof::Method::Enumeration));
      } else {
        leave_in_doubt(result, question, targets.doubt);
      }
      return;
    }
    const bool is_cut_off = faults.size() == targets.given.size() && targets.doubt.empty();
    result.evidence = Counterexample::without_run();
    result.level = is_cut_off ? Level::Error : Level::Warning;
    result.message =
        fmt::format("{} takes the workloads of LocalQueue `{}`: {}",
                    is_cut_off ? "no worker" : "not every worker", result.subject, join_words(faults));
    result.causes.push_back({result.span, "on the manager"});
  }

  /// One that the manager never admits is a finding of `never-admitted`.
  void check_sample(const Sample& sample, const WorkerContexts::Targets& targets) {
    if (!sample.is_let_in) return;
    Result& result = add(SubjectKind::Workload, sample.subject(), sample.workload.meta.span);
    const std::string question = fmt::format("a worker admits workload `{}`", result.subject);
    const LocalQueue* route =
        find_named(context_.given().local_queues, sample.spec.local_queue, sample.spec.namespace_name);
    std::string doubt = route ? targets.doubt : "its LocalQueue is not in the input";
    for (const Cluster* cluster : route ? std::span(targets.given) : std::span<const Cluster* const>()) {
      const VerificationContext& worker = cluster->context();
      const Sample& copy = worker.samples()[&sample - context_.samples().data()];
      const std::expected<QueueId, Label> there = cluster->destination_of(*route);
      if (!there) {
        result.story.push_back(fmt::format("Worker `{}` {}.", cluster->name(), there.error().text));
        continue;
      }
      const std::string& open =
          copy.unknown.empty() ? worker.doubt_about(worker.table().quota_node_of(*there).root) : copy.unknown;
      if (Simulator simulator(worker); !open.empty()) {
        doubt = fmt::format("on worker `{}`, {}", cluster->name(), open);
      } else if (is_admitted_alone(simulator, copy_of(copy))) {
        result.story.clear();
        prove(result, question + " on an empty cluster", Proof(Proof::Method::Witness));
        return;
      } else {
        result.story.push_back(fmt::format("On worker `{}` it waits for ever, because {}.", cluster->name(),
                                           simulator.explain(JobId{}).str()));
      }
    }
    result.evidence = Counterexample::without_run();
    result.message = fmt::format("no worker admits workload `{}`", result.subject);
    if (!doubt.empty()) leave_in_doubt(result, question, doubt);
  }

  const VerificationContext& context_;
  const Table& table_;
  WorkerContexts worker_contexts_;
  Report& report_;
  std::vector<Source> sources_;
  std::map<Tree, std::vector<const Source*>> senders_;
  std::map<std::pair<const Source*, ResourceId>, std::shared_ptr<const Rivals>> rivals_;
  bool has_given_up_ = false;
};

}  // namespace

void check_dispatch(WorkerPool& worker_pool, Report& report) {
  DispatchCheck(worker_pool.context(), report).run();
}

}  // namespace kueuec::verifier
