#include "verifier/fixes/search.h"

#include <ranges>

#include "verifier/fixes/tactics.h"

namespace kueuec::fixes {
namespace {

using verifier::Result;

/// Dials whose changes are proved to mend these subjects.
struct Candidate {
  Dials dials;
  Mended mended;
  SideEffects side_effects;
  bool is_least = false;

  bool costs_nothing() const { return side_effects.loss_count == 0; }
  /// Lower is better.
  auto rank() const {
    return std::tuple(side_effects.shuts_out, side_effects.loss_count, -std::ssize(mended));
  }
};

/// Turns dials back for as long as the subjects stay proved. Every setting that it keeps has been tried, so
/// a proof that is not monotone can make the result larger than need be, but never wrong.
class Easing {
 public:
  Easing(Candidate& candidate, Trials& trials, Effort reserve)
      : dials_(candidate.dials), subjects_(candidate.mended), trials_(trials), reserve_(reserve) {}

  /// Returns whether it got to the end within the budget.
  bool run() {
    const auto are_alike = [](const Dial& a, const Dial& b) {
      return a.first_change().target == b.first_change().target;
    };
    std::vector<std::span<Dial>> by_object;
    for (const auto alike : dials_ | std::views::chunk_by(are_alike)) by_object.emplace_back(alike);
    for (const std::span<Dial> alike : by_object | std::views::reverse) {
      if (alike.size() > 1) try_notch(alike, 0);
    }
    for (Dial& dial : dials_ | std::views::reverse) try_notch(std::span(&dial, 1), 0);
    for (Dial& dial : dials_ | std::views::reverse) bisect(dial);
    std::erase_if(dials_, [](const Dial& dial) { return dial.notch() == 0; });
    return is_complete_;
  }

 private:
  /// Leaves the dials as they were, unless that works.
  bool try_notch(std::span<Dial> some, Int128 notch) {
    if (some.front().notch() == notch) return true;
    is_complete_ &= trials_.left() > reserve_;
    if (!is_complete_) return false;
    std::vector<Int128> before;
    for (Dial& dial : some) {
      before.push_back(dial.notch());
      dial.turn_to(notch);
    }
    const std::vector<Change> changes = changes_of(dials_);
    if (!changes.empty() && trials_.prove(changes, likeliest_to_fail_first(some.front()))) return true;
    for (std::size_t index = 0; index < some.size(); ++index) some[index].turn_to(before[index]);
    return false;
  }

  std::vector<const Result*> likeliest_to_fail_first(const Dial& dial) const {
    std::vector<const Result*> subjects(subjects_.begin(), subjects_.end());
    std::ranges::stable_partition(subjects, [&](const Result* result) {
      return result->subject.substr(0, result->subject.find(':')) == dial.first_change().target.name;
    });
    return subjects;
  }

  /// Of a limit, often only the last notch works, and a dial from `unlimited` has billions. So the steps
  /// start small, and grow.
  void bisect(Dial& dial) {
    constexpr Int128 growth = 64;
    Int128 fails = 0;
    for (Int128 stride = dial.sets_nominal_quota() ? growth * growth : 1;
         dial.notch() - fails > 1 && is_complete_;) {
      const Int128 step = std::min(stride, (dial.notch() - fails) / 2);
      const Int128 notch = dial.notch() - step;
      if (!try_notch(std::span(&dial, 1), notch)) fails = notch;
      stride = step * growth;
    }
  }

  Dials& dials_;
  Subjects subjects_;
  Trials& trials_;
  Effort reserve_;
  bool is_complete_ = true;
};

enum class Aim : std::uint8_t { AtAll, AtTheFirst };

class Search {
 public:
  Search(Trials& trials, Effort reserve) : trials_(trials), reserve_(reserve) {}

  bool was_cut_short() const { return was_cut_short_; }
  bool has_free_candidate() const { return !candidates_.empty() && best().costs_nothing(); }

  /// Changes are aimed at all the subjects, or else at the first, which may mend others too.
  void try_tactics(const Scene& scene, Subjects subjects, Aim aim) {
    for (const Tactic& tactic : tactics_for(*subjects.front(), scene.world().given())) {
      if (has_free_candidate() && (has_too_many_subjects_ || best().mended.size() == subjects.size())) return;
      was_cut_short_ |= trials_.left() <= reserve_;
      if (was_cut_short_ || (has_too_many_subjects_ && aim == Aim::AtAll)) return;
      try_dials(dials_for(tactic, scene), subjects, aim);
    }
  }

  /// A change may cost something only because it goes further than it must.
  void ease_until_one_is_free() {
    for (Candidate& candidate : candidates_) {
      if (!has_free_candidate() && trials_.left() > reserve_) ease(candidate);
    }
  }

  const Candidate* finish() {
    if (candidates_.empty()) return nullptr;
    ease(*std::ranges::min_element(candidates_, {}, &Candidate::rank));
    return best().side_effects.shuts_out ? nullptr : &best();
  }

 private:
  const Candidate& best() const { return *std::ranges::min_element(candidates_, {}, &Candidate::rank); }

  std::size_t max_losses() const {
    return candidates_.empty() || best().side_effects.shuts_out ? std::numeric_limits<std::size_t>::max()
                                                                : best().side_effects.loss_count;
  }

  void try_dials(Dials dials, Subjects subjects, Aim aim) {
    std::vector<Change> changes = changes_of(dials);
    if (changes.empty() || std::ranges::contains(tried_, changes)) return;
    tried_.push_back(changes);
    if (!trials_.prove(changes, subjects.first(1))) return;
    Candidate candidate{std::move(dials), {subjects.front()}};
    const std::optional<Mended> others =
        has_too_many_subjects_ ? std::nullopt : trials_.mended_by(changes, subjects.subspan(1));
    has_too_many_subjects_ = !others;
    if (others) {
      candidate.mended.append_range(*others);
    } else if (aim == Aim::AtAll) {
      tried_.pop_back();
      return;
    }
    // Nobody would want a quota at the far end of its dial, whereas a limit of 0 is a fix as it stands.
    if (std::ranges::any_of(candidate.dials, &Dial::sets_nominal_quota)) {
      candidate.is_least = Easing(candidate, trials_, 0).run();
      was_cut_short_ |= !candidate.is_least;
      if (!candidate.is_least) return;
      changes = changes_of(candidate.dials);
    }
    candidate.side_effects = trials_.side_effects_of(changes, max_losses());
    candidates_.push_back(std::move(candidate));
  }

  void ease(Candidate& candidate) {
    // Each dial takes a trial or two, so the budget would end long before so many did.
    constexpr std::size_t max_dials = 500;
    if (std::exchange(candidate.is_least, true) || candidate.dials.size() > max_dials) return;
    Candidate eased = candidate;
    Easing(eased, trials_, reserve_).run();
    const std::vector<Change> changes = changes_of(eased.dials);
    if (changes == changes_of(candidate.dials)) return;
    eased.side_effects = trials_.side_effects_of(changes, max_losses());
    // Only a list that is no longer than the best is sure to be complete.
    if (eased.rank() <= best().rank() &&
        eased.side_effects.unchecked.size() <= candidate.side_effects.unchecked.size())
      candidate = std::move(eased);
  }

  Trials& trials_;
  Effort reserve_;
  std::vector<Candidate> candidates_;
  std::vector<std::vector<Change>> tried_;
  bool was_cut_short_ = false;
  bool has_too_many_subjects_ = false;
};

}  // namespace

Outcome search(const verifier::World& world, Subjects subjects, Trials& trials, Effort reserve) {
  if (trials.left() <= 0) return {.was_cut_short = true};
  const Scene of_all(world, subjects);
  trials.turn_to(of_all);
  Search search(trials, reserve);
  if (subjects.size() > 1) {
    search.try_tactics(of_all, subjects, Aim::AtAll);
    search.ease_until_one_is_free();
  }
  if (!search.has_free_candidate()) {
    search.try_tactics(Scene(world, subjects.first(1)), subjects, Aim::AtTheFirst);
    search.ease_until_one_is_free();
  }
  const Candidate* best = search.finish();
  if (!best) return {.was_cut_short = search.was_cut_short()};

  Remedy remedy{changes_of(best->dials), {}, best->side_effects};
  remedy.mended = trials.confirm(remedy.changes, best->mended);
  if (!std::ranges::contains(remedy.mended, subjects.front())) return {};
  return {std::move(remedy)};
}

}  // namespace kueuec::fixes
