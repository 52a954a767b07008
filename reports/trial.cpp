#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/text.h"
#include "compiler/jobs/workload_object.h"
#include "reports/simulation.h"
#include "reports/verdicts.h"
#include "runtime/scenario/outcome.h"
#include "verifier/context/jobs.h"

namespace kueuec::reports {
namespace {

using simulator::Trial;

std::vector<Label> lines_of(const Trial& trial) {
  std::vector<Label> lines = trial.lines;
  for (const Trial::Victim& victim : trial.victims) {
    if (!std::ranges::contains(lines, victim.rule.span, &Label::span)) lines.push_back(victim.rule);
  }
  std::ranges::stable_sort(lines, {}, &Label::span);
  return lines;
}

Value write_attempt(const FlavorAttempt& attempt, const Sources& sources) {
  const auto write_shortage = [&](const Shortage& shortage) {
    const auto show = [&](Amount amount) { return show_amount(amount, shortage.resource); };
    return Value::object({{"resource", shortage.resource},
                          {"requested", show(shortage.requested)},
                          {"available", show(shortage.available)},
                          {"ceiling", show(shortage.potential_available)},
                          {"message", describe(shortage)},
                          {"location", write_location(shortage.quota, sources)}});
  };
  return Value::object({{"podSet", attempt.pod_set},
                        {"flavor", attempt.flavor},
                        {"unsuitable", unless_empty(attempt.unsuitable)},
                        {"shortages", write_list(attempt.shortages, write_shortage)}});
}

}  // namespace

std::string as_text(const Trial& trial, const TextRenderer& renderer) {
  const std::string job = fmt::format("`{}` ({}, priority {})", trial.job.key(),
                                      verifier::describe_size(trial.job), trial.job.priority);
  std::string text =
      printable(trial.admission ? fmt::format("{} is admitted: {}", job, describe(*trial.admission))
                                : fmt::format("{} is not admitted, because {}", job, trial.why_not.summary)) +
      '\n';
  const auto add = [&](const std::string& line) { text += "    " + printable(line) + '\n'; };
  for (const FlavorAttempt& attempt : trial.why_not.attempts) {
    if (attempt.is_obstacle()) add(describe(attempt));
  }
  for (const std::string& obstacle : trial.obstacles) add(obstacle);
  for (const Trial::Borrowed& loan : trial.loans)
    add(fmt::format("the queue then borrows {} {} on `{}`", show_amount(loan.amount, loan.resource),
                    loan.resource, loan.flavor));
  for (const Trial::Victim& victim : trial.victims) {
    add(fmt::format("it preempts `{}` of queue `{}`, priority {} ({})", victim.workload, victim.queue,
                    victim.priority, spell(victim.reason)));
  }
  for (const std::string& check : trial.checks)
    add(fmt::format("it starts once admission check `{}` has passed", check));
  text += renderer.excerpts(lines_of(trial));
  for (const std::string& note : trial.notes) text += renderer.footnote("note", note);
  return text;
}

Value write_trial(const Trial& trial, const Sources& sources) {
  const auto write_victim = [](const Trial::Victim& victim) {
    return Value::object({{"workload", victim.workload},
                          {"queue", victim.queue},
                          {"priority", victim.priority},
                          {"reason", spell(victim.reason)}});
  };
  const auto write_loan = [](const Trial::Borrowed& loan) {
    return Value::object({{"flavor", loan.flavor},
                          {"resource", loan.resource},
                          {"amount", show_amount(loan.amount, loan.resource)}});
  };
  const auto write_line = [&](const Label& label) {
    return Value::object({{"location", write_location(label.span, sources)}, {"text", label.text}});
  };
  return Value::object(
      {{"job", trial.job.key()},
       {"queue", unless_empty(trial.queue)},
       {"priority", trial.job.priority},
       {"admitted", trial.admission.has_value()},
       {"admission", trial.admission.transform(write_admission).value_or(Value())},
       {"borrows", write_list(trial.loans, write_loan)},
       {"preempts", write_list(trial.victims, write_victim)},
       {"checks", write_list(trial.checks, std::identity())},
       {"reason", unless_empty(trial.why_not.summary)},
       {"flavors", write_list(trial.why_not.attempts, std::bind_back(write_attempt, std::cref(sources)))},
       {"obstacles", write_list(trial.obstacles, std::identity())},
       {"expectedStart", write_optional(trial.expected_start.transform(&Instant::str))},
       {"lines", write_list(lines_of(trial), write_line)},
       {"notes", write_list(trial.notes, std::identity())}});
}

}  // namespace kueuec::reports
