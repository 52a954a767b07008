#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

#include <fmt/format.h>
#include <llvm/ADT/StringMap.h>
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

/// Builds Values from yaml-cpp's events.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(Origin origin) : origin_(origin) {}

  std::vector<Value> take_documents() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a token that cannot start a document, yaml-cpp yields empty documents for ever.
    if (mark.pos == last_document_start_)
      throw Refusal(Code::Syntax, origin_.locate(mark, 1), "unexpected character");
    last_document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add_leaf({}, origin_.locate(mark, 1), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool quoted = tag == "!";
    const bool is_string = quoted || tag.ends_with(":str");
    add_leaf(is_string ? Value(text) : resolve_plain_scalar(text),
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
  };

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
    open_.push_back({.is_map = is_map, .span = span, .anchor = anchor});
  }

  void close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    Value value = container.is_map ? to_object(container.children) : Value(std::move(container.children));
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
  static Value to_object(Value::Array& children) {
    Value::Object members;
    std::vector<const Value*> merged;
    members.reserve(children.size() / 2);
    for (std::size_t i = 0; i + 1 < children.size(); i += 2) {
      Value& value = children[i + 1];
      if (children[i].text() != "<<") {
        members.push_back({key_text(children[i]), std::move(value), children[i].span()});
      } else if (value.type() == Value::Type::Array) {
        for (const Value& item : value.items()) merged.push_back(&item);
      } else {
        merged.push_back(&value);
      }
    }
    if (!merged.empty()) merge_into(members, merged);
    return {std::move(members)};
  }

  static void merge_into(Value::Object& members, std::span<const Value* const> maps) {
    llvm::StringMap<bool> present;
    for (const Member& member : members) present[member.key] = true;
    for (const Value* map : maps) {
      if (map->type() != Value::Type::Object)
        throw Refusal(Code::Syntax, map->span(), "`<<` can merge only maps");
      for (const Member& member : map->members()) {
        if (!std::exchange(present[member.key], true)) members.push_back(member);
      }
    }
  }

  Origin origin_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, Measured> anchors_;
  std::vector<Value> documents_;
  std::size_t copied_bytes_ = 0;
  int last_document_start_ = -1;
};

std::vector<Value> parse(const std::string& text, Origin origin, Diagnostics& diagnostics) {
  std::istringstream stream(text);
  Builder builder(origin);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    diagnostics.error(refusal.code, refusal.span, fmt::format("invalid YAML: {}", refusal.what()));
  } catch (const YAML::Exception& error) {
    diagnostics.error(Code::Syntax, origin.locate(error.mark, 1), "invalid YAML: " + error.msg);
  }
  return builder.take_documents();
}

}  // namespace

std::vector<Value> read_yaml(const Sources& sources, FileId file, Diagnostics& diagnostics) {
  const std::string& text = sources.text(file);
  if (const std::size_t bad = std::min(find_invalid_utf8(text), text.find('\0')); bad != std::string::npos) {
    diagnostics.error(Code::Syntax, sources.span_at(file, bad, 1), "this file is not UTF-8 text");
    return {};
  }
  return parse(text, {{file, 1, 1, 1}}, diagnostics);
}

std::vector<Value> read_embedded_yaml(const Sources& sources, const Value& string, Diagnostics& diagnostics) {
  Origin origin{string.span(), false};
  const Span span = string.span();
  const std::string_view header = span.is_known() ? sources.line(span.file, span.line).value_or("") : "";
  if (span.column > 0 && span.column <= header.size() && header[span.column - 1] == '|') {
    const std::size_t indent = sources.line(span.file, span.line + 1).value_or("").find_first_not_of(' ');
    if (indent != std::string_view::npos)
      origin = {{span.file, span.line + 1, static_cast<std::uint32_t>(indent + 1), 1}};
  }
  return parse(std::string(string.text()), origin, diagnostics);
}

std::vector<Value> read_documents(const Sources& sources, FileId file, Diagnostics& diagnostics) {
  const std::string& name = sources.name(file);
  if (name.ends_with(".json") || name.ends_with(".jsonl")) return read_json(sources, file, diagnostics);

  // Under any other name, a text that opens with a brace may be JSON Lines, or YAML in flow style.
  const std::string& text = sources.text(file);
  if (const std::size_t first = text.find_first_not_of(" \t\r\n");
      first != std::string::npos && text[first] == '{') {
    Diagnostics attempt;
    std::vector<Value> values = read_json(sources, file, attempt);
    if (!attempt.has_errors()) return values;
  }
  return read_yaml(sources, file, diagnostics);
}

}  // namespace kueuec
