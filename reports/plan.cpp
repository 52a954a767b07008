#include "reports/plan.h"

#include <ranges>

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/text.h"
#include "verifier/fixes/remedy.h"

namespace kueuec::reports {
namespace {

std::size_t count_findings(const verifier::Report& report) {
  return std::ranges::count_if(report.results, [](const verifier::Result& result) {
    return result.is_finding() && result.level != Level::Note;
  });
}

std::string plain_line(std::string_view indent, std::string_view title, std::string_view text) {
  return fmt::format("{}{} {}\n", indent, title, printable(text));
}

std::string tell(const fixes::Advice& advice, Length length) {
  const verifier::Result& result = advice.result;
  std::string text = plain_line(
      "",
      fmt::format("{} {}[{}]:", advice.taken ? "mends" : "leaves", spell(result.level), spell(result.check)),
      advice.subjects > 1 ? fmt::format("{} (and {} more)", result.message, advice.subjects - 1)
                          : result.message);
  for (std::size_t index = 0; index < advice.fixes.size(); ++index) {
    const verifier::Fix& fix = advice.fixes[index];
    const std::string number = advice.fixes.size() > 1 ? fmt::format(" {}", index + 1) : "";
    text += plain_line(index == advice.taken ? "  * " : "    ", fmt::format("{}{}:", fix.title(), number),
                       length == Length::Full ? fixes::in_words(fix.changes, SIZE_MAX) : fix.words);
    if (fix.price) text += plain_line("      ", "price:", fix.price->str());
    for (const std::string& caveat : fix.caveats) text += plain_line("      ", "note:", caveat);
  }
  if (advice.fixes.empty())
    text +=
        result.help.empty() ? "    no fix was found\n" : plain_line("    ", "no fix was found;", result.help);
  return text + '\n';
}

std::string conclude(const ClusterPlan& cluster) {
  const fixes::Plan& plan = cluster.plan;
  const std::string lead = cluster.cluster.empty() ? "" : fmt::format("in `{}`, ", cluster.cluster);
  const std::size_t before = count_findings(plan.before);
  std::string text;
  if (std::ranges::none_of(plan.advice,
                           [](const fixes::Advice& advice) { return advice.taken.has_value(); })) {
    text = lead + (before == 0 ? "there is nothing to mend" : "no fix is taken");
    return printable(text) + '\n';
  }
  text = printable(fmt::format("{}verified again: errors and warnings go from {} to {}", lead, before,
                               count_findings(plan.after))) +
         '\n';
  if (plan.price) text += plain_line("", "price of it all:", plan.price->str());
  for (const std::string& loss : losses_in_words(plan.side_effects)) text += plain_line("", "trade:", loss);
  for (const std::string& note : plan.side_effects.notes) text += plain_line("", "new note:", note);
  return text;
}

Value write_advice(const fixes::Advice& advice) {
  const verifier::Result& result = advice.result;
  return Value::object(
      {{"check", spell(result.check)},
       {"subject", result.subject},
       {"subjects", advice.subjects},
       {"level", spell(result.level)},
       {"verdict", spell(result.verdict())},
       {"message", result.message},
       {"taken", advice.taken ? Value(*advice.taken + 1) : Value()},
       {"fixes", Value::Array(std::from_range, std::views::transform(advice.fixes, write_fix))}});
}

Value as_list(std::span<const std::string> texts) { return Value::Array(std::from_range, texts); }

}  // namespace

std::string as_text(const Mending& mending, Length length) {
  std::string text;
  bool has_trade_left = false;
  bool has_costly_left = false;
  for (const ClusterPlan& cluster : mending.plans) {
    constexpr std::size_t max_without_fix = 3;
    std::map<Check, std::size_t> without_fix;
    for (const fixes::Advice& advice : cluster.plan.advice) {
      if (!advice.fixes.empty() || length == Length::Full ||
          ++without_fix[advice.result.check] <= max_without_fix)
        text += tell(advice, length);
      has_costly_left |= !advice.taken && std::ranges::any_of(advice.fixes, [](const verifier::Fix& fix) {
        return fix.is_costly && fix.price->is_of_history;
      });
      has_trade_left |= !advice.taken && !advice.fixes.empty() && !mending.accepts_trades;
    }
    for (const auto& [check, count] : without_fix) {
      if (count > max_without_fix)
        text += fmt::format("leaves {} more of {}, for which no fix was found\n\n", count - max_without_fix,
                            spell(check));
    }
    text += conclude(cluster) + (&cluster == &mending.plans.back() ? "" : "\n");
  }
  for (const std::string& note : mending.notes) text += plain_line("", "note:", note);
  if (has_trade_left)
    text += "note: `--accept-trades` also takes trades, and last resorts for what is only unknown\n";
  if (has_costly_left)
    text +=
        "note: a trade that gets less of the history done is taken only with `--accept-trades --choose N`\n";
  return text;
}

std::string as_json(const Mending& mending) {
  Value::Array clusters;
  for (const auto& [name, plan] : mending.plans) {
    clusters.push_back(Value::object(
        {{"cluster", name.empty() ? Value() : Value(name)},
         {"findingsBefore", count_findings(plan.before)},
         {"findingsAfter", count_findings(plan.after)},
         {"findings", Value::Array(std::from_range, std::views::transform(plan.advice, write_advice))},
         {"price", plan.price ? write_price(*plan.price) : Value()},
         {"losses", as_list(losses_in_words(plan.side_effects))},
         {"newNotes", as_list(plan.side_effects.notes)}}));
  }
  return to_pretty_json(Value::object({{"clusters", std::move(clusters)},
                                       {"files", as_list(mending.files)},
                                       {"diff", mending.diff},
                                       {"notes", as_list(mending.notes)}}));
}

}  // namespace kueuec::reports
