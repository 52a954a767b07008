#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

#include <fmt/format.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "compiler/base/json.h"
#include "compiler/base/text.h"
#include "compiler/base/yaml.h"
#include "compiler/base/yaml_scalar.h"

namespace kueuec {
namespace {

/// How much anchors and aliases may copy in one file, in bytes of memory.
constexpr std::size_t max_copied_bytes = 256U << 20U;

/// Unwinds out of yaml-cpp, whose callbacks have no other way to stop it.
struct Refusal : std::runtime_error {
  Refusal(Code refusal_code, Span where, const std::string& cause)
      : std::runtime_error(cause), code(refusal_code), span(where) {}

  Code code;
  Span span;
};

/// Where a YAML text sits in its file: at the top, or indented inside a block scalar.
struct Origin {
  Span first_character;
  /// False for a string whose lines are not the file's lines. Everything in it is reported at its start.
  bool follows_lines = true;

  Span locate(const YAML::Mark& mark, std::size_t length) const {
    if (!follows_lines || mark.is_null()) return first_character;
    return {first_character.file, first_character.line + static_cast<std::uint32_t>(mark.line),
            first_character.column + static_cast<std::uint32_t>(mark.column),
            static_cast<std::uint32_t>(length)};
  }
};

struct Measured {
  Value value;
  std::size_t bytes = sizeof(Member);
  std::size_t height = 0;
};

/// yaml-cpp decodes the escapes `\_` and `\N` to Latin-1.
std::string with_utf8_escapes(std::string_view text) {
  std::string mended;
  for (std::size_t at = find_invalid_utf8(text); at != std::string_view::npos; at = find_invalid_utf8(text)) {
    mended.append(text.substr(0, at)).append({'\xC2', text[at]});
    text.remove_prefix(at + 1);
  }
  return mended.append(text);
}

/// Builds Values from yaml-cpp's events.
class Builder final : public YAML::EventHandler {
 public:
  Builder(std::string_view text, Origin origin, Diagnostics& diagnostics, std::size_t max_values)
      : text_(text), origin_(origin), diagnostics_(&diagnostics), max_values_(max_values) {}

  /// About where the last scalar that was read whole ends.
  std::size_t progress() const { return progress_; }

  std::vector<Value> take_documents() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a token that cannot start a document, yaml-cpp yields empty documents for ever.
    if (mark.pos == last_document_start_)
      throw Refusal(Code::Syntax, origin_.locate(mark, 1), "unexpected character");
    // It also starts a document, unasked, at whatever does not fit into the one before.
    if (last_document_start_ >= 0 && !text_.substr(mark.pos).starts_with("---") &&
        !text_.substr(last_document_start_, mark.pos - last_document_start_).contains("\n...")) {
      throw Refusal(Code::Syntax, origin_.locate(mark, 1),
                    "this is outside the document above; indent it, or put `---` before it");
    }
    last_document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    count(mark);
    add_leaf({}, origin_.locate(mark, 1), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    count(mark);
    const bool quoted = tag == "!";
    const bool is_string = quoted || tag.ends_with(":str");
    if (is_string && text == "<<" && !open_.empty())
      open_.back().quoted_keys.push_back(open_.back().children.size());
    progress_ = mark.pos + text.size() + (quoted ? 2 : 0);
    add_leaf(is_string ? Value(with_utf8_escapes(text)) : resolve_plain_scalar(text),
             origin_.locate(mark, text.size() + (quoted ? 2 : 0)), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Span span = origin_.locate(mark, 1);
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end())
      throw Refusal(Code::Cycle, span, "this alias is inside the value that it refers to");
    check_depth(target->second.height, span);
    add(copy_of(target->second, span), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(mark, anchor, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(mark, anchor, true);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Container {
    bool is_map;
    Span span;
    YAML::anchor_t anchor;
    /// A map's keys and values alternate.
    Value::Array children;
    std::size_t bytes = sizeof(Member);
    std::size_t height = 1;
    /// The children that are `"<<"`, which in quotes is an ordinary key.
    std::vector<std::size_t> quoted_keys;
  };

  struct Merge {
    Span span;
    const Value* maps;
    std::size_t keys_above;
  };

  void count(const YAML::Mark& mark) {
    if (++values_ > max_values_)
      throw Refusal(Code::LimitExceeded, origin_.locate(mark, 1),
                    fmt::format("more than {} keys and values in one file", max_values_));
  }

  void check_depth(std::size_t height, Span span) const {
    if (open_.size() + height <= max_document_depth) return;
    throw Refusal(Code::LimitExceeded, span,
                  fmt::format("more than {} levels of nesting", max_document_depth));
  }

  Measured copy_of(const Measured& original, Span span) {
    copied_bytes_ += original.bytes;
    if (copied_bytes_ <= max_copied_bytes) return original;
    throw Refusal(Code::LimitExceeded, span,
                  fmt::format("aliases expand to more than {} MiB", max_copied_bytes >> 20U));
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, bool is_map) {
    const Span span = origin_.locate(mark, 1);
    check_depth(1, span);
    count(mark);
    open_.push_back({.is_map = is_map, .span = span, .anchor = anchor});
  }

  void close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    Value value = container.is_map ? to_object(container) : Value(std::move(container.children));
    value.set_span(container.span);
    add({std::move(value), container.bytes, container.height}, container.anchor);
  }

  void add_leaf(Value value, Span span, YAML::anchor_t anchor) {
    value.set_span(span);
    const std::size_t bytes = sizeof(Member) + value.text().size();
    add({std::move(value), bytes}, anchor);
  }

  void add(Measured node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy_of(node, node.value.span());
    if (open_.empty()) {
      if (!node.value.is_null()) documents_.push_back(std::move(node.value));
      return;
    }
    Container& parent = open_.back();
    parent.bytes += node.bytes;
    parent.height = std::max(parent.height, node.height + 1);
    parent.children.push_back(std::move(node.value));
  }

  static std::string key_text(const Value& key) {
    if (key.type() == Value::Type::Boolean) return key.is_true() ? "true" : "false";
    if (key.type() == Value::Type::String || key.type() == Value::Type::Number)
      return std::string(key.text());
    throw Refusal(Code::Syntax, key.span(), "a key must be a string");
  }

  /// Repeated keys are kept, for the reader of the object to report: in a foreign object they are not our
  /// business.
  Value to_object(Container& container) {
    Value::Array& children = container.children;
    Value::Object members;
    members.reserve(children.size() / 2);
    std::vector<Merge> merges;
    for (std::size_t i = 0; i + 1 < children.size(); i += 2) {
      Value& value = children[i + 1];
      if (children[i].text() == "<<" && !std::ranges::binary_search(container.quoted_keys, i)) {
        merges.push_back({children[i].span(), &value, members.size()});
      } else {
        members.push_back({key_text(children[i]), std::move(value), children[i].span()});
      }
    }
    if (!merges.empty()) merge_into(members, merges);
    return {std::move(members)};
  }

  /// Unlike the YAML standard, `kubectl` lets a merge replace the keys that are written above it.
  void merge_into(Value::Object& members, std::span<const Merge> merges) {
    const std::size_t written = members.size();
    llvm::StringMap<std::size_t> positions;
    for (std::size_t i = 0; i < written; ++i) positions[members[i].key] = i;
    for (const Merge& merge : merges) {
      for (const Member* member : members_to_merge(*merge.maps)) {
        const auto [known, is_new] = positions.try_emplace(member->key, members.size());
        if (is_new) {
          members.push_back(*member);
        } else if (known->second >= written) {
          members[known->second] = *member;
        } else if (Member& above = members[known->second];
                   known->second < merge.keys_above && above.value != member->value) {
          diagnostics_
              ->warning(
                  Code::Conflict, above.key_span,
                  fmt::format("`kubectl` takes `{}` from the merge below, and so does kueuec", above.key),
                  "this has no effect")
              .label(merge.span, "merged here")
              .with_help("put `<<` first, where every tool lets the keys below it win");
          above = *member;
        }
      }
    }
  }

  /// In a list of maps, the first to have a key gives its value.
  static std::vector<const Member*> members_to_merge(const Value& maps) {
    std::vector<const Member*> members;
    llvm::StringSet<> seen;
    for (const Value& map : maps.type() == Value::Type::Array ? maps.items() : std::span(&maps, 1)) {
      if (map.type() != Value::Type::Object)
        throw Refusal(Code::Syntax, map.span(), "`<<` can merge only maps");
      llvm::StringSet<> own;
      for (const Member& member : map.members()) {
        if (seen.insert(member.key).second) own.insert(member.key);
        if (own.contains(member.key)) members.push_back(&member);
      }
    }
    return members;
  }

  std::string_view text_;
  Origin origin_;
  Diagnostics* diagnostics_;
  std::size_t progress_ = 0;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, Measured> anchors_;
  std::vector<Value> documents_;
  std::size_t copied_bytes_ = 0;
  std::size_t max_values_;
  std::size_t values_ = 0;
  int last_document_start_ = -1;
};

YAML::Mark mark_at(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  YAML::Mark mark;
  mark.pos = static_cast<int>(offset);
  mark.line = static_cast<int>(std::ranges::count(before, '\n'));
  mark.column = static_cast<int>(offset - (before.rfind('\n') + 1));
  return mark;
}

/// yaml-cpp says what its parser missed, and where it gave up. This looks for the author's mistake.
void report_syntax_error(const YAML::Exception& error, std::string_view text, std::size_t progress,
                         Origin origin, Diagnostics& diagnostics) {
  const auto report = [&](const YAML::Mark& mark, std::string_view cause) -> Diagnostic& {
    return diagnostics.error(Code::Syntax, origin.locate(mark, 1), fmt::format("invalid YAML: {}", cause));
  };
  const std::string_view before = text.substr(0, std::max(error.mark.pos, 0));
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR || error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
    const auto last_unread = [&](char quote) {
      const std::size_t at = before.rfind(quote);
      return at >= progress ? at : std::string_view::npos;
    };
    const std::size_t quote = std::min(last_unread('"'), last_unread('\''));
    report(quote == std::string_view::npos ? error.mark : mark_at(text, quote), "a quote is never closed");
    return;
  }
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t indent = text.find_first_not_of(' ', line_start);
  if (indent != std::string_view::npos && text[indent] == '\t') {
    report(mark_at(text, indent), "this line is indented with a tab").with_help("indent with spaces");
  } else if (const std::size_t marker = text.find("\n<<<<<<< "); marker != std::string_view::npos) {
    report(mark_at(text, marker + 1), "a merge conflict has not been resolved");
  } else if (error.msg == YAML::ErrorMsg::MAP_VALUE) {
    report(error.mark, "a `:` cannot come here")
        .with_help("check the indentation and the line above, and put quotes around a value that holds `: `");
  } else if (error.msg == YAML::ErrorMsg::END_OF_MAP || error.msg == YAML::ErrorMsg::END_OF_SEQ) {
    report(error.mark, "this does not fit with the lines above").with_help("check the indentation");
  } else if (error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW || error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
    report(error.mark, "a comma or a closing bracket is missing before here");
  } else {
    report(error.mark, error.msg);
  }
}

std::vector<Value> parse(std::string text, Origin origin, Diagnostics& diagnostics, ReadLimits limits = {}) {
  // yaml-cpp overlooks a quote that is still open when the text ends in a line break, but not after a
  // comment.
  if (const std::size_t last = text.find_last_not_of(" \t"); last != std::string::npos && text[last] == '\n')
    text.replace(last + 1, std::string::npos, "#");
  std::istringstream stream(text);
  Builder builder(text, origin, diagnostics, limits.values);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    diagnostics.error(refusal.code, refusal.span, fmt::format("invalid YAML: {}", refusal.what()));
  } catch (const YAML::Exception& error) {
    report_syntax_error(error, text, builder.progress(), origin, diagnostics);
  }
  return builder.take_documents();
}

}  // namespace

std::vector<Value> read_yaml(const Sources& sources, FileId file, Diagnostics& diagnostics,
                             ReadLimits limits) {
  const std::string& text = sources.text(file);
  if (text.size() > limits.yaml_mebibytes << 20U) {
    diagnostics
        .error(Code::LimitExceeded, {},
               fmt::format("`{}` is larger than {} MiB, the limit for YAML", sources.name(file),
                           limits.yaml_mebibytes))
        .with_help("split it, or save it as JSON");
    return {};
  }
  if (const std::size_t bad = std::min(find_invalid_utf8(text), text.find('\0')); bad != std::string::npos) {
    diagnostics.error(Code::Syntax, sources.span_at(file, bad, 1), "this file is not UTF-8 text");
    return {};
  }
  // yaml-cpp does not end a line, or a comment, there.
  const auto bare_return =
      std::ranges::adjacent_find(text, [](char c, char next) { return c == '\r' && next != '\n'; });
  if (bare_return != text.end()) {
    diagnostics
        .error(Code::Syntax, sources.span_at(file, bare_return - text.begin(), 1),
               "this line ends in a carriage return alone")
        .with_help("save the file with Unix or Windows line endings");
    return {};
  }
  return parse(text, {{file, 1, 1, 1}}, diagnostics, limits);
}

std::vector<Value> read_embedded_yaml(const Sources& sources, const Value& string, Diagnostics& diagnostics) {
  Origin origin{string.span(), false};
  const Span span = string.span();
  const std::string_view header = span.is_known() ? sources.line(span.file, span.line).value_or("") : "";
  if (span.is_known() && sources.text(span.file) == string.text()) {
    origin = {{span.file, 1, 1, 1}};
  } else if (span.column > 0 && span.column <= header.size() && header[span.column - 1] == '|') {
    const std::size_t indent = sources.line(span.file, span.line + 1).value_or("").find_first_not_of(' ');
    if (indent != std::string_view::npos)
      origin = {{span.file, span.line + 1, static_cast<std::uint32_t>(indent + 1), 1}};
  }
  return parse(std::string(string.text()), origin, diagnostics);
}

std::vector<Value> read_documents(const Sources& sources, FileId file, Diagnostics& diagnostics,
                                  ReadLimits limits) {
  const std::string& name = sources.name(file);
  if (name.ends_with(".json") || name.ends_with(".jsonl"))
    return read_json(sources, file, diagnostics, limits);

  // Under any other name, a text that opens with a brace may be JSON Lines, or YAML in flow style.
  const std::string& text = sources.text(file);
  if (const std::size_t first = text.find_first_not_of(" \t\r\n");
      first != std::string::npos && text[first] == '{') {
    Diagnostics attempt;
    std::vector<Value> values = read_json(sources, file, attempt, limits);
    if (!attempt.has_errors()) return values;
  }
  return read_yaml(sources, file, diagnostics, limits);
}

}  // namespace kueuec
