// Edits to the language. The policy's spans say where each value is written.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/base/text.h"
#include "compiler/driver/folders.h"
#include "compiler/language/print.h"
#include "compiler/language/symbols.h"
#include "verifier/fixes/drafts.h"
#include "verifier/fixes/layout.h"

namespace kueuec::fixes {
namespace {

constexpr std::string_view statement_ends = ";\n";

std::string print(Quantity quantity, std::string_view resource) {
  return show_amount(quantity.as_quota(resource), resource);
}

const FlavorQuota* find_quota(const QuotaOwner& quota_node, std::string_view flavor) {
  for (const ResourceGroup& group : quota_node.groups) {
    for (const FlavorQuota& quota : group.flavors) {
      if (quota.flavor.value == flavor) return &quota;
    }
  }
  return nullptr;
}

bool is_same(const std::optional<Spanned<Quantity>>& a, const std::optional<Spanned<Quantity>>& b) {
  return a.has_value() == b.has_value() && (!a || a->value == b->value);
}

class LanguageDrafter {
 public:
  LanguageDrafter(const Sources& sources, const Aliases& aliases, Span name, Shared shared)
      : sources_(sources),
        aliases_(aliases),
        name_(name),
        shared_(shared),
        declaration_(statement_at(name)) {}

  std::vector<TextEdit> run(const Revision& revision) && {
    const auto revise_all = [&](auto list) {
      if (!(revision.before.*list).empty())
        revise((revision.before.*list).front(), (revision.after.*list).front());
    };
    revise_all(&Policy::queues);
    revise_all(&Policy::cohorts);
    revise_all(&Policy::flavors);
    revise_all(&Policy::priorities);
    if (!is_shared_block() || additions_.empty()) {
      add_to_block(name_, additions_);
    } else {
      const bool is_queue = !revision.after.queues.empty();
      if (!is_queue && revision.after.cohorts.empty()) return {};
      const std::string& name =
          is_queue ? revision.after.queues.front().meta.name : revision.after.cohorts.front().meta.name;
      edits_.push_back(append_to(sources_, name_.file,
                                 fmt::format("extend {} {} {{ {} }}\n", is_queue ? "queue" : "cohort",
                                             print_name(name), fmt::join(additions_, "; "))));
    }
    return std::move(edits_);
  }

 private:
  std::string_view text_of(Span span) const { return sources_.text(span.file); }
  bool has_text(Span span) const {
    return span.is_known() && sources_.line(span.file, span.line).has_value();
  }

  Range range_of(Span span) const {
    const std::size_t begin = offset_of(sources_, span);
    return {begin, begin + span.length};
  }

  /// From the span to the end of its statement.
  Range statement_at(Span span) const {
    return entry_at(text_of(span), range_of(span).begin, statement_ends);
  }

  /// Whether its block is in a loop, and so says the same for other objects, which are to stay as they are.
  bool is_shared_block() const { return shared_ == Shared::Override && is_set(name_.expansion); }

  bool is_own(Span span) const {
    return !is_shared_block() && span.file == name_.file && range_of(span).begin >= declaration_.begin &&
           range_of(span).begin < declaration_.end;
  }

  /// Whether it is computed, for other objects too. It then changes only with what it is computed from.
  bool is_shared_formula(Span value) const {
    const Range range = range_of(value);
    return shared_ == Shared::Override && !is_own(value) && is_language_file(sources_.name(value.file)) &&
           !Quantity::parse(text_of(value).substr(range.begin, range.end - range.begin));
  }

  bool may_edit(Span span) const {
    return has_text(span) && (is_own(span) || shared_ == Shared::EditAtItsSource);
  }

  void replace(Span in, Range range, std::string text) {
    edits_.push_back({in.file, range.begin, range.end, std::move(text)});
  }

  /// The brace that opens the block of the statement that `head` is in, if it has one.
  std::optional<std::size_t> block_of(Span head) const {
    const std::string_view text = text_of(head);
    for (auto [at, end] = statement_at(head); at < end; at = skip_item(text, at)) {
      if (text[at] == '{') return at;
    }
    return std::nullopt;
  }

  void add_to_block(Span head, std::span<const std::string> statements) {
    if (statements.empty()) return;
    const std::string_view text = text_of(head);
    const std::string on_one_line = fmt::to_string(fmt::join(statements, "; "));
    const std::optional<std::size_t> open = block_of(head);
    if (!open) {
      replace(head, {statement_at(head).end, statement_at(head).end}, " { " + on_one_line + " }");
      return;
    }
    const std::vector<Range> entries = entries_in(text, *open, statement_ends);
    const std::size_t last = entries.empty() ? *open + 1 : entries.back().end;
    const std::size_t close = skip_item(text, *open) - 1;
    if (const std::size_t end = line_end(text, last); end < close) {
      const bool has_model = !entries.empty() && line_start(text, entries.back().begin) > *open;
      const std::string start = has_model ? fmt::format("\n{}", indentation_at(text, entries.back().begin))
                                          : fmt::format("\n{}  ", indentation_at(text, *open));
      replace(head, {end, end}, start + fmt::to_string(fmt::join(statements, start)));
    } else if (entries.empty()) {
      replace(head, {last, close}, " " + on_one_line + " ");
    } else {
      replace(head, {last, last}, "; " + on_one_line);
    }
  }

  void remove_statement(Span span) {
    const std::string_view text = text_of(span);
    Range range = statement_at(span);
    const std::size_t next = skip_spaces(text, range.end);
    const std::size_t previous = text.substr(0, range.begin).find_last_not_of(" \t\r\n");
    if (char_at(text, next) == ';') {
      range.end = skip_spaces(text, next + 1);
    } else if (is_first_on_its_line(text, range.begin) && char_at(text, next) != '}') {
      const std::size_t start = line_start(text, range.begin);
      range = {start == 0 ? 0 : line_end(text, line_start(text, start - 1)), line_end(text, range.end)};
    } else if (char_at(text, previous) == ';') {
      range.begin = previous;
    }
    replace(span, range, "");
  }

  /// The nearest level wins, so a setting of the object's own overrides one that it inherits.
  void set(Span written, std::string statement) {
    if (may_edit(written) && !statement_text(written).starts_with("use ")) {
      replace(written, statement_at(written), std::move(statement));
    } else {
      if (has_text(written) && is_own(written) && statement_text(written).starts_with("use "))
        remove_statement(written);
      additions_.push_back(std::move(statement));
    }
  }

  std::string_view statement_text(Span span) const {
    const Range range = statement_at(span);
    return text_of(span).substr(range.begin, range.end - range.begin);
  }

  void revise(const Queue& before, const Queue& after) {
    if (after.namespaces && (!before.namespaces || before.namespaces->value != after.namespaces->value))
      set(before.namespaces ? before.namespaces->span : Span(),
          "namespaces = " + print_selector(after.namespaces->value));
    if (before.strategy.value != after.strategy.value)
      set(before.strategy.span, fmt::format("strategy = {}", spell(after.strategy.value)));
    if (before.stop.value != after.stop.value)
      set(before.stop.span, fmt::format("stop = {}", spell(after.stop.value)));
    revise(before.when_borrowing, after.when_borrowing.value, "borrowing");
    revise(before.when_preempting, after.when_preempting.value, "preempting");
    revise(static_cast<const QuotaOwner&>(before), after);
    revise_rules(before, after);
  }

  void revise(const Spanned<ScanChoice>& before, ScanChoice after, std::string_view need) {
    if (before.value != after)
      set(before.span,
          fmt::format("{} flavor when {}", after == ScanChoice::Stop ? "keep" : "try next", need));
  }

  void revise_rules(const Queue& before, const Queue& after) {
    std::vector<PreemptionRule> added = after.preemption;
    std::erase_if(added, [](const PreemptionRule& rule) { return rule.span.is_known(); });
    for (const PreemptionRule& rule : before.preemption) {
      if (!has_text(rule.span) || std::ranges::contains(after.preemption, rule.span, &PreemptionRule::span))
        continue;
      const Condition allowed = preemption_condition(after, rule.scope);
      // Rules add up, so one that allows no more than is wanted can stay where it is.
      if (!is_own(rule.span) && equivalent(Condition::any({allowed, rule.when}), allowed)) continue;
      const auto successor = std::ranges::find(added, rule.scope, &PreemptionRule::scope);
      if (!may_edit(rule.span)) {
        if (const std::string_view use = statement_text(rule.span); use.starts_with("use "))
          additions_.push_back(fmt::format("without{}", use.substr(use.find(' '))));
      } else if (successor == added.end()) {
        remove_statement(rule.span);
      } else {
        replace(rule.span, statement_at(rule.span), print_rule(*successor));
        added.erase(successor);
      }
    }
    for (const PreemptionRule& rule : added) additions_.push_back(print_rule(rule));
  }

  void revise(const QuotaOwner& before, const QuotaOwner& after) {
    if (!is_same(before.weight, after.weight))
      set(before.weight ? before.weight->span : Span(), "weight = " + print(after.weight->value, ""));
    for (const ResourceGroup& group : after.groups) {
      for (const FlavorQuota& quota : group.flavors) revise(find_quota(before, quota.flavor.value), quota);
    }
  }

  void revise(const FlavorQuota* before, const FlavorQuota& after) {
    std::vector<std::string> added;
    for (std::size_t index = 0; index < after.resources.size(); ++index) {
      const ResourceQuota& flavor_resource = after.resources[index];
      const ResourceQuota* was =
          before != nullptr && index < before->resources.size() ? &before->resources[index] : nullptr;
      if (was != nullptr && was->nominal.value == flavor_resource.nominal.value &&
          is_same(was->borrowing_limit, flavor_resource.borrowing_limit) &&
          is_same(was->lending_limit, flavor_resource.lending_limit))
        continue;
      // A resource that only other flavors of the group name is padded in, at the place of the flavor.
      if (!was || was->resource.span == before->flavor.span) {
        added.push_back(print_flavor_resource(flavor_resource));
      } else if (has_text(was->nominal.span)) {
        revise(*was, flavor_resource);
      }
    }
    if (!before) {
      additions_.push_back(
          fmt::format("quota {} {{ {} }}", print_name(after.flavor.value), fmt::join(added, "; ")));
    } else if (has_text(before->flavor.span)) {
      add_to_block(before->flavor.span, added);
    }
  }

  std::string print_flavor_resource(const ResourceQuota& flavor_resource) const {
    const std::string& resource = flavor_resource.resource.value;
    const auto alias = aliases_.find(resource);
    std::string text =
        std::ranges::contains(language::known_resources, resource) ? resource : in_quotes(resource);
    if (alias != aliases_.end()) text = alias->second;
    text += " = " + print(flavor_resource.nominal.value, resource);
    if (flavor_resource.borrowing_limit)
      text += " borrow " + print(flavor_resource.borrowing_limit->value, resource);
    if (flavor_resource.lending_limit)
      text += " lend " + print(flavor_resource.lending_limit->value, resource);
    return text;
  }

  void revise(const ResourceQuota& before, const ResourceQuota& after) {
    const std::string& resource = after.resource.value;
    // A value may be written far from its statement: in a `let`, an argument or a table.
    const Span span = before.resource.span;
    const bool nominal_changes = before.nominal.value != after.nominal.value;
    if (nominal_changes && !is_shared_formula(before.nominal.span))
      replace(before.nominal.span, range_of(before.nominal.span), print(after.nominal.value, resource));
    for (const auto& [keyword, limit] : {std::pair("borrow", &ResourceQuota::borrowing_limit),
                                         std::pair("lend", &ResourceQuota::lending_limit)}) {
      const auto& was = before.*limit;
      if (!(after.*limit)) continue;
      const std::string amount = print((after.*limit)->value, resource);
      const std::string unlimited = fmt::format("{} unlimited", keyword);
      const Range statement = statement_at(span);
      if (was) {
        // A percentage would move with the quota.
        const bool moves = nominal_changes && text_of(was->span)[range_of(was->span).end - 1] == '%';
        if (moves || !is_same(was, after.*limit)) replace(was->span, range_of(was->span), amount);
      } else if (const std::size_t at = statement_text(span).find(unlimited); at != std::string_view::npos) {
        replace(span, {statement.begin + at, statement.begin + at + unlimited.size()},
                fmt::format("{} {}", keyword, amount));
      } else {
        replace(span, {statement.end, statement.end}, fmt::format(" {} {}", keyword, amount));
      }
    }
  }

  void revise(const Flavor& before, const Flavor& after) {
    std::vector<std::string> taints;
    for (const Toleration& added : std::span(after.tolerations).subspan(before.tolerations.size()))
      taints.push_back(in_quotes(Taint{added.key, added.value, added.effect.value()}.str()));
    const std::string items = fmt::to_string(fmt::join(taints, ", "));
    const std::string_view text = text_of(name_);
    const std::optional<std::size_t> open = block_of(name_);
    for (const Range entry : open ? entries_in(text, *open, statement_ends) : std::vector<Range>()) {
      if (!text.substr(entry.begin).starts_with("tolerations")) continue;
      // Another flavor's tolerations, taken as a member, cannot be added to.
      if (text[entry.end - 1] != ']') return;
      const std::size_t list = text.find('[', entry.begin);
      const std::vector<Range> listed = entries_in(text, list, ",");
      const std::size_t end = listed.empty() ? list + 1 : listed.back().end;
      replace(name_, {end, end}, listed.empty() ? items : ", " + items);
      return;
    }
    additions_.push_back("tolerations = [" + items + "]");
  }

  void revise(const PriorityClass& /*before*/, const PriorityClass& after) {
    const std::string_view text = text_of(name_);
    const std::size_t value = skip_spaces(text, text.find('=', range_of(name_).end) + 1);
    replace(name_, entry_at(text, value, ";\n{"), std::to_string(after.value));
  }

  const Sources& sources_;
  const Aliases& aliases_;
  Span name_;
  Shared shared_;
  Range declaration_;
  /// Statements for the object's own block.
  std::vector<std::string> additions_;
  std::vector<TextEdit> edits_;
};

}  // namespace

TextEdit append_to(const Sources& sources, FileId file, std::string_view lines) {
  const std::string_view text = sources.text(file);
  const std::size_t end = text.find_last_not_of("\r\n") + 1;
  return {file, end, end, fmt::format("\n\n{}", lines.substr(0, lines.size() - 1))};
}

std::vector<TextEdit> draft_in_language(const Sources& sources, const Aliases& aliases,
                                        const Revision& revision, Shared shared) {
  return LanguageDrafter(sources, aliases, revision.name, shared).run(revision);
}

}  // namespace kueuec::fixes
