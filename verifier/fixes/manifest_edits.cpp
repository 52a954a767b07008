// Edits to YAML and JSON. What differs between the object's two forms in Kueue's API is first carried over to
// the user's own document, and then to its text, in the style of what is around it.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/json.h"
#include "compiler/base/yaml_scalar.h"
#include "compiler/driver/manifests.h"
#include "compiler/kueue/reader.h"
#include "compiler/kueue/writer.h"
#include "verifier/fixes/drafts.h"
#include "verifier/fixes/layout.h"

namespace kueuec::fixes {
namespace {

using Type = Value::Type;

bool is_collection(const Value& value) { return value.type() == Type::Object || value.type() == Type::Array; }

bool is_text_block(const Value& value) { return value.text().ends_with('\n'); }

/// What Kueue takes a member to be if it is left out, as the writer does leave it.
Value default_of(std::string_view key) {
  if (key == "queueingStrategy") return spell(QueueingStrategy::BestEffortFifo);
  if (key == "stopPolicy") return spell(StopPolicy::None);
  if (key == "whenCanBorrow") return spell(ScanChoice::Stop);
  if (key == "whenCanPreempt") return spell(ScanChoice::TryNext);
  if (key == "withinClusterQueue" || key == "reclaimWithinCohort" || key == "policy") return "Never";
  return {};
}

/// The user's value, with whatever differs between `before` and `after`.
Value carry_over(const Value& written, const Value& before, const Value& after, std::string_view key) {
  if (before == after) return written;
  if (!is_collection(before) && !is_collection(after)) {
    const Value wanted = after.is_null() ? default_of(key) : after;
    return wanted.is_null() || (before.is_null() && wanted == default_of(key)) ? written : wanted;
  }
  Value result = written.is_null() && after.type() == Type::Object ? Value::object() : written;
  for (std::size_t index = 0; index < after.items().size(); ++index) {
    Value::Array& items = result.mutable_items();
    if (index == items.size()) items.emplace_back();
    items[index] =
        carry_over(items[index], index < before.items().size() ? before.items()[index] : Value::null(),
                   after.items()[index], "");
  }
  for (const Value* side : {&after, &before}) {
    for (const Member& member : side->members()) {
      if (side == &before && after.find(member.key) != nullptr) continue;
      Value value = carry_over(written[member.key], before[member.key], after[member.key], member.key);
      if (!value.is_null()) result.at(member.key) = std::move(value);
    }
  }
  return result;
}

/// Kubernetes spells 2000 cores `2k`, and people do not.
void respell_quantities(Value& value, bool quotes_numbers) {
  if (value.type() == Type::Array) {
    for (Value& item : value.mutable_items()) respell_quantities(item, quotes_numbers);
  }
  for (const Member& member : value.members()) {
    Value& part = value.at(member.key);
    respell_quantities(part, quotes_numbers);
    if (member.key != "nominalQuota" && member.key != "weight" && !member.key.ends_with("ingLimit")) continue;
    const std::string_view resource = value["name"].text();
    const Quantity quantity = Quantity::parse(part.text()).value();
    const std::string shown = show_amount(quantity.as_quota(resource), resource);
    if (Quantity::parse(shown) == quantity)
      part = !quotes_numbers && std::ranges::all_of(shown, llvm::isDigit) ? Value(Value::Number{shown})
                                                                          : Value(shown);
  }
}

/// How the author of one object writes.
struct Style {
  bool is_json = false;
  char quote = '"';
  bool quotes_numbers = false;
  std::size_t indent = 2;
  /// How far the dashes of a list are to the right of its key.
  std::size_t dash_indent = 0;

  std::string scalar(const Value& value) const {
    const std::string text(value.text());
    const auto is_tame = [](char c) { return llvm::isAlnum(c) || std::string_view("-./_").contains(c); };
    if (is_json || value.type() != Type::String || !std::ranges::all_of(text, is_tame)) return to_json(value);
    const bool is_plain = !text.empty() && llvm::isAlnum(text.front()) && resolve_plain_scalar(text) == value;
    return is_plain ? text : quote + text + quote;
  }

  std::string flow(const Member& member) const { return scalar(member.key) + ": " + flow(member.value); }

  std::string flow(const Value& value) const {
    if (!is_collection(value)) return scalar(value);
    std::vector<std::string> parts;
    for (const Value& item : value.items()) parts.push_back(flow(item));
    for (const Member& member : value.members()) parts.push_back(flow(member));
    const std::string joined = fmt::to_string(fmt::join(parts, ", "));
    return value.type() == Type::Array ? "[" + joined + "]" : "{" + joined + "}";
  }

  // In block style, text is to start at `column`, and its later lines are indented to match.

  std::string after_colon(const Value& value, std::size_t column) const {
    if (is_text_block(value)) {
      const std::string start = new_line(column + indent);
      return " |" + start + llvm::join(llvm::split(llvm::StringRef(value.text()).drop_back(), '\n'), start);
    }
    if (value.items().empty() && value.members().empty()) return " " + flow(value);
    column += value.type() == Type::Array ? dash_indent : indent;
    return new_line(column) + block(value, column);
  }

  std::string block(const Member& member, std::size_t column) const {
    return scalar(member.key) + ":" + after_colon(member.value, column);
  }

  std::string block(const Value& value, std::size_t column) const {
    std::vector<std::string> parts;
    for (const Value& item : value.items()) parts.push_back("- " + block(item, column + 2));
    for (const Member& member : value.members()) parts.push_back(block(member, column));
    return parts.empty() ? flow(value) : fmt::to_string(fmt::join(parts, new_line(column)));
  }

  static std::string new_line(std::size_t column) { return '\n' + std::string(column, ' '); }
};

class ManifestDrafter {
 public:
  ManifestDrafter(const Sources& sources, const Value& document, const Value& object, Shared shared)
      : sources_(sources), file_(object.span().file), text_(sources.text(file_)), shared_(shared) {
    // Loading the policy again would not show what an anchor does to an object that is not part of it.
    may_edit_anchors_ =
        std::ranges::all_of(objects_in(document), [](const Value* other) { return is_kueue_object(*other); });
    style_.is_json = char_at(text_, at(object)) == '{' &&
                     char_at(text_, offset_of(sources, object.members().front().key_span)) == '"';
    learn_style(object);
  }

  Value revised(const Value& object, const Revision& revision) const {
    return carry_over(object, as_manifest(revision.before, style_.quotes_numbers),
                      as_manifest(revision.after, style_.quotes_numbers), "");
  }

  std::vector<TextEdit> run(const Value& object, const Value& wanted) && {
    if (!revise_collection(object, wanted, at(object))) edits_.clear();
    return std::move(edits_);
  }

 private:
  /// A map or a list in the text.
  struct Collection {
    std::size_t open;
    bool is_flow;
    std::vector<Range> entries;
  };

  std::size_t at(const Value& value) const { return offset_of(sources_, value.span()); }
  std::size_t column_of(std::size_t offset) const { return offset - line_start(text_, offset); }
  void replace(Range range, std::string text) {
    edits_.push_back({file_, range.begin, range.end, std::move(text)});
  }

  void learn_style(const Value& value) {
    for (const Value& item : value.items()) learn_style(item);
    for (const Member& member : value.members()) {
      const Span span = member.value.span();
      const char first = char_at(text_, at(member.value));
      const bool is_quoted = first == '"' || first == '\'';
      if (is_quoted) style_.quote = first;
      if (member.key == "nominalQuota" && std::ranges::all_of(member.value.text(), llvm::isDigit))
        style_.quotes_numbers = is_quoted;
      if (span.line > member.key_span.line && span.column >= member.key_span.column) {
        const std::size_t step = span.column - member.key_span.column;
        if (member.value.type() == Type::Object && step > 0) style_.indent = step;
        if (member.value.type() == Type::Array && first == '-') style_.dash_indent = step;
      }
      if (member.key != "status") learn_style(member.value);
    }
  }

  /// The end of a scalar, an alias, an anchor or a tag. The scalars that fixes replace are single words.
  std::size_t end_of_word(std::size_t offset) const {
    const char first = char_at(text_, offset);
    if (first == '"' || first == '\'') return skip_item(text_, offset);
    return first == '#' ? offset : std::min(text_.find_first_of(" \t\r\n,]}", offset), text_.size());
  }

  /// Past the anchor and the tag of a value. Nothing if it has an anchor that is not to be touched.
  std::optional<std::size_t> skip_properties(std::size_t offset) const {
    while (char_at(text_, offset) == '&' || char_at(text_, offset) == '!') {
      if (text_[offset] == '&' && !may_edit_anchors_) return std::nullopt;
      offset = skip_blanks(text_, end_of_word(offset));
    }
    return offset;
  }

  Collection collection_at(std::size_t open) const {
    const char first = char_at(text_, open);
    if (first == '{' || first == '[') return {open, true, entries_in(text_, open, ",")};
    const auto is_dash = [&](std::size_t offset) {
      return text_[offset] == '-' && end_of_word(offset) == offset + 1;
    };
    Collection block{open, false, {{open, line_end(text_, open)}}};
    const std::size_t column = column_of(open);
    for (std::size_t next = skip_blanks(text_, block.entries.back().end); next < text_.size();
         next = skip_blanks(text_, block.entries.back().end)) {
      const std::string_view word = text_.substr(next, end_of_word(next) - next);
      const bool is_level = column_of(next) == column;
      if (column_of(next) < column || word == "---" || word == "..." ||
          (is_level && is_dash(open) && !is_dash(next)))
        break;
      if (is_level && is_dash(next) == is_dash(open)) block.entries.push_back({next});
      block.entries.back().end = line_end(text_, next);
    }
    return block;
  }

  /// Where a value is written: after the colon of its key, or as an item of a list.
  struct Place {
    std::size_t begin;
    bool is_flow;
    /// Of the key. Unset for an item.
    std::optional<std::size_t> column;
  };

  Place place_of(const Member& member, bool is_flow) const {
    const std::size_t key = offset_of(sources_, member.key_span);
    return {text_.find(':', key + member.key_span.length) + 1, is_flow, column_of(key)};
  }

  bool revise(const Value& old, const Value& wanted, Place place) {
    if (old == wanted) return true;
    std::size_t begin = old.is_null() ? skip_spaces(text_, place.begin) : skip_blanks(text_, place.begin);
    const bool is_alias = char_at(text_, begin) == '*';
    if (is_alias && (shared_ == Shared::Override || old.is_null())) {
      rewrite(wanted, place, begin);
      return true;
    }
    const std::optional<std::size_t> content = skip_properties(is_alias ? at(old) : begin);
    if (!content) return false;
    const bool is_empty = old.items().empty() && old.members().empty();
    if (!is_empty) return revise_collection(old, wanted, *content);
    if (is_collection(old)) {
      replace({*content, skip_item(text_, *content)}, style_.flow(wanted));
    } else {
      rewrite(wanted, place, *content);
    }
    return true;
  }

  /// Writes a value out in place of the word at `begin`.
  void rewrite(const Value& wanted, Place place, std::size_t begin) {
    const Range word{begin, end_of_word(begin)};
    const char first = char_at(text_, begin);
    if (!is_collection(wanted) && (first == '"' || first == '\'')) {
      replace(word, first + std::string(wanted.text()) + first);
    } else if (word.begin == word.end) {
      replace({place.begin, place.begin},
              place.is_flow ? " " + style_.flow(wanted) : style_.after_colon(wanted, *place.column));
    } else if (place.is_flow || !is_collection(wanted)) {
      replace(word, style_.flow(wanted));
    } else if (place.column) {
      replace({place.begin, word.end}, style_.after_colon(wanted, *place.column));
    } else {
      replace(word, style_.block(wanted, column_of(begin)));
    }
  }

  bool revise_collection(const Value& old, const Value& wanted, std::size_t begin) {
    const std::optional<std::size_t> open = skip_properties(begin);
    if (!open) return false;
    const Collection collection = collection_at(*open);
    if (collection.entries.empty()) return false;
    return old.type() == Type::Array ? revise_items(old, wanted, collection)
                                     : revise_members(old, wanted, collection);
  }

  bool revise_items(const Value& old, const Value& wanted, const Collection& list) {
    if (list.entries.size() != old.items().size()) return false;
    for (std::size_t index = 0; index < wanted.items().size(); ++index) {
      const Value& item = wanted.items()[index];
      if (index >= old.items().size()) {
        const bool has_flow_items =
            char_at(text_, skip_spaces(text_, list.entries.back().begin + 1)) == '{' &&
            std::ranges::none_of(item.members(), is_text_block, &Member::value);
        insert_after(list.entries.back(), list,
                     list.is_flow ? style_.flow(item)
                                  : "- " + (has_flow_items ? style_.flow(item)
                                                           : style_.block(item, column_of(list.open) + 2)));
      } else if (!revise(old.items()[index], item,
                         {list.entries[index].begin + (list.is_flow ? 0 : 1), list.is_flow})) {
        return false;
      }
    }
    return true;
  }

  bool revise_members(const Value& old, const Value& wanted, const Collection& map) {
    std::vector<const Member*> added;
    for (const Member& member : wanted.members()) {
      const Member* was = old.find(member.key);
      if (was != nullptr && was->value == member.value) continue;
      const bool is_merged =
          was != nullptr &&
          !std::ranges::contains(map.entries, offset_of(sources_, was->key_span), &Range::begin);
      if (!was || (is_merged && (shared_ == Shared::Override || !may_edit_anchors_))) {
        added.push_back(&member);
      } else if (!revise(was->value, member.value, place_of(*was, map.is_flow))) {
        return false;
      }
    }
    // A key comes after any merge that it overrides. A setting reads better above the long list of quotas.
    const Member* groups = old.find("resourceGroups");
    const auto quotas = std::ranges::find(
        map.entries, groups ? offset_of(sources_, groups->key_span) : text_.size(), &Range::begin);
    for (const Member* member : added) {
      const std::string text =
          map.is_flow ? style_.flow(*member) : style_.block(*member, column_of(map.open));
      const bool goes_above =
          quotas != map.entries.end() && quotas != map.entries.begin() && old.find(member->key) == nullptr;
      insert_after(goes_above ? *std::prev(quotas) : map.entries.back(), map, text);
    }
    return true;
  }

  void insert_after(Range entry, const Collection& collection, std::string_view text) {
    std::string separator = ", ";
    if (!collection.is_flow) {
      separator = Style::new_line(column_of(collection.open));
    } else if (is_first_on_its_line(text_, entry.begin)) {
      separator = fmt::format(",\n{}", indentation_at(text_, entry.begin));
    }
    replace({entry.end, entry.end}, separator.append(text));
  }

  const Sources& sources_;
  FileId file_;
  std::string_view text_;
  Shared shared_;
  bool may_edit_anchors_ = false;
  Style style_;
  std::vector<TextEdit> edits_;
};

}  // namespace

std::vector<TextEdit> draft_in_manifest(const Sources& sources, const Value& document, const Value& object,
                                        const Revision& revision, Shared shared) {
  ManifestDrafter drafter(sources, document, object, shared);
  const Value wanted = drafter.revised(object, revision);
  return std::move(drafter).run(object, wanted);
}

std::vector<TextEdit> draft_in_document(const Sources& sources, const Value& document, const Value& wanted) {
  return ManifestDrafter(sources, document, document, Shared::Override).run(document, wanted);
}

Value as_manifest(const Policy& policy, bool quotes_numbers) {
  Diagnostics ignored;
  Value object = write_kueue_objects(policy, ContextObjects::Include, ignored).front();
  if (!object["spec"].is_null()) respell_quantities(object.at("spec"), quotes_numbers);
  return object;
}

}  // namespace kueuec::fixes
