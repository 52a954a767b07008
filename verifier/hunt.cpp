#include "verifier/hunt.h"

#include "verifier/cheated.h"

namespace kueuec::verifier {
namespace {

constexpr HolderId any_loop = no_id<HolderId>;

// Events in a history, after those of `TurnResult`.
constexpr int admitted = 5;
constexpr int evicted = 6;

constexpr int longest_history = 10;
constexpr std::size_t first_plots = 60;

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
  // A story of ordinary jobs is the more convincing, so those get a start.
  using enum Playwright::Cast;
  const auto cast = jobs_ == Jobs::Samples ? Samples : spent_ < 1500 ? Ordinary : Unusual;
  std::shared_ptr<const Plot> plot;
  if (spent_ < first_plots || by_upsets_.empty() || dice_.one_in(12)) {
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
  std::vector<HolderId> owners;
  int most_upsets = 0;
  const bool has_settled = run.settle([&](const Decisions& decisions) {
    const auto add = [&](WorkloadId workload, int event) {
      History& history = histories[std::to_underlying(run.job_of(workload))];
      note(history, event, plot);
      most_upsets = std::max(most_upsets, history.upsets);
    };
    for (const WorkloadId workload : decisions.admitted) add(workload, admitted);
    for (const Preemption& preemption : decisions.preempted) add(preemption.victim, evicted);
    for (const WorkloadId workload : decisions.waiting) {
      const WaitState state = run.engine().wait_state(workload);
      add(workload, std::to_underlying(state.last_turn) + (state.scans.empty() ? 0 : evicted));
    }
    if (most_upsets > longest_history / 2) note_entitled(run, owners);
  });
  if (has_settled) {
    owners.clear();
    note_entitled(run, owners);
  } else if (!found_.contains(any_loop)) {
    owners.push_back(any_loop);
  }
  for (const HolderId owner : owners) {
    if (!met.contains(owner)) met.emplace(owner, run.script());
  }
  return has_settled;
}

void Hunt::note(History& history, int event, const std::shared_ptr<const Plot>& plot) {
  if (event == std::exchange(history.last, event) && event != std::to_underlying(TurnResult::Preempted))
    return;
  const bool is_upset = event != admitted && event > std::to_underlying(TurnResult::Reserved);
  history.upsets += is_upset ? 1 : 0;
  if (++history.length > longest_history) return;
  history.digest = history.digest * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(event);
  if (history.upsets == 0 && event != std::to_underlying(TurnResult::Reserved)) return;

  const auto [entry, is_new] = kept_.try_emplace(history.digest, plot);
  // Taking an equal's place lets the sizes drift.
  if (plot->size() <= entry->second->size()) entry->second = plot;
  if (!is_new) return;
  const auto tier = std::min(static_cast<std::size_t>(history.upsets), by_upsets_.size());
  if (tier == by_upsets_.size()) by_upsets_.emplace_back();
  by_upsets_[tier].push_back(history.digest);
}

void Hunt::note_entitled(const DryRun& run, std::vector<HolderId>& owners) const {
  const Table& table = world_.table();
  llvm::SmallVector<const Actor*, 8> waiting;
  for (const JobId job : run.jobs()) {
    if (run.is_waiting(job)) waiting.push_back(&run.actor(job));
  }
  for (const Actor* actor : waiting) {
    for (HolderId owner = table.queues[actor->job.queue].holder; is_set(owner);
         owner = table.holders[owner].parent) {
      const auto is_below = [&](const Actor* other) {
        return is_on_path(table, owner, table.queues[other->job.queue].holder);
      };
      if (std::ranges::count_if(waiting, is_below) > 1) break;
      if (!found_.contains(owner) && !std::ranges::contains(owners, owner) &&
          is_claim(table, actor->job, actor->spec) &&
          !find_home(run.engine(), actor->job.queue, owner, actor->demands).empty())
        owners.push_back(owner);
    }
  }
}

}  // namespace kueuec::verifier
