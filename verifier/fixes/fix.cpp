#include "verifier/fixes/fix.h"

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "verifier/findings.h"
#include "verifier/fixes/editor.h"
#include "verifier/fixes/search.h"
#include "verifier/fixes/strategies.h"

namespace kueuec::verifier {
namespace {

using fixes::Effort;

/// Proofs about samples take longer in any case, and whoever asks for one check can wait a little.
bool is_patient(const Options& options) { return !options.checks.empty() || options.only_samples; }

Effort budget_for(const Policy& policy, const Options& options) {
  constexpr Effort least = 200'000;
  constexpr Effort ample = 6 * least;
  constexpr Effort for_each_queue = 800;
  // A small policy is verified in the blink of an eye, and its fixes must not spoil that.
  constexpr Effort queues_of_a_small_one = 12;
  const Effort queues = std::ssize(policy.queues);
  // A cycle graph has victims that are still stopping, and so a trial among samples can take half of `ample`.
  const Effort patient = options.only_samples && options.timing == Timing::Any ? 4 * ample : ample;
  const Effort fixed =
      is_patient(options) ? patient : std::clamp(least * queues / queues_of_a_small_one, least, ample);
  return fixed + for_each_queue * queues;
}

bool is_unknown(const SameCause& finding) { return finding.front()->verdict() == Verdict::Unknown; }

/// For an `unknown`, the fix is the change that would settle it. None helps with what is not modelled.
bool deserves_a_search(const SameCause& finding) {
  const Result& result = *finding.front();
  return is_unknown(finding) ? !result.covered.empty() : result.level != Level::Note;
}

std::vector<std::string> caveats_of(const fixes::Remedy& remedy, const SameCause& finding) {
  constexpr std::size_t max_names = 4;
  std::vector<std::string> caveats;
  if (remedy.mended.size() < finding.size()) {
    std::vector<std::string> names;
    names.reserve(remedy.mended.size());
    for (const Result* result : remedy.mended) names.push_back(ticked(result->subject));
    caveats.push_back("this is proved to mend only " + join_words(names, "and", max_names));
  }
  for (auto [what, names] : remedy.side_effects.losses) {
    std::ranges::transform(names, names.begin(), ticked);
    caveats.push_back(fmt::format("in return, {} {}", what, join_words(names, "and", max_names)));
  }
  std::vector<std::string> unchecked;
  unchecked.reserve(remedy.side_effects.unchecked.size());
  for (const Check check : remedy.side_effects.unchecked) unchecked.emplace_back(spell(check));
  if (!unchecked.empty())
    caveats.push_back(
        fmt::format("verify again afterwards: its effect on {} was not checked", join_words(unchecked)));
  return caveats;
}

Fix present(const fixes::Remedy& remedy, const SameCause& finding, fixes::Editor& editor) {
  constexpr std::size_t length_beside_edits = 200;
  constexpr std::size_t length_alone = 1'000;
  Fix fix{.caveats = caveats_of(remedy, finding)};
  const bool takes_rules = std::holds_alternative<fixes::UsePolicy>(remedy.changes.front().action);
  if (takes_rules)
    fix.caveats.emplace_back("Kueue has no such rules, so this takes a `.kq` file and `kueuec run --table`");
  if (editor.is_spent()) {
    fix.caveats.emplace_back("the input is too large to check an edit for every fix");
  } else {
    fix.edits = editor.edits_for(remedy.changes);
    // Whoever makes the change by hand should look out for what else uses the same text.
    if (fix.edits.empty() && !takes_rules)
      fix.caveats.emplace_back("no edit was found that changes this and nothing else");
  }
  fix.words = fixes::in_words(remedy.changes, fix.edits.empty() ? length_alone : length_beside_edits);
  return fix;
}

}  // namespace

Report verify_and_fix(const Policy& policy, const Sources& sources, std::span<const InputFile> inputs,
                      Options options) {
  smt::SolverCache solver_cache;
  if (!options.solver_cache) options.solver_cache = &solver_cache;
  return add_fixes(verify(policy, options), policy, sources, inputs, options);
}

Report add_fixes(Report report, const Policy& policy, const Sources& sources,
                 std::span<const InputFile> inputs, Options options) {
  options.welcomes_rules = std::ranges::any_of(policy.queues, [&](const Queue& queue) {
    return !queue.rules.empty() ||
           (queue.meta.span.is_known() && is_language_file(sources.name(queue.meta.span.file)));
  });
  std::vector<SameCause> findings = group_by_cause(report.results);
  std::erase_if(findings, std::not_fn(deserves_a_search));
  if (findings.empty()) return report;
  std::ranges::stable_partition(findings, std::not_fn(is_unknown));

  const VerificationContext context(policy, options);
  std::erase_if(findings, [&](const SameCause& finding) {
    return fixes::strategies_for(*finding.front(), context).empty() &&
           fixes::remedy_for(finding.front()->check).empty();
  });
  fixes::Trials trials(context, report, budget_for(policy, options));
  std::vector<std::pair<const SameCause*, fixes::Search>> fruitful;
  std::size_t cut_short = 0;
  // Each is proved once more on the whole policy, whatever is left of the budget by then.
  constexpr std::size_t max_fixes = 25;
  for (const SameCause& finding : findings) {
    if (fruitful.size() == max_fixes) {
      ++cut_short;
      continue;
    }
    fixes::Search search(context, finding, trials);
    // One that has no fix must not use up what the next needs.
    if (search.find(&finding == &findings.back() ? 0 : trials.left() / 3)) {
      fruitful.emplace_back(&finding, std::move(search));
    } else if (search.was_cut_short()) {
      ++cut_short;
    }
  }
  fixes::Editor editor(policy, sources, inputs);
  for (Effort sharers = std::ssize(fruitful); auto& [finding, search] : fruitful) {
    const Effort left = std::max<Effort>(trials.left(), 0);
    const std::optional<fixes::Remedy> remedy = search.finish(left - left / sharers--);
    if (!remedy) continue;
    const auto fix = std::make_shared<Fix>(present(*remedy, *finding, editor));
    if (!options.cluster.empty())
      fix->caveats.push_back(
          fmt::format("this is verified for `{}` only; if other clusters read the same lines, verify again",
                      options.cluster));
    for (const Result* result : remedy->mended) report.results[result - report.results.data()].fix = fix;
  }
  if (cut_short > 0) {
    report.notes.push_back(fmt::format(
        "the search for a fix was cut short for {}{}", count_of(cut_short, "finding"),
        is_patient(options) || fruitful.size() == max_fixes ? "" : "; it goes further under `--check`"));
  }
  return report;
}

}  // namespace kueuec::verifier
