#include "verifier/fixes/search.h"

#include "verifier/fixes/strategies.h"

namespace kueuec::fixes {

bool Search::find(Effort reserve) {
  was_cut_short_ = trials_->left() <= 0;
  if (was_cut_short_) return false;
  const RepairScope of_all(*context_, subjects_);
  trials_->turn_to(of_all);
  if (subjects_.size() > 1) try_strategies(of_all, Aim::AtAll, reserve);
  if (!has_free_candidate())
    try_strategies(RepairScope(*context_, subjects_.first(1)), Aim::AtTheFirst, reserve);
  tried_.clear();
  return !candidates_.empty();
}

std::optional<Remedy> Search::finish(Effort reserve) {
  trials_->turn_to(RepairScope(*context_, subjects_));
  ease_if_no_worse(*std::ranges::min_element(candidates_, {}, &Candidate::rank), reserve);
  if (best().side_effects.shuts_out) return std::nullopt;
  Remedy remedy{changes_of(best().repair_operators), {}, best().side_effects};
  remedy.mended = trials_->confirm(remedy.changes, best().mended);
  if (!std::ranges::contains(remedy.mended, subjects_.front())) return std::nullopt;
  return remedy;
}

/// A candidate that loses more is of no use, so its losses need not all be counted.
std::size_t Search::max_losses() const {
  return candidates_.empty() || best().side_effects.shuts_out ? std::numeric_limits<std::size_t>::max()
                                                              : best().side_effects.loss_count;
}

void Search::try_strategies(const RepairScope& scope, Aim aim, Effort reserve) {
  for (const RepairStrategy& strategy : strategies_for(*subjects_.front(), *context_)) {
    if (has_free_candidate() && (has_too_many_subjects_ || best().mended.size() == subjects_.size())) return;
    was_cut_short_ |= trials_->left() <= reserve;
    if (was_cut_short_ || (has_too_many_subjects_ && aim == Aim::AtAll)) return;
    try_repair_operators(repair_operators_for(strategy, scope), aim);
  }
  // Rules that Kueue lacks are for those who write the language, or have no other way.
  const std::string_view remedy = remedy_for(subjects_.front()->check);
  if (!remedy.empty() && !has_free_candidate() && trials_->left() > reserve &&
      (context_->options().welcomes_rules || candidates_.empty()))
    try_repair_operators(repair_operators_for(remedy, scope), aim);
  // A change may cost something only because it goes further than it must.
  for (Candidate& candidate : candidates_) {
    if (!has_free_candidate() && trials_->left() > reserve) ease_if_no_worse(candidate, reserve);
  }
}

void Search::try_repair_operators(RepairOperators repair_operators, Aim aim) {
  std::vector<Change> changes = changes_of(repair_operators);
  if (changes.empty() || std::ranges::contains(tried_, changes)) return;
  tried_.push_back(changes);
  if (!trials_->prove(changes, subjects_.first(1))) return;
  Candidate candidate{std::move(repair_operators), {subjects_.front()}};
  const std::optional<Mended> others =
      has_too_many_subjects_ ? std::nullopt : trials_->mended_by(changes, subjects_.subspan(1));
  has_too_many_subjects_ = !others;
  if (others) {
    candidate.mended.append_range(*others);
  } else if (aim == Aim::AtAll) {
    tried_.pop_back();
    return;
  }
  // A limit of 0 is a fix as it stands, but nobody would want a quota at the far end of its operator.
  // Stopping halfway would waste what was spent, so this may use up the reserve.
  if (std::ranges::any_of(candidate.repair_operators, &RepairOperator::sets_nominal_quota)) {
    candidate.is_eased = minimize_repair(candidate.repair_operators, candidate.mended, *trials_, 0);
    was_cut_short_ |= !candidate.is_eased;
    if (!candidate.is_eased) return;
    changes = changes_of(candidate.repair_operators);
  }
  candidate.side_effects = trials_->side_effects_of(changes, max_losses());
  candidates_.push_back(std::move(candidate));
}

void Search::ease_if_no_worse(Candidate& candidate, Effort reserve) {
  // Each operator takes a trial or two, so the budget would end long before so many did.
  constexpr std::size_t max_repair_operators = 500;
  if (candidate.is_eased || candidate.repair_operators.size() > max_repair_operators) return;
  Candidate eased = candidate;
  candidate.is_eased = eased.is_eased =
      minimize_repair(eased.repair_operators, eased.mended, *trials_, reserve);
  const std::vector<Change> changes = changes_of(eased.repair_operators);
  if (changes == changes_of(candidate.repair_operators)) return;
  eased.side_effects = trials_->side_effects_of(changes, max_losses());
  if (eased.rank() <= best().rank() &&
      eased.side_effects.unchecked.size() <= candidate.side_effects.unchecked.size())
    candidate = std::move(eased);
}

}  // namespace kueuec::fixes
