#pragma once

// What the verifier demands of a tuned policy.

#include "verifier/context/context.h"

namespace kueuec::tuner {

/// Threads may share it.
class ProofGuard {
 public:
  /// `report` is of the context's policy and options.
  ProofGuard(const verifier::VerificationContext& context, const verifier::Report& report);

  /// Whether every proof still goes through. It looks for no counterexample, and so is quick.
  bool keeps_proofs(const Policy& policy) const;
  /// The message of a result that rules the policy out: a proof that is lost, a new warning or error, or a
  /// violation of an assertion or of the nodes, even an old one.
  std::optional<std::string> objection_to(const Policy& policy) const;

  std::size_t proofs() const;
  /// Whether no result of the check is unknown or violated.
  bool is_proved(Check check) const;

 private:
  /// What a result is about, whichever way it comes out.
  using Key = std::tuple<Check, SubjectKind, std::string, std::string>;
  /// The worst of the results with one key.
  struct Standing {
    verifier::Verdict verdict = verifier::Verdict::Proved;
    Level level = Level::Note;
  };

  static Key key_of(const verifier::Result& result);
  bool loses_proof(const verifier::Result& result) const;
  bool is_new_finding(const verifier::Result& result) const;
  bool must_be_mended(const verifier::Result& result) const;

  const verifier::VerificationContext& context_;
  std::map<Key, Standing> standings_;
  verifier::Options proving_;
};

}  // namespace kueuec::tuner
