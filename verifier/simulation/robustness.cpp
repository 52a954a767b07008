#include "verifier/simulation/robustness.h"

#include <ranges>

namespace kueuec::verifier {
namespace {

using Stops = Schedule::Stops;

/// Kueue's, where victims have slow pods, and where they have quick ones.
constexpr std::array live_schedules = {Schedule{Stops::OneByOne, 1}, Schedule{Stops::InQuickSuccession, 1}};
/// Victims that are gone within one cycle, so that many cycles go by before the requeue.
constexpr Schedule quickest_live_schedule{Stops::AtOnce, 8};

enum class StopOrder : std::uint8_t { AsWritten, OldestFirst, NewestFirst };

Script under(Script script, Schedule schedule, StopOrder order = StopOrder::AsWritten) {
  script.schedule = schedule;
  constexpr std::size_t longest = 8;
  if (order == StopOrder::AsWritten) return script;
  for (const JobId job : script.jobs.ids()) {
    // The last few jobs are the ones that are evicted.
    const std::size_t from_last = std::min(script.jobs.size() - 1 - std::to_underlying(job), longest);
    script.jobs[job].stop_delay =
        static_cast<std::uint8_t>(order == StopOrder::NewestFirst ? from_last : longest - from_last);
  }
  return script;
}

/// Copies of one job stay together, since only the first is its queue's head. So do the jobs that already
/// run.
Script with_events_apart(Script script) {
  const auto are_copies = [&](JobId a, JobId b) {
    const Job& first = script.jobs[a];
    const Job& second = script.jobs[b];
    if (first.admission != nullptr || second.admission != nullptr)
      return first.admission != nullptr && second.admission != nullptr;
    return first.queue == second.queue && first.sample == second.sample &&
           first.made_up.priority == second.made_up.priority &&
           (first.sample != nullptr || first.made_up.pod_sets.front().pod.containers.front().requests ==
                                           second.made_up.pod_sets.front().pod.containers.front().requests);
  };
  for (const Script::Step& step : std::exchange(script.steps, {})) {
    for (const JobId job : step.finish) script.steps.push_back({.finish = {job}});
    for (const FinishedPods& pods : step.finish_pods) script.steps.push_back({.finish_pods = {pods}});
    for (const auto copies : step.submit | std::views::chunk_by(are_copies))
      script.steps.push_back({.submit = {copies.begin(), copies.end()}});
    if (!step.is_empty()) script.steps.back().is_cut_short = step.is_cut_short;
  }
  return script;
}

class Minimizer {
 public:
  Minimizer(Simulator& simulator, const std::function<bool()>& is_shown)
      : simulator_(simulator), is_shown_(is_shown) {}

  Counterexample run() {
    if (std::optional<Script> live = find_live_variant(original_)) return shrink_live(std::move(*live));
    simulator_.play(std::move(original_));
    simulator_.shrink(is_shown_);
    // With fewer jobs, there is less to go wrong.
    const Script shrunk = simulator_.script();
    if (std::optional<Script> live = find_live_variant(shrunk)) return shrink_live(std::move(*live));
    if (!shows(under(shrunk, {}))) simulator_.play(shrunk);
    Counterexample counterexample = needs_of(simulator_);
    counterexample.needs_coincidence = true;
    return counterexample;
  }

  bool happens_live() { return find_live_variant(original_).has_value(); }

 private:
  bool shows(Script script) {
    simulator_.play(std::move(script));
    return is_shown_();
  }

  /// Where nobody is evicted and nothing ends, there is nothing for a schedule to decide.
  bool has_timing() const {
    const auto evicts = [](const Simulator::StepRecord& record) { return !record.outcome.preempted.empty(); };
    const auto frees = [](const Script::Step& step) {
      return !step.finish.empty() || !step.finish_pods.empty();
    };
    return std::ranges::any_of(simulator_.records(), evicts) ||
           std::ranges::any_of(simulator_.script().steps, frees);
  }

  /// Under `--timing instant`, a violation must also happen there.
  bool is_allowed(const Script& script) {
    return !simulator_.context().is_instant() || shows(under(script, {}));
  }

  std::optional<Script> find_live_variant(const Script& script) {
    const Script apart = with_events_apart(script);
    if (!is_allowed(apart)) return std::nullopt;
    for (const Schedule schedule : live_schedules) {
      for (const StopOrder order : {StopOrder::AsWritten, StopOrder::OldestFirst, StopOrder::NewestFirst}) {
        if (Script variant = under(apart, schedule, order); shows(variant) && !simulator_.has_race())
          return variant;
        if (!has_timing()) return std::nullopt;
      }
    }
    return std::nullopt;
  }

  bool survives_every_schedule(const Script& script) {
    if (!shows(under(script, {}))) return false;
    return !has_timing() || (shows(under(script, quickest_live_schedule)) &&
                             std::ranges::all_of(live_schedules, [&](Schedule live) {
                               return shows(under(script, live, StopOrder::OldestFirst)) &&
                                      shows(under(script, live, StopOrder::NewestFirst));
                             }));
  }

  Counterexample shrink_live(Script script) {
    const bool is_timeless = survives_every_schedule(script);
    simulator_.play(is_timeless ? under(std::move(script), {}) : std::move(script));
    simulator_.shrink([&] {
      if (!is_shown_()) return false;
      if (is_timeless ? !has_timing() : !simulator_.context().is_instant()) return true;
      const Script candidate = simulator_.script();
      return (is_timeless ? survives_every_schedule(candidate) : is_allowed(candidate)) && shows(candidate);
    });
    if (is_timeless) return needs_of(simulator_);

    const Script shrunk = simulator_.script();
    const bool happens_at_once = shows(under(shrunk, {}));
    const bool happens_with_quick_victims = happens_at_once || shows(under(shrunk, quickest_live_schedule));
    const bool is_told_instant = simulator_.context().is_instant() || survives_every_schedule(shrunk);
    simulator_.play(is_told_instant ? under(shrunk, {}) : shrunk);
    Counterexample counterexample = needs_of(simulator_);
    counterexample.needs_slow_victims = !happens_with_quick_victims;
    counterexample.needs_late_requeue = happens_with_quick_victims && !happens_at_once;
    return counterexample;
  }

  Simulator& simulator_;
  const std::function<bool()>& is_shown_;
  Script original_ = simulator_.script();
};

}  // namespace

Counterexample needs_of(const Simulator& simulator) {
  const Script& script = simulator.script();
  return {
      .needs_slow_victims = script.schedule.has_slow_victims(),
      .needs_late_requeue = script.schedule.requeue_delay > 0,
      .needs_finished_pods =
          !std::ranges::all_of(script.steps, std::ranges::empty, &Script::Step::finish_pods),
      .needs_partial_admission = std::ranges::any_of(script.jobs, &Job::accepts_partial_admission) &&
                                 std::ranges::none_of(simulator.context().samples(), &Sample::is_elastic)};
}

bool happens_live(Simulator& simulator, const std::function<bool()>& is_shown) {
  return Minimizer(simulator, is_shown).happens_live();
}

Counterexample minimize(Simulator& simulator, const std::function<bool()>& is_shown) {
  return Minimizer(simulator, is_shown).run();
}

}  // namespace kueuec::verifier
