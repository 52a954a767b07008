#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "verifier/fixes/minimize.h"

namespace kueuec::fixes {

struct Remedy {
  std::vector<Change> changes;
  /// The subjects that are proved after them, on the whole policy. The first is always among them.
  Mended mended;
  SideEffects side_effects;
};

/// Looks for the least change that mends some violations with one cause, and loses nothing that was proved.
///
/// It has two steps, so that a budget can pay for a fix to every cause before it pays for a smaller one. Each
/// leaves `reserve` of the budget to the other searches.
class Search {
 public:
  Search(const verifier::VerificationContext& context, Subjects subjects, Trials& trials)
      : context_(&context), subjects_(subjects), trials_(&trials) {}

  /// Returns whether any change works.
  bool find(Effort reserve);
  /// Makes the best of them as small as it can.
  std::optional<Remedy> finish(Effort reserve);

  /// Whether the budget ended it while there was more to try.
  bool was_cut_short() const { return was_cut_short_; }

 private:
  /// Dials whose changes are proved to mend these subjects.
  struct Candidate {
    RepairOperators repair_operators;
    Mended mended;
    SideEffects side_effects;
    bool is_eased = false;

    /// Lower is better.
    auto rank() const {
      return std::tuple(side_effects.shuts_out, side_effects.loss_count, -std::ssize(mended));
    }
  };

  /// A change that is aimed at the first subject may mend others too.
  enum class Aim : std::uint8_t { AtAll, AtTheFirst };

  const Candidate& best() const { return *std::ranges::min_element(candidates_, {}, &Candidate::rank); }
  bool has_free_candidate() const { return !candidates_.empty() && best().side_effects.loss_count == 0; }
  std::size_t max_losses() const;
  void try_strategies(const RepairScope& scope, Aim aim, Effort reserve);
  void try_repair_operators(RepairOperators repair_operators, Aim aim);
  void ease_if_no_worse(Candidate& candidate, Effort reserve);

  const verifier::VerificationContext* context_;
  Subjects subjects_;
  Trials* trials_;
  std::vector<Candidate> candidates_;
  std::vector<std::vector<Change>> tried_;
  bool was_cut_short_ = false;
  bool has_too_many_subjects_ = false;
};

}  // namespace kueuec::fixes
