#pragma once

// Verifying changed policies, within a budget.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "verifier/fixes/change.h"
#include "verifier/fixes/repair_scope.h"

namespace kueuec::fixes {

/// Counts work and never reads a clock, so that no fix depends on the machine.
using Effort = std::int64_t;

/// What a change does to the results that were proved.
struct SideEffects {
  /// Subjects, by the words that say what becomes of them.
  std::map<std::string, std::vector<std::string>> losses;
  std::size_t loss_count = 0;
  /// A queue or a sample is no longer admitted at all, which would make any claim about it hollow.
  bool shuts_out = false;
  /// Those that the budget did not reach.
  std::vector<Check> unchecked;

  void add_loss(const std::string& what, std::string subject) {
    losses[what].push_back(std::move(subject));
    ++loss_count;
  }
};

/// Some of the subjects that were asked about.
using Mended = std::vector<const verifier::Result*>;

class Trials {
 public:
  /// `report` is of the context's policy and options, which must have a solver cache.
  Trials(const verifier::VerificationContext& context, const verifier::Report& report, Effort budget);

  /// The last trial may overdraw it.
  Effort left() const { return left_; }
  /// Later trials are about this event.
  void turn_to(const RepairScope& scope);

  /// Whether each subject is proved after the changes.
  bool prove(std::span<const Change> changes, Subjects subjects);
  /// Those that are. Nothing if they are too many for the budget.
  std::optional<Mended> mended_by(std::span<const Change> changes, Subjects subjects);
  /// Of subjects that were mended in a trial, which may leave out other trees, those that are in the whole.
  Mended confirm(std::span<const Change> changes, Subjects subjects);
  /// Stops once it has found more than `max_losses`.
  SideEffects side_effects_of(std::span<const Change> changes, std::size_t max_losses);

 private:
  /// What tells the results of one check apart: a cohort can have the name of a queue, and a queue can be the
  /// subject of several assertions.
  struct Key {
    std::string subject;
    SubjectKind kind;
    Span assertion;

    auto operator<=>(const Key&) const = default;
  };
  using Keys = std::set<Key>;
  /// Whether each was proved.
  using Verdicts = std::map<Key, bool>;

  static Key key_of(const verifier::Result& result);

  const Policy& policy_for(Check check, std::span<const Change> changes) const;
  /// Empty if the changes cannot be made. Nothing if it was given up, for having more subjects than the
  /// budget can pay for. Without `wanted`, it is for all of them.
  std::optional<Verdicts> run(const Policy& policy, std::span<const Change> changes, Check check,
                              const Keys* wanted);
  std::optional<Mended> mended_in(const Policy& policy, std::span<const Change> changes, Subjects subjects);
  const std::optional<Keys>& proved_before(Check check);
  void add_resources_cut_off(std::span<const Change> changes, SideEffects& effects);

  const verifier::VerificationContext& context_;
  Policy trees_;
  std::map<Check, std::optional<Keys>> proved_before_;
  Effort left_;
};

}  // namespace kueuec::fixes
