#include "tuner/search.h"

#include <ranges>

#include "simulator/parallel.h"
#include "simulator/perturbation.h"
#include "simulator/simulation.h"
#include "tuner/history_parts.h"
#include "tuner/proposer.h"
#include "tuner/values.h"

namespace kueuec::tuner {
namespace {

struct Stage {
  std::size_t candidates;
  std::size_t replications;
};
constexpr auto stages = std::to_array<Stage>({{12, 2}, {4, 5}, {2, 12}});
constexpr std::size_t all_replications = stages.back().replications;
/// A smaller gain is not worth a line of the diff.
constexpr double min_gain = 0.02;
/// Each limit that is added must gain this much. It takes sharing away, and fits the jobs of the past more
/// closely than those to come.
constexpr double price_of_a_limit = 0.05;

struct Candidate {
  Settings settings;
  Policy policy;
  /// For the first so many replications.
  std::vector<Score> scores;
  bool keeps_proofs = false;
  double penalty = 0;

  double mean(double Score::* figure, std::size_t count) const {
    double sum = 0;
    for (const Score& score : std::span(scores).first(count)) sum += score.*figure;
    return sum / static_cast<double>(count);
  }
  double cost() const { return mean(&Score::cost, scores.size()) + penalty; }
};

double penalty_for(std::span<const fixes::Change> changes, const Policy& given) {
  const auto adds_a_limit = [&](const fixes::Change& change) {
    const auto* quota = std::get_if<fixes::SetQuota>(&change.action);
    return quota != nullptr &&
           !quota_of(owner_in(given, change.target), quota->flavor, quota->resource, quota->field);
  };
  return price_of_a_limit * static_cast<double>(std::ranges::count_if(changes, adds_a_limit));
}

std::size_t default_budget(const simulator::Load& load) {
  constexpr std::size_t jobs_in_all = 10'000'000;
  return std::clamp<std::size_t>(jobs_in_all / load.arrivals.size(), 150, 1200);
}

class Search {
 public:
  Search(const Policy& given, const QuotaSpace& space, const ProofGuard& guard, const simulator::Load& load,
         const Options& options, SearchCounts& counts)
      : given_(given),
        space_(space),
        guard_(guard),
        periods_(periods_of(load)),
        options_(options),
        budget_(options.budget.value_or(default_budget(load))),
        counts_(counts),
        proposer_(space, options, guard.is_proved(Check::PreemptionCycle)),
        resource_(simulator::simulate(given, load, threads()).cluster.lead_resource()) {}

  Settings run(Settings start) && {
    tried_.push_back(changes_for(start, space_, given_));
    std::vector<Candidate> first = {{{}, given_}};
    if (!tried_.front().empty()) first.push_back({{}, with_changes(given_, tried_.front()).value()});
    simulate(first, all_replications);
    baseline_ = first.front();
    best_ = first.back();
    best_.settings = std::move(start);
    while (spent() < budget_) {
      std::vector<Candidate> candidates = propose();
      if (candidates.empty()) break;
      prune(candidates);
      race(candidates);
      accept_one_of(candidates);
    }
    return std::move(best_.settings);
  }

 private:
  unsigned threads() const { return options_.verification.threads; }
  /// A proof costs about as much as a simulation.
  std::size_t spent() const { return counts_.simulations + counts_.pruned; }

  /// Empty once it meets only what it has tried.
  std::vector<Candidate> propose() {
    constexpr std::size_t max_attempts = 300;
    const Score score = mean_of(best_.scores);
    std::vector<Candidate> candidates;
    for (std::size_t attempt = 0; attempt < max_attempts && candidates.size() < stages.front().candidates;
         ++attempt) {
      Settings settings = proposer_.propose(best_.settings, best_.policy, score);
      std::vector<fixes::Change> changes = changes_for(settings, space_, given_);
      const auto is_the_same = [&](const auto& other) { return std::ranges::is_permutation(changes, other); };
      if (std::ranges::any_of(tried_, is_the_same)) continue;
      if (std::optional<Policy> policy = with_changes(given_, changes))
        candidates.push_back({.settings = std::move(settings),
                              .policy = std::move(*policy),
                              .penalty = penalty_for(changes, given_)});
      tried_.push_back(std::move(changes));
    }
    counts_.candidates += candidates.size();
    return candidates;
  }

  void prune(std::vector<Candidate>& candidates) {
    simulator::for_each_index(
        candidates.size(), threads(),
        [&](std::size_t index) { return guard_.keeps_proofs(candidates[index].policy); },
        [&](std::size_t index, bool keeps) { candidates[index].keeps_proofs = keeps; });
    counts_.pruned += std::erase_if(candidates, std::not_fn(&Candidate::keeps_proofs));
  }

  /// Brings each up to so many replications. They must all have as many so far.
  void simulate(std::span<Candidate> candidates, std::size_t count) {
    if (candidates.empty()) return;
    const std::size_t known = candidates.front().scores.size();
    const std::size_t more = count - known;
    for (Candidate& candidate : candidates) candidate.scores.resize(count);
    const auto run = [&](std::size_t index) {
      const simulator::Simulator simulator(candidates[index / more].policy, periods_.front(),
                                           options_.delays);
      std::vector<Score> scores;
      for (const simulator::Load& period : periods_) {
        const simulator::Load load = perturbed(period, known + index % more);
        scores.push_back(score_of(simulator.run(load), load, resource_));
      }
      return mean_of(scores);
    };
    simulator::for_each_index(candidates.size() * more, threads(), run, [&](std::size_t index, Score score) {
      candidates[index / more].scores[known + index % more] = std::move(score);
      ++counts_.simulations;
      options_.on_progress("tuning", std::min(spent(), budget_), budget_);
    });
  }

  /// Whether it is better at the expense of what must not get worse. A job that never runs has no wait.
  bool does_harm(const Candidate& candidate) const {
    const auto rise = [&](double Score::* figure) {
      return candidate.mean(figure, candidate.scores.size()) -
             baseline_.mean(figure, candidate.scores.size());
    };
    // Without any slack, the noise alone would rule out every other candidate.
    const double slack = 1 + 0.05 * baseline_.mean(&Score::top_wait, all_replications);
    return rise(&Score::never_ran) > 1e-6 ||
           (options_.protects_top_priority && rise(&Score::top_wait) > slack);
  }

  /// Leaves the best first.
  void race(std::vector<Candidate>& candidates) {
    for (const Stage& stage : stages) {
      candidates.resize(std::min(candidates.size(), stage.candidates));
      simulate(candidates, stage.replications);
      // What changes nothing would only take the place of one that may.
      std::erase_if(candidates, [&](const Candidate& candidate) {
        return candidate.mean(&Score::cost, stage.replications) ==
               best_.mean(&Score::cost, stage.replications);
      });
      std::ranges::stable_sort(candidates, {}, [&](const Candidate& candidate) {
        return std::pair(does_harm(candidate), candidate.cost());
      });
    }
  }

  void accept_one_of(std::span<Candidate> candidates) {
    for (Candidate& candidate : candidates) {
      const double gain = best_.cost() - candidate.cost();
      if (gain < min_gain || does_harm(candidate)) continue;
      if (guard_.objection_to(candidate.policy)) {
        ++counts_.pruned;
        continue;
      }
      best_ = std::move(candidate);
      return;
    }
  }

  const Policy& given_;
  const QuotaSpace& space_;
  const ProofGuard& guard_;
  /// Each is scored by itself, so that one busy week does not decide everything.
  std::vector<simulator::Load> periods_;
  const Options& options_;
  std::size_t budget_;
  SearchCounts& counts_;
  Proposer proposer_;
  /// In which lost work is counted.
  std::string resource_;
  Candidate baseline_;
  Candidate best_;
  std::vector<std::vector<fixes::Change>> tried_;
};

}  // namespace

Settings search(const Policy& given, Settings start, const QuotaSpace& space, const ProofGuard& guard,
                const simulator::Load& load, const Options& options, SearchCounts& counts) {
  return Search(given, space, guard, load, options, counts).run(std::move(start));
}

}  // namespace kueuec::tuner
