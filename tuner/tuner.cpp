#include "tuner/tuner.h"

#include <fmt/format.h>

#include "simulator/simulation.h"
#include "tuner/history_parts.h"
#include "verifier/verifier.h"

namespace kueuec::tuner {
namespace {

using simulator::Effect;
using simulator::Load;
using simulator::Measure;

std::vector<QuotaMove> moves_in(const Allocation& quotas, const QuotaSpace& space) {
  std::vector<QuotaMove> moves;
  for (const QuotaPool& pool : space.pools()) {
    for (const HoldingId id : pool.holdings) {
      if (quotas[id] != space[id].given)
        moves.push_back({space[id].owner, pool.flavor, pool.resource, space[id].given, quotas[id]});
    }
  }
  return moves;
}

Advice judge(const Tuning& tuning, const Options& options) {
  const auto has = [&](Effect effect, const simulator::JobGroup& jobs,
                       std::initializer_list<Measure> measures) {
    return std::ranges::any_of(
        measures, [&](Measure measure) { return tuning.comparison.effect_on({jobs, measure}) == effect; });
  };
  const auto waits = {Measure::Wait95, Measure::MeanWait, Measure::NeverRan};
  const simulator::Figures& cluster = tuning.before.recorded.cluster;
  if (has(Effect::Worse, {}, waits) ||
      (options.protects_top_priority &&
       has(Effect::Worse, {.priority = cluster.by_priority.begin()->first}, waits)))
    return Advice::Harmful;
  const bool loses_less =
      tuning.comparison.effect_on({{}, Measure::Lost, cluster.lead_resource()}) == Effect::Better;
  return loses_less || has(Effect::Better, {}, waits) ? Advice::Change : Advice::NotConfirmed;
}

void try_on_held_out(const Policy& policy, const Options& options, Tuning& tuning) {
  const simulator::ReplicationOptions replication{
      options.replications.value_or(2 * default_replications(tuning.held_out, true)), options.delays,
      options.verification.threads};
  const std::size_t jobs = replication.count * tuning.held_out.arrivals.size();
  const auto run = [&](const Policy& subject, std::size_t done) {
    return replicate(subject, tuning.held_out, replication, [&](std::size_t ended) {
      options.on_progress("trying the result", done + ended, 2 * jobs);
    });
  };
  tuning.before = run(policy, 0);
  tuning.after =
      tuning.changes.empty() ? tuning.before : run(with_changes(policy, tuning.changes).value(), jobs);
  tuning.comparison = compare(tuning.before, tuning.after);
}

}  // namespace

std::expected<Tuning, Refusal> tune(const Policy& policy, const Load& history, Options options) {
  const Instant cut = history.arrivals[history.arrivals.size() * (100 - options.held_out_percent) / 100].at;
  if (cut == history.start()) {
    return std::unexpected(
        Refusal{"the history cannot be cut into a part to tune on and a later one to try the result on",
                "it needs more jobs, submitted at different times", true});
  }
  const Load seen = part_before(history, cut);
  const simulator::Simulation first = simulator::simulate(policy, seen, options.verification.threads);
  if (first.cluster.tally.waits.empty()) {
    return std::unexpected(
        Refusal{"no job of the history runs under this policy", "`kueuec simulate` says why", true});
  }

  smt::SolverCache solver_cache;
  options.verification.solver_cache = &solver_cache;
  const verifier::VerificationContext context(policy, options.verification);
  const verifier::Report report = verifier::verify(policy, options.verification);
  const ProofGuard guard(context, report);
  const QuotaSpace space(context, report, options.max_loss_percent);
  const std::optional<Allocation> quotas =
      options.dimensions.contains(Dimension::Quotas) ? space.nearest_feasible() : space.given();
  if (!quotas) {
    return std::unexpected(Refusal{
        fmt::format(
            "no quotas were found that keep the assertions, fit the nodes, and take at most {}% from anyone",
            options.max_loss_percent),
        "`kueuec verify` shows what is violated now; `--max-loss` lets more quota move"});
  }
  const std::vector<fixes::Change> mending = changes_for({*quotas}, space, policy);
  if (const auto objection = guard.objection_to(with_changes(policy, mending).value())) {
    return std::unexpected(
        Refusal{"there are no numbers to start from: " + *objection,
                "every assertion must hold and the quotas must fit the nodes; try `kueuec fix`"});
  }

  Tuning tuning{
      .seen_jobs = seen.arrivals.size(), .proofs = guard.proofs(), .held_out = part_after(history, cut)};
  tuning.held_out.origin = "at the end " + history.origin;
  const Settings best = search(policy, {*quotas}, space, guard, seen, options, tuning.counts);
  tuning.changes = changes_for(best, space, policy);
  tuning.moves = moves_in(best.quotas, space);
  try_on_held_out(policy, options, tuning);
  if (!tuning.changes.empty()) tuning.advice = mending.empty() ? judge(tuning, options) : Advice::Mend;
  return tuning;
}

}  // namespace kueuec::tuner
