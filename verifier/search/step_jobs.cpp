#include "verifier/search/step_jobs.h"

#include <ranges>

#include "verifier/search/model_jobs.h"

namespace kueuec::verifier {
namespace {

using Sizes = std::map<FlavorResource, Amount>;

class Player {
 public:
  Player(Simulator& simulator, Step& step)
      : simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        step_(step),
        model_(step.model),
        solver_(model_.solver),
        queue_(model_.pending.queue) {}

  /// They are granted in order.
  std::vector<Term> wishes() {
    std::vector<Term> wished = {!step_.state.is_anyone_stopping};
    wish_for_a_clear_cause(wished);
    for (const Table::Quota& quota : table_.quota_node_of(queue_).quotas)
      wished.push_back(equals(model_.running.leaves(quota.flavor_resource).at(model_.own), {}));
    wish_for_a_small_request(wished);
    for (const Rival& rival : step_.cycle.rivals) wished.push_back(!rival.is_earlier);
    for (const Rival& rival : step_.cycle.rivals) {
      for (const auto& [x, amount] : rival.request) wished.push_back(equals(amount, {}));
      for (const auto& [x, amount] : rival.request)
        wished.push_back(solver_.is_multiple(amount, unit_of(x.resource)));
    }
    wished.append_range(wishes_for(model_.running));
    return wished;
  }

  Term has_same_home() {
    return solver_.any(std::views::values(step_.request.is_home),
                       [&](Term is_home) { return is_home && solver_.holds(is_home); });
  }

  /// The solver's last model.
  bool play(const std::function<bool()>& is_shown) {
    for (const Facts& facts : priorities_to_try()) {
      for (const bool is_tied : {true, false}) {
        for (std::vector<Job> last_step : earlier_heads(facts.workload_priority)) {
          last_step.push_back(pending_job(is_tied, facts.workload_priority));
          // A rival reserves only if it may not evict the borrowers, which the model leaves open.
          constexpr std::int32_t out_of_reach = 1000;
          if (is_shown_among(facts, last_step, is_shown) ||
              (last_step.size() > 1 &&
               is_shown_among({facts.workload_priority, out_of_reach}, last_step, is_shown)))
            return true;
        }
        if (model_.pending.sample != nullptr || groups_with_a_choice(model_.queue) == 0) break;
      }
    }
    return false;
  }

 private:
  Amount unit_of(ResourceId resource) const { return round_unit(table_.resources[resource]); }

  /// The model leaves out what is seldom needed for a proof, and so has many a case that does not happen.
  void wish_for_a_clear_cause(std::vector<Term>& wished) {
    const Holdings& held = step_.state.held;
    const Charges home = step_.request.at_home(model_);
    const Nomination& nomination = step_.nomination;
    wished.push_back(model_.all([&](FlavorResource x) { return nomination.charges.at(x) == home.at(x); }));
    const auto lacks_pods = [&](Amount more_than) {
      return model_.any([&](FlavorResource x) {
        return home.at(x) > Amount() &&
               home.at(x) - model_.usage(held, x).available(model_.own) > more_than &&
               x.resource == table_.pods;
      });
    };
    // One victim is always found, so a single missing pod is no trouble.
    wished.append_range(std::array{!lacks_pods({}), implies(lacks_pods({}), lacks_pods(Amount(1)))});
    for (const Scan& scan : model_.scans) {
      wished.push_back(solver_.count(scan.flavors, [&](FlavorId flavor) {
        return nomination.is_given.at(flavor);
      }) <= Amount(1));
      // No other flavor fits.
      wished.push_back(solver_.all(scan.flavors, [&](FlavorId flavor) {
        return step_.request.is_home.at(flavor) || solver_.all(scan.resources, [&](ResourceId resource) {
          return !step_.request.is_asked.at(resource);
        }) || solver_.any(scan.resources, [&](ResourceId resource) {
          return model_.is_short(held, {flavor, resource}, step_.request.amounts.at(resource));
        });
      }));
    }
    // A cohort that stays within its quota has the same right as a queue.
    for (const QuotaNodeId above : model_.path_from(model_.own) | std::views::drop(1)) {
      wished.push_back(model_.any([&](FlavorResource x) {
        return home.at(x) > Amount() && model_.would_borrow(above, held, x, home.at(x)) &&
               model_.would_borrow(model_.own, held, x, home.at(x));
      }) || above == model_.running.slice().root);
    }
  }

  void wish_for_a_small_request(std::vector<Term>& wished) {
    const Request& request = step_.request;
    // A story is about a device rather than about memory if it can be.
    std::vector<ResourceId> dullest_first(std::from_range, std::views::keys(request.amounts));
    std::ranges::stable_sort(dullest_first, {},
                             [&](ResourceId resource) { return interest_in(table_.resources[resource]); });
    for (const ResourceId resource : dullest_first) {
      const Term amount = request.amounts.at(resource);
      if (model_.pending.sample != nullptr) {
        const GroupDemand full =
            demand_on(table_, queue_, *model_.queue.group_of(resource), model_.pending.sample->spec);
        wished.push_back(equals(amount, full.amounts.at(resource)));
        continue;
      }
      wished.append_range(std::array{
          !request.is_asked.at(resource), implies(request.is_asked.at(resource), amount > Amount()),
          solver_.is_multiple(amount, unit_of(resource)), amount <= unit_of(resource)});
    }
  }

  /// Those at which the workload may not evict the borrowers, and those at which it may.
  std::vector<Facts> priorities_to_try() const {
    std::vector<Facts> cases;
    for (const bool may_evict : {false, true}) {
      const auto facts = find_case(table_.decision(queue_, PreemptionScope::Borrowers), may_evict,
                                   Profile(context_, queue_, model_.pending.sample));
      if (facts) cases.push_back(*facts);
    }
    if (const auto facts = find_case(table_.decision(queue_, PreemptionScope::BorrowersWhileBorrowing), false,
                                     Profile(context_, queue_, model_.pending.sample));
        facts && model_.may(PreemptionScope::BorrowersWhileBorrowing))
      cases.push_back(*facts);
    return cases;
  }

  Job pending_job(bool is_tied, std::int32_t priority) {
    if (model_.pending.sample != nullptr) return copy_of(*model_.pending.sample);
    Sizes sizes;
    for (const auto& [x, amount] : step_.request.at_home(model_)) {
      if (solver_.holds(step_.request.is_home.at(x.flavor) && step_.request.is_asked.at(x.resource)))
        sizes[x] = solver_.value(amount);
    }
    Job job = make_job(context_, queue_, sizes, priority);
    if (!is_tied) untie(job.made_up.pod_sets.front());
    return job;
  }

  /// Sets of jobs that might be the heads before the pending workload, if they arrive just before it.
  std::vector<std::vector<Job>> earlier_heads(std::int32_t priority) const {
    constexpr std::size_t max_sets = 8;
    std::vector<std::vector<Job>> sets(1);
    for (const Rival& rival : step_.cycle.rivals) {
      if (!rival.leaf->is_queue || !solver_.holds(rival.is_earlier)) continue;
      const QueueId queue = rival.leaf->queues.front();
      Sizes sizes;
      for (const auto& [x, amount] : rival.request) {
        if (solver_.value(amount).is_positive()) sizes[x] = solver_.value(amount);
      }
      std::vector<Job> choices;
      if (context_.traffic(queue).is_narrowed) {
        for (const Sample* sample : context_.traffic(queue).samples) choices.push_back(copy_of(*sample));
      } else {
        choices.push_back(make_job(context_, queue, sizes, priority));
      }
      std::vector<std::vector<Job>> longer;
      for (const auto& [set, choice] :
           std::views::cartesian_product(sets, choices) | std::views::take(max_sets))
        longer.emplace_back(set).push_back(choice);
      sets = std::move(longer);
    }
    return sets;
  }

  bool is_shown_among(const Facts& facts, const std::vector<Job>& last_step,
                      const std::function<bool()>& is_shown) {
    const auto priority_in = [&](QueueId queue) {
      return queue == queue_ ? facts.workload_priority : facts.victim_priority;
    };
    simulator_.reset();
    for (const JobGroup& job_group : job_groups_for(model_.running, priority_in, Siblings::OnlyUsageInParent))
      admit_group(simulator_, job_group);
    simulator_.step(last_step);
    return is_shown();
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  Step& step_;
  TreeModel& model_;
  smt::Solver& solver_;
  QueueId queue_;
};

}  // namespace

bool bring_about(Simulator& simulator, const Obligation& obligation, const std::function<bool()>& is_shown) {
  Player player(simulator, *obligation.step);
  const std::vector<Term> wishes = player.wishes();
  // If a case does not happen, the next has its home elsewhere.
  constexpr int max_cases = 3;
  Term condition = obligation.condition;
  for (int count = 0;
       count < max_cases && obligation.step->model.solver.ask(condition, wishes) == smt::Answer::Possible;
       ++count) {
    if (player.play(is_shown)) return true;
    condition = condition && !player.has_same_home();
  }
  return false;
}

}  // namespace kueuec::verifier
