#include "verifier/search/hunt.h"

#include <llvm/ADT/STLExtras.h>

#include "verifier/search/openings.h"
#include "verifier/stage/cheated.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t plots_for_a_hunt = 10'000;
/// For all the queues of a run together, unless that would leave each with too few.
constexpr std::size_t plots_for_a_run = 100'000;
constexpr std::size_t fewest_plots = 100;

// The plainer a story, the more it convinces, so each kind of plot gets a start on the next.
constexpr std::size_t ordinary_plots = 400;
constexpr std::size_t plots_of_one_pod_set = 1000;

constexpr int longest_history = 10;

enum class Event : std::uint8_t { Turn = 1, Admission, Eviction };

std::uint64_t code_of(Event event, auto detail, bool flag = false) {
  return (((static_cast<std::uint64_t>(detail) << 1) + (flag ? 1 : 0)) << 2) + std::to_underlying(event);
}

bool is_below(const DryRun& run, JobId job, HolderId owner) {
  const Table& table = run.engine().table();
  return is_on_path(table, owner, table.queues[run.actor(job).job.queue].holder);
}

/// The job that is the only one to wait at or below `owner`, if it fits its unused quota.
JobId find_claimant(const DryRun& run, HolderId owner) {
  JobId waiting = no_id<JobId>;
  for (const JobId job : run.jobs()) {
    if (is_below(run, job, owner) && run.is_waiting(job) && is_set(std::exchange(waiting, job)))
      return no_id<JobId>;
  }
  if (!is_set(waiting)) return waiting;
  const Actor& actor = run.actor(waiting);
  return actor.is_claim && !find_home(run.engine(), actor.job.queue, owner, actor.demands).empty()
             ? waiting
             : no_id<JobId>;
}

/// All of a small tree. In a wide one, the nearest neighbour with each habit that makes trouble, and then the
/// nearest.
std::vector<QueueId> company_of(const World& world, QueueId queue) {
  const std::vector<QueueId>& tree = world.live_queues(world.table().holder_of(queue).root);
  if (tree.size() <= small_tree) return tree;
  std::vector<QueueId> neighbours = neighbours_of(world, queue);
  std::ranges::rotate(neighbours, std::ranges::upper_bound(neighbours, queue));
  std::vector<QueueId> company = {queue};
  const auto add_nearest = [&](auto has) {
    const auto found = std::ranges::find_if(neighbours, [&](QueueId other) {
      return has(world.tenancy(other).habits) && !std::ranges::contains(company, other);
    });
    if (found != neighbours.end()) company.push_back(*found);
  };
  for (const auto habit : {&Habits::borrows, &Habits::evicts_others, &Habits::evicts_own})
    add_nearest(std::mem_fn(habit));
  add_nearest([](const Habits& habits) { return habits.is_among(Bookers::Standing); });
  add_nearest([](const Habits&) { return true; });
  std::ranges::sort(company);
  return company;
}

}  // namespace

Hunt::Hunt(Rehearsal& rehearsal, std::vector<QueueId> queues, Jobs jobs, Quarry quarry, std::uint64_t seed)
    : rehearsal_(rehearsal),
      world_(rehearsal.world()),
      queues_(std::move(queues)),
      jobs_(jobs),
      quarry_(std::move(quarry)),
      dice_(seed),
      playwright_(world_, queues_, dice_) {}

bool Hunt::run(std::size_t plots) {
  using enum Playwright::Cast;
  auto cast = jobs_ == Jobs::Samples ? Samples : Ordinary;
  const auto widen_to = [&](Playwright::Cast wider) {
    openings_.append_range(openings(world_, queues_, cast = wider));
  };
  for (std::size_t played = 0; played < plots; ++played) {
    if (jobs_ >= Jobs::OnePodSet && played == std::min(ordinary_plots, plots / 3)) widen_to(Zeros);
    if (jobs_ == Jobs::Any && played == std::min(plots_of_one_pod_set, plots / 2)) widen_to(TwoPodSets);
    plot_ = std::make_shared<Plot>(next_plot(cast));
    if (std::optional<Script> script = play()) {
      rehearsal_.play(std::move(*script));
      if (is_caught()) return true;
    }
  }
  return false;
}

bool Hunt::is_caught() {
  return (quarry_.loop && !rehearsal_.has_settled()) ||
         std::ranges::any_of(quarry_.cheated,
                             [&](HolderId owner) { return find_cheated(rehearsal_, owner).has_value(); });
}

Plot Hunt::next_plot(Playwright::Cast cast) {
  if (!openings_.empty()) {
    Plot opening = std::move(openings_.back());
    openings_.pop_back();
    return opening;
  }
  // While little is kept, more is to be gained from a fresh start.
  if (by_upsets_.empty() || dice_.one_in(std::min<std::size_t>(kept_.size() / 4 + 2, 12)))
    return playwright_.invent(cast);
  const std::size_t upsets = std::max(dice_.below(by_upsets_.size()), dice_.below(by_upsets_.size()));
  return playwright_.vary(*kept_.at(dice_.pick(by_upsets_[upsets])), cast);
}

std::optional<Script> Hunt::play() {
  DryRun run(rehearsal_);
  std::size_t submitted = 0;
  bool has_arrivals = false;
  bool is_open = false;
  bool succeeds = false;
  const auto goes_on_after_step = [&] {
    has_arrivals = false;
    bool has_settled = true;
    if (std::exchange(is_open, false)) std::tie(succeeds, has_settled) = settle(run);
    return has_settled && !succeeds;
  };
  for (const Scene& scene : *plot_) {
    if (scene.arrives) {
      for (std::size_t copy = 0; copy < scene.number; ++copy, ++submitted) run.submit(scene.arrives->actor);
      has_arrivals = is_open = true;
    } else if (const auto job = static_cast<JobId>(scene.number % std::max<std::size_t>(submitted, 1));
               submitted > 0 && run.is_present(job)) {
      if (has_arrivals && !goes_on_after_step()) break;
      run.finish(job);
      is_open = true;
    }
    if (scene.settles && !goes_on_after_step()) break;
  }
  goes_on_after_step();
  return succeeds ? std::optional(run.script()) : std::nullopt;
}

std::pair<bool, bool> Hunt::settle(DryRun& run) {
  constexpr int in_full = 2 * longest_history;
  constexpr int a_little = 3;
  llvm::SmallVector<History, 16> histories;
  for (const JobId job : run.jobs()) {
    const bool is_hunted =
        quarry_.loop || std::ranges::any_of(quarry_.cheated, std::bind_front(is_below, std::cref(run), job));
    histories.push_back({std::to_underlying(run.actor(job).job.queue) + 1U, is_hunted ? in_full : a_little});
  }
  const auto history_of = [&](WorkloadId workload) -> History& {
    return histories[std::to_underlying(run.job_of(workload))];
  };
  const auto queue_of = [&](WorkloadId workload) {
    return std::to_underlying(run.actor(run.job_of(workload)).job.queue);
  };
  const auto find_claimants = [&] {
    llvm::SmallVector<JobId, 4> claimants;
    for (const HolderId owner : quarry_.cheated) claimants.push_back(find_claimant(run, owner));
    llvm::erase(claimants, no_id<JobId>);
    return claimants;
  };
  History chain{.weight = quarry_.loop ? in_full : 2 * a_little};
  int evictions_before_a_claimant = 0;

  const bool has_settled = run.settle([&](const Decisions& decisions) {
    for (const WorkloadId workload : decisions.admitted)
      note(history_of(workload), code_of(Event::Admission, 0), 0);
    for (const Preemption& preemption : decisions.preempted) {
      const std::uint64_t event = code_of(Event::Eviction, queue_of(preemption.preemptor));
      note(history_of(preemption.victim), event, 1);
      note(chain, (event << 32) + queue_of(preemption.victim), 1);
    }
    const auto claimants = find_claimants();
    evictions_before_a_claimant += !claimants.empty() && !decisions.preempted.empty() ? 1 : 0;
    for (const WorkloadId workload : decisions.waiting) {
      const WaitState state = run.engine().wait_state(workload);
      const bool has_claim = std::ranges::contains(claimants, run.job_of(workload));
      const int upsets = (state.last_turn >= TurnResult::Overtaken ? 1 : 0) * (has_claim ? 2 : 1);
      const int detail = std::to_underlying(state.last_turn) * 2 + (state.scans.empty() ? 0 : 1);
      note(history_of(workload), code_of(Event::Turn, detail, has_claim), upsets);
    }
  });
  return {has_settled ? !find_claimants().empty() : quarry_.loop || evictions_before_a_claimant >= 3,
          has_settled};
}

void Hunt::note(History& history, std::uint64_t event, int upsets) {
  if ((event == std::exchange(history.last, event) && upsets == 0) || ++history.length > longest_history)
    return;
  history.upsets += upsets;
  history.digest = history.digest * 0x9e3779b97f4a7c15 + event;
  if (history.upsets == 0) return;

  const auto [entry, is_new] = kept_.try_emplace(history.digest, plot_);
  // Taking an equal's place lets the sizes drift.
  if (plot_->size() <= entry->second->size()) entry->second = plot_;
  if (!is_new) return;
  const auto tier =
      std::min(static_cast<std::size_t>(std::min(history.upsets, history.weight) - 1), by_upsets_.size());
  if (tier == by_upsets_.size()) by_upsets_.emplace_back();
  by_upsets_[tier].push_back(history.digest);
}

bool hunt_around(Rehearsal& rehearsal, QueueId queue, Hunt::Jobs jobs, Hunt::Quarry quarry) {
  const World& world = rehearsal.world();
  std::vector<QueueId> company = company_of(world, queue);
  std::size_t plots =
      std::clamp(plots_for_a_run / world.table().queues.size(), fewest_plots, plots_for_a_hunt);
  if (std::ranges::all_of(company, [&](QueueId other) { return world.tenancy(other).is_narrowed; })) {
    jobs = Hunt::Jobs::Samples;
  } else if (jobs == Hunt::Jobs::Samples && !world.options().only_samples) {
    // A hunt among any jobs follows, so this one only decides the level.
    plots /= 4;
  }
  if (!quarry.loop) company.insert(company.end(), company.size() / 3, queue);
  return Hunt(rehearsal, std::move(company), jobs, std::move(quarry)).run(plots);
}

}  // namespace kueuec::verifier
