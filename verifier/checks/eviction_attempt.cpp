#include "verifier/checks/eviction_attempt.h"

#include "verifier/search/model_jobs.h"
#include "verifier/search/setup.h"
#include "verifier/simulation/job_groups.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_narrowed_bystanders = 8;

class EvictionAttempt {
 public:
  EvictionAttempt(Simulator& simulator, QueueId queue, const Sample* victim, const Preemptor& preemptor,
                  FlavorResource flavor_resource)
      : simulator_(simulator),
        context_(simulator.context()),
        table_(context_.table()),
        queue_(queue),
        victim_(victim),
        preemptor_(preemptor),
        flavor_resource_(flavor_resource),
        solver_(context_.solver_cache()),
        model_(context_, solver_, table_.quota_node_of(queue).root, std::array{queue, preemptor.queue},
               max_narrowed_bystanders) {}

  void play() {
    simulator_.reset();
    const std::optional<Amount> request = find_state();
    if (!request) return;
    const Facts& facts = preemptor_.facts;
    if (is_victim_extra()) use_up_flavors(queue_, Flavors::Earlier);
    // Bystanders are as safe as the preemptor, so that they are not evicted in the victim's place.
    const auto priority_in = [&](QueueId queue) {
      return queue == queue_ ? facts.victim_priority
                             : std::max(facts.victim_priority, facts.workload_priority);
    };
    for (const JobGroup& job_group : job_groups_for(model_, priority_in, Siblings::OnlyUsageInParent)) {
      if (job_group.job.sample || !context_.traffic(job_group.job.queue).is_narrowed)
        admit_group(simulator_, job_group);
    }
    if (is_victim_extra()) simulator_.step({copy_of(*victim_)});
    use_up_flavors(preemptor_.queue, Flavors::Other);
    simulator_.step({preemptor_.sample ? copy_of(*preemptor_.sample)
                                       : make_job(context_, preemptor_.queue, {{flavor_resource_, *request}},
                                                  facts.workload_priority)});
  }

 private:
  /// The model knows the samples only of a queue that is narrowed to them.
  bool is_victim_extra() const { return victim_ != nullptr && model_.columns(queue_) == nullptr; }

  Term demand_of(const Sample& sample) {
    const Table::Group& group = *table_.queues[sample.queue].group_of(flavor_resource_.resource);
    return solver_.constant(
        demand_on(table_, sample.queue, group, sample.spec).amounts[flavor_resource_.resource]);
  }

  /// Returns what the preemptor asks for.
  std::optional<Amount> find_state() {
    const QuotaNodeId quota_node = table_.queues[queue_].quota_node;
    const QuotaNodeId own = table_.queues[preemptor_.queue].quota_node;
    const Table::Slot& quota = model_.slice().quota(own, flavor_resource_);
    const Term request =
        preemptor_.sample
            ? demand_of(*preemptor_.sample)
            : solver_.new_integer(
                  {},
                  std::min(quota.potential_available,
                           context_.traffic(preemptor_.queue).largest_request(flavor_resource_.resource)));
    Leaves extra;
    if (is_victim_extra()) extra[quota_node] = demand_of(*victim_);
    const Term held = victim_ ? demand_of(*victim_) : model_.usage(flavor_resource_).of(quota_node);
    const Term available = model_.usage(flavor_resource_, extra).available(own);
    const Term is_in_the_way =
        holds_any(solver_, model_, queue_, victim_, {&flavor_resource_, 1}) &&
        model_.respects_limits(flavor_resource_, extra) && request > available &&
        is_exposed(table_, solver_, model_, queue_, preemptor_, flavor_resource_, extra);

    const Amount unit = round_unit(table_.resources[flavor_resource_.resource]);
    std::vector<Term> wishes = {request <= available + held,
                                model_.usage(flavor_resource_).of(own) + request <= quota.total,
                                request <= quota.total};
    wishes.append_range(wishes_for(model_));
    wishes.append_range(std::array{solver_.is_multiple(request, unit), request <= unit});
    if (solver_.ask(is_in_the_way, wishes) != smt::Answer::Possible) return std::nullopt;
    return solver_.value(request);
  }

  enum class Flavors : std::uint8_t { Earlier, Other };

  void use_up_flavors(QueueId queue, Flavors which) {
    for (const FlavorId flavor : table_.queues[queue].group_of(flavor_resource_.resource)->flavors) {
      if (flavor == flavor_resource_.flavor && which == Flavors::Earlier) return;
      if (flavor != flavor_resource_.flavor)
        use_up(simulator_, queue, {flavor, flavor_resource_.resource}, preemptor_.facts.workload_priority);
    }
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  QueueId queue_;
  const Sample* victim_;
  const Preemptor& preemptor_;
  FlavorResource flavor_resource_;
  smt::Solver solver_;
  UsageModel model_;
};

}  // namespace

void attempt_eviction(Simulator& simulator, QueueId queue, const Sample* victim, const Preemptor& preemptor,
                      FlavorResource flavor_resource) {
  EvictionAttempt(simulator, queue, victim, preemptor, flavor_resource).play();
}

}  // namespace kueuec::verifier
