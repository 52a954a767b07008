#include "tuner/proof_guard.h"

#include <ranges>

#include "verifier/checks/claims.h"
#include "verifier/verifier.h"

namespace kueuec::tuner {

using verifier::Result;
using verifier::Verdict;

ProofGuard::ProofGuard(const verifier::VerificationContext& context, const verifier::Report& report)
    : context_(context), proving_(context.options()) {
  for (const Result& result : report.results) {
    Standing& standing = standings_[key_of(result)];
    standing.verdict = std::min(standing.verdict, result.verdict());
    if (result.verdict() != Verdict::Proved) standing.level = std::max(standing.level, result.level);
  }
  proving_.refutes = false;
  proving_.threads = 1;
  for (const std::string_view name : spellings(Check{})) {
    const Check check = *parse_spelling<Check>(name);
    const auto is_its_proof = [&](const Result& result) {
      return result.check == check && result.verdict() == Verdict::Proved;
    };
    if (check != Check::Assert && std::ranges::none_of(report.results, is_its_proof))
      proving_.levels[check] = std::nullopt;
  }
}

ProofGuard::Key ProofGuard::key_of(const Result& result) {
  // Other checks tell in the aspect how they fail, which a proof does not have.
  const bool is_own_question = result.check == Check::Assert || result.aspect == verifier::placement_aspect;
  return {result.check, result.subject_kind, result.subject, is_own_question ? result.aspect : ""};
}

bool ProofGuard::loses_proof(const Result& result) const {
  const auto before = standings_.find(key_of(result));
  return result.verdict() != Verdict::Proved && before != standings_.end() &&
         before->second.verdict == Verdict::Proved;
}

bool ProofGuard::is_new_finding(const Result& result) const {
  if (!result.is_finding() || result.level == Level::Note) return false;
  const auto before = standings_.find(key_of(result));
  return before == standings_.end() || result.verdict() < before->second.verdict ||
         result.level > before->second.level;
}

bool ProofGuard::must_be_mended(const Result& result) const {
  if (!result.is_finding() || result.verdict() != Verdict::Violated || result.level != Level::Error)
    return false;
  return result.check == Check::Assert || verifier::is_demanded(result, context_) ||
         (result.check == Check::OverCommit && result.subject_kind == SubjectKind::Flavor);
}

bool ProofGuard::keeps_proofs(const Policy& policy) const {
  return std::ranges::none_of(verifier::verify(policy, proving_).results,
                              std::bind_front(&ProofGuard::loses_proof, this));
}

std::optional<std::string> ProofGuard::objection_to(const Policy& policy) const {
  const verifier::Report report = verifier::verify(policy, context_.options());
  for (const Result& result : report.results) {
    if (loses_proof(result) || is_new_finding(result) || must_be_mended(result)) return result.message;
  }
  return std::nullopt;
}

std::size_t ProofGuard::proofs() const {
  return std::ranges::count(std::views::values(standings_), Verdict::Proved, &Standing::verdict);
}

bool ProofGuard::is_proved(Check check) const {
  return verifier::is_to_run(check, context_) && std::ranges::all_of(standings_, [&](const auto& entry) {
           return std::get<Check>(entry.first) != check || entry.second.verdict == Verdict::Proved;
         });
}

}  // namespace kueuec::tuner
