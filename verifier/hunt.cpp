#include "verifier/hunt.h"

#include "verifier/cheated.h"
#include "verifier/openings.h"

namespace kueuec::verifier {
namespace {

constexpr HolderId any_loop = no_id<HolderId>;

constexpr int longest_history = 10;
// The plainer a story, the more it convinces, so each kind of plot gets a start on the next.
constexpr std::size_t first_plots = 60;
constexpr std::size_t ordinary_plots = 400;
constexpr std::size_t plots_of_one_pod_set = 1000;

enum class Event : std::uint8_t { Turn = 1, Admission, Eviction };

std::uint64_t code_of(Event event, auto detail, bool flag) {
  return (((static_cast<std::uint64_t>(detail) << 1) + (flag ? 1 : 0)) << 2) + std::to_underlying(event);
}

/// Each job that is the only one to wait at or below a holder, and fits its unused quota.
llvm::SmallVector<std::pair<JobId, HolderId>, 4> find_claims(const DryRun& run) {
  const Table& table = run.engine().table();
  llvm::SmallVector<JobId, 8> waiting;
  for (const JobId job : run.jobs()) {
    if (run.is_waiting(job)) waiting.push_back(job);
  }
  const auto holder_of = [&](JobId job) { return table.queues[run.actor(job).job.queue].holder; };
  llvm::SmallVector<std::pair<JobId, HolderId>, 4> claims;
  for (const JobId job : waiting) {
    const Actor& actor = run.actor(job);
    for (HolderId owner = holder_of(job); actor.is_claim && is_set(owner);
         owner = table.holders[owner].parent) {
      const auto is_other = [&](JobId other) {
        return other != job && is_on_path(table, owner, holder_of(other));
      };
      if (std::ranges::any_of(waiting, is_other) ||
          (owner != holder_of(job) && !is_set(table.holders[owner].parent)))
        break;
      if (!find_home(run.engine(), actor.job.queue, owner, actor.demands).empty())
        claims.emplace_back(job, owner);
    }
  }
  return claims;
}

}  // namespace

Hunt::Hunt(const World& world, std::vector<QueueId> queues, Jobs jobs, std::size_t budget, std::uint64_t seed)
    : world_(world),
      queues_(std::move(queues)),
      jobs_(jobs),
      budget_(budget),
      dice_(seed),
      playwright_(world, queues_, dice_) {}

bool Hunt::find(HolderId goal, Rehearsal& rehearsal) {
  const std::scoped_lock lock(mutex_);
  for (; !found_.contains(goal) && spent_ < budget_; ++spent_) try_one_plot(rehearsal);
  if (!found_.contains(goal)) return false;
  rehearsal.play(found_.at(goal));
  return true;
}

void Hunt::try_one_plot(Rehearsal& rehearsal) {
  using enum Playwright::Cast;
  auto cast = spent_ < std::min(ordinary_plots, budget_ / 3) ? Ordinary : Zeros;
  if (jobs_ == Jobs::Any && spent_ >= std::min(plots_of_one_pod_set, budget_ / 2)) cast = TwoPodSets;
  if (jobs_ == Jobs::Samples) cast = Samples;
  if (std::exchange(cast_, cast) != cast && cast > Ordinary)
    openings_.append_range(openings(world_, queues_, cast));
  std::shared_ptr<const Plot> plot;
  if (!openings_.empty()) {
    plot = std::make_shared<Plot>(std::move(openings_.back()));
    openings_.pop_back();
  } else if (spent_ < first_plots || by_upsets_.empty() || dice_.one_in(12)) {
    plot = std::make_shared<Plot>(playwright_.invent(cast));
  } else {
    const std::size_t upsets = std::max(dice_.below(by_upsets_.size()), dice_.below(by_upsets_.size()));
    plot = std::make_shared<Plot>(playwright_.vary(*kept_.at(dice_.pick(by_upsets_[upsets])), cast));
  }
  std::map<HolderId, Script> met;
  {
    DryRun run(rehearsal);
    met = play(plot, run);
  }
  for (auto& [goal, script] : met) {
    rehearsal.play(script);
    if (goal == any_loop ? !rehearsal.has_settled() : verifier::find_cheated(rehearsal, goal).has_value())
      found_.emplace(goal, std::move(script));
  }
}

std::map<HolderId, Script> Hunt::play(const std::shared_ptr<const Plot>& plot, DryRun& run) {
  std::map<HolderId, Script> met;
  std::size_t submitted = 0;
  bool has_arrivals = false;
  bool is_open = false;
  const auto end_step = [&] {
    has_arrivals = false;
    return !std::exchange(is_open, false) || settle(plot, run, met);
  };
  for (const Scene& scene : *plot) {
    if (scene.arrives) {
      for (std::size_t copy = 0; copy < scene.number; ++copy, ++submitted) run.submit(scene.arrives->actor);
      has_arrivals = is_open = true;
    } else if (const auto job = static_cast<JobId>(scene.number % std::max<std::size_t>(submitted, 1));
               submitted > 0 && run.is_present(job)) {
      if (has_arrivals && !end_step()) return met;
      run.finish(job);
      is_open = true;
    }
    if (scene.settles && !end_step()) return met;
  }
  end_step();
  return met;
}

bool Hunt::settle(const std::shared_ptr<const Plot>& plot, DryRun& run, std::map<HolderId, Script>& met) {
  llvm::SmallVector<History, 16> histories;
  for (const JobId job : run.jobs())
    histories.push_back({.digest = std::to_underlying(run.actor(job).job.queue) + 1U});
  History chain;
  // How often each owner's claimant was seen waiting after an eviction of it.
  std::map<HolderId, int> cheats;
  const bool has_settled = run.settle([&](const Decisions& decisions) {
    const auto history_of = [&](WorkloadId workload) -> History& {
      return histories[std::to_underlying(run.job_of(workload))];
    };
    const auto queue_of = [&](WorkloadId workload) {
      return std::to_underlying(run.actor(run.job_of(workload)).job.queue);
    };
    for (const WorkloadId workload : decisions.admitted)
      note(history_of(workload), code_of(Event::Admission, 0, false), 0, plot);
    for (const Preemption& preemption : decisions.preempted) {
      const std::uint64_t event = code_of(Event::Eviction, queue_of(preemption.preemptor), false);
      note(history_of(preemption.victim), event, 1, plot);
      note(chain, (event << 32) + queue_of(preemption.victim), 1, plot);
    }
    const auto is_upset = [&](WorkloadId workload) {
      return run.engine().wait_state(workload).last_turn >= TurnResult::Overtaken;
    };
    const bool is_eventful = chain.length > 0 || std::ranges::any_of(decisions.waiting, is_upset);
    const auto claims = is_eventful ? find_claims(run) : decltype(find_claims(run))();
    for (const WorkloadId workload : decisions.waiting) {
      const WaitState state = run.engine().wait_state(workload);
      const auto is_open_claim = [&](const auto& claim) {
        return claim.first == run.job_of(workload) && !found_.contains(claim.second);
      };
      const bool has_claim = std::ranges::any_of(claims, is_open_claim);
      const int upsets = (state.last_turn >= TurnResult::Overtaken ? 1 : 0) * (has_claim ? 2 : 1);
      const int detail = std::to_underlying(state.last_turn) * 2 + (state.scans.empty() ? 0 : 1);
      note(history_of(workload), code_of(Event::Turn, detail, has_claim), upsets, plot);
    }
    for (const auto& [job, owner] : claims) cheats[owner] += decisions.preempted.empty() ? 0 : 1;
  });

  std::vector<HolderId> goals;
  if (!has_settled) goals.push_back(any_loop);
  for (const auto& [owner, count] : cheats) {
    if (!has_settled && count >= 3) goals.push_back(owner);
  }
  for (const auto& [job, owner] : has_settled ? find_claims(run) : decltype(find_claims(run))())
    goals.push_back(owner);
  for (const HolderId goal : goals) {
    if (!found_.contains(goal) && !met.contains(goal)) met.emplace(goal, run.script());
  }
  return has_settled;
}

void Hunt::note(History& history, std::uint64_t event, int upsets, const std::shared_ptr<const Plot>& plot) {
  if ((event == std::exchange(history.last, event) && upsets == 0) || ++history.length > longest_history)
    return;
  history.upsets += upsets;
  history.digest = history.digest * 0x9e3779b97f4a7c15 + event;
  if (history.upsets == 0) return;

  const auto [entry, is_new] = kept_.try_emplace(history.digest, plot);
  // Taking an equal's place lets the sizes drift.
  if (plot->size() <= entry->second->size()) entry->second = plot;
  if (!is_new) return;
  const auto tier = std::min(static_cast<std::size_t>(history.upsets - 1), by_upsets_.size());
  if (tier == by_upsets_.size()) by_upsets_.emplace_back();
  by_upsets_[tier].push_back(history.digest);
}

}  // namespace kueuec::verifier
