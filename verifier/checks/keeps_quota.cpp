// keeps-quota: another queue's preemption takes a queue below its nominal quota.

#include <ranges>

#include <fmt/format.h>

#include "verifier/checks/checks.h"
#include "verifier/checks/claims.h"
#include "verifier/checks/eviction_attempt.h"
#include "verifier/proofs/inversion.h"
#include "verifier/search/setup.h"
#include "verifier/simulation/holdings.h"
#include "verifier/simulation/inversion.h"
#include "verifier/simulation/story.h"

namespace kueuec::verifier {
namespace {

class KeepsQuotaCheck {
 public:
  KeepsQuotaCheck(Simulator& simulator, QueueId queue)
      : simulator_(simulator), context_(simulator.context()), table_(context_.table()), queue_(queue) {}

  void run(Result& result) {
    const std::string claim =
        fmt::format("preemption never takes queue `{}` below its nominal quota", result.subject);
    if (const std::string& doubt = context_.doubt_about(table_.quota_node_of(queue_).root); !doubt.empty()) {
      leave_in_doubt(result, claim, doubt);
      return;
    }
    // The queue's own come first, and there is at most one for each of its samples.
    constexpr std::size_t few = 4;
    const std::size_t most = context_.traffic(queue_).samples.size() + 1 + few;
    preemptors_ = find_preemptors(context_, queue_, nullptr, most);
    const bool has_all = preemptors_.size() < most;
    std::erase_if(preemptors_, [&](const Preemptor& preemptor) { return preemptor.queue == queue_; });
    ProofAttempt proof = has_all ? prove_keeps_quota(context_, queue_, preemptors_)
                                 : std::unexpected("several preemptions might add up");
    if (proof) {
      prove(result, claim, std::move(*proof));
    } else if (context_.options().refutes && (try_filling() || (is_demanded(result, context_) && search()))) {
      show(result);
    } else {
      leave_in_doubt(result, claim, proof.error());
    }
  }

 private:
  bool is_shown() const { return find_quota_loss(simulator_, queue_).has_value(); }

  /// The queue takes all that it can, with copies of a sample or with one job, and the preemptor wants its
  /// quota.
  bool try_filling() {
    std::vector<const Sample*> victims(std::from_range,
                                       context_.traffic(queue_).samples | std::views::take(2));
    std::erase_if(victims, [](const Sample* sample) { return !sample->is_let_in; });
    if (!context_.traffic(queue_).is_narrowed) victims.push_back(nullptr);
    const std::size_t tries = tries_for_each(table_.queues.size(), 3);
    for (const auto& [victim, preemptor] :
         std::views::cartesian_product(victims, preemptors_ | std::views::take(tries))) {
      if (preemptor.shared.empty()) continue;
      const FlavorResource x = std::ranges::max(preemptor.shared, {}, [&](FlavorResource each) {
        return std::pair(nominal_quota(table_, queue_, each).is_positive(),
                         interest_in(table_.resources[each.resource]));
      });
      simulator_.reset();
      victim != nullptr ? fill_with(simulator_, *victim)
                        : use_up(simulator_, queue_, x, preemptor.facts.victim_priority);
      if (!simulator_.has_settled()) continue;
      if (preemptor.sample != nullptr) {
        fill_with(simulator_, *preemptor.sample);
      } else if (const Amount owned = nominal_quota(table_, preemptor.queue, x);
                 owned.is_positive() && !owned.is_unlimited()) {
        simulator_.step(
            {make_job(context_, preemptor.queue, {{x, owned}}, preemptor.facts.workload_priority)});
      }
      if (is_shown()) return true;
    }
    return false;
  }

  bool search() {
    std::vector<QueueId> queues = {queue_};
    for (const Preemptor& preemptor : preemptors_) {
      if (!std::ranges::contains(queues, preemptor.queue)) queues.push_back(preemptor.queue);
      for (const FlavorResource x :
           preemptor.shared | std::views::take(tries_for_each(table_.queues.size(), 4))) {
        attempt_eviction(simulator_, queue_, nullptr, preemptor, x);
        if (is_shown()) return true;
      }
    }
    return search_at_random(simulator_, queues, table_.queues.size(), [&] { return is_shown(); });
  }

  void show(Result& result) {
    const auto is_made_up = [&] {
      return simulator_.script().jobs[find_quota_loss(simulator_, queue_)->victim].sample == nullptr;
    };
    if (const bool was_made_up = is_made_up(); !was_made_up || is_demanded(result, context_))
      simulator_.shrink([&] { return is_shown() && is_made_up() == was_made_up; });
    const QuotaLoss loss = *find_quota_loss(simulator_, queue_);
    const std::string& resource = table_.resources[loss.flavor_resource.resource];
    const std::string nominal = show_amount(nominal_quota(table_, queue_, loss.flavor_resource), resource);
    const std::string left = show_amount(loss.left, resource);
    show_violation(simulator_,
                   fmt::format("A victim goes whole, so the queue is left with {} of its {} {}.", left,
                               nominal, resource),
                   result);
    result.message = fmt::format(
        "queue `{}` can preempt queue `{}` down to {} of its nominal {} {}",
        table_.name_of(simulator_.script().jobs[simulator_.job_named(loss.eviction.preemptor)].queue),
        result.subject, left, nominal, resource);
    result.causes = {rule_behind(simulator_, loss.victim, loss.eviction)};
    result.cause = "a victim goes whole";
    std::get<Counterexample>(result.evidence).needs_made_up_rivals = is_made_up();
  }

  Simulator& simulator_;
  const VerificationContext& context_;
  const Table& table_;
  QueueId queue_;
  /// Of other queues.
  std::vector<Preemptor> preemptors_;
};

}  // namespace

void check_keeps_quota(WorkerPool& worker_pool, Report& report) {
  const auto task = [](std::size_t index, Simulator& simulator, std::vector<Result>& results) {
    const auto queue = static_cast<QueueId>(index);
    const VerificationContext& context = simulator.context();
    const Table::QuotaNode& quota_node = context.table().quota_node_of(queue);
    const auto is_owned = [](const Table::Quota& quota) { return quota.nominal.value.is_positive(); };
    if (!context.traffic(queue).is_live || !is_set(quota_node.parent) ||
        std::ranges::none_of(quota_node.quotas, is_owned) || !context.asks_about(quota_node.name))
      return;
    KeepsQuotaCheck(simulator, queue)
        .run(results.emplace_back(Check::KeepsQuota, SubjectKind::Queue, quota_node.name, quota_node.span,
                                  Level::Note));
  };
  worker_pool.share(Check::KeepsQuota, worker_pool.context().table().queues.size(), task, report);
}

}  // namespace kueuec::verifier
