#include <fmt/format.h>
#include <simdjson.h>

#include "compiler/base/json.h"
#include "compiler/base/json_stream.h"
#include "compiler/base/text.h"
#include "compiler/base/yaml_scalar.h"

namespace kueuec {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr std::string_view white_space = " \t\r\n";

struct Malformed {
  std::size_t offset;
  std::string cause;
  Code code = Code::Syntax;
};

/// Where the first string starts that has a raw control character, such as a line break, or has no end.
std::size_t find_broken_string(std::string_view text) {
  std::size_t start = std::string_view::npos;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool in_string = start != std::string_view::npos;
    if (in_string && static_cast<unsigned char>(text[i]) < 0x20) break;
    if (text[i] == '"') start = in_string ? std::string_view::npos : i;
    if (in_string && text[i] == '\\') ++i;
  }
  return start;
}

/// `4.0` and `1e3` reach the API server as integers.
Value to_number(std::string_view token) {
  if (token.find_first_of(".eE") == std::string_view::npos) return Value::Number{std::string(token)};
  return resolve_plain_scalar(std::string(token));
}

/// Turns one JSON text into a Value. `locate` makes a span from an offset and a length.
template <class Locate>
class Converter {
 public:
  Converter(std::string_view text, Locate locate, bool skips_managed_fields = false)
      : text_(text), locate_(locate), skips_managed_fields_(skips_managed_fields) {
    members_.reserve(32);
    items_.reserve(8);
  }

  /// Counts its values against a limit that other texts of its file share.
  Converter& within(std::size_t& values_left) {
    values_left_ = &values_left;
    return *this;
  }

  std::expected<Value, Malformed> run() {
    // Setting up a parser costs more than parsing a small text does. One that has grown large is not kept.
    constexpr std::size_t small_text = 1U << 16U;
    thread_local ondemand::parser for_small_texts;
    ondemand::parser own;
    ondemand::parser& parser = text_.size() <= small_text ? for_small_texts : own;
    ondemand::document document;
    try {
      document = parser.iterate(text_);
      Value value = convert(document, 0);
      if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
      return value;
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
      if (error.error() == simdjson::CAPACITY)
        return std::unexpected(Malformed{offset_,
                                         fmt::format("more than {} values in one file", ReadLimits().values),
                                         Code::LimitExceeded});
      if (error.error() == simdjson::DEPTH_ERROR) {
        return std::unexpected(Malformed{
            offset_, fmt::format("more than {} levels of nesting", max_document_depth), Code::LimitExceeded});
      }
      return std::unexpected(Malformed{offset_of(error.error()), describe(error.error())});
    }
  }

 private:
  /// simdjson finds some mistakes in a first pass, which does not say where they are.
  std::size_t offset_of(simdjson::error_code code) const {
    const std::string_view text = text_;
    std::size_t offset = std::string_view::npos;
    if (code == simdjson::UTF8_ERROR) offset = find_invalid_utf8(text);
    if (code == simdjson::UNCLOSED_STRING || code == simdjson::UNESCAPED_CHARS)
      offset = find_broken_string(text);
    return offset == std::string_view::npos ? offset_ : offset;
  }

  static std::string describe(simdjson::error_code code) {
    switch (code) {
      case simdjson::UNCLOSED_STRING: return "a string is never closed";
      case simdjson::UNESCAPED_CHARS: return "a string holds a raw control character";
      case simdjson::UTF8_ERROR: return "the text is not UTF-8";
      case simdjson::STRING_ERROR: return "a string has an invalid escape";
      case simdjson::NUMBER_ERROR: return "a number is malformed";
      case simdjson::TRAILING_CONTENT: return "more text follows the value";
      case simdjson::INCOMPLETE_ARRAY_OR_OBJECT: return "the text ends in the middle of a value";
      default: return "a comma, colon, quote or bracket is missing or out of place near here";
    }
  }

  Span mark(std::string_view token) {
    offset_ = static_cast<std::size_t>(token.data() - text_.data());
    return locate_(offset_, trimmed(token).size());
  }

  static std::string_view trimmed(std::string_view token) {
    return token.substr(0, token.find_last_not_of(white_space) + 1);
  }

  template <class Node>
  Value convert(Node& node, std::size_t depth, std::string_view key = "") {
    if (depth > max_document_depth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
    if (values_left_ != nullptr && (*values_left_)-- == 0) throw simdjson::simdjson_error(simdjson::CAPACITY);
    const std::string_view token = node.raw_json_token();
    const Span span = mark(token);
    Value value;
    switch (node.type().value()) {
      case ondemand::json_type::object: value = convert_object(node.get_object(), depth, key); break;
      case ondemand::json_type::array: value = convert_array(node.get_array(), depth); break;
      case ondemand::json_type::string: value = node.get_string().value(); break;
      case ondemand::json_type::boolean: value = node.get_bool().value(); break;
      case ondemand::json_type::number:
        node.get_double().value();
        value = to_number(trimmed(token));
        break;
      default:
        if (!node.is_null().value()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
    value.set_span(span);
    return value;
  }

  Value convert_object(ondemand::object object, std::size_t depth, std::string_view own_key) {
    const std::size_t first = members_.size();
    for (ondemand::field field : object) {
      const Span key_span = mark(field.key_raw_json_token());
      const std::string_view key = field.unescaped_key();
      if (skips_managed_fields_ && key == "managedFields" && own_key == "metadata") continue;
      Value value = convert(field.value(), depth + 1, key);
      members_.emplace_back(std::string(key), std::move(value), key_span);
    }
    return take_from(members_, first);
  }

  Value convert_array(ondemand::array array, std::size_t depth) {
    const std::size_t first = items_.size();
    for (ondemand::value item : array) items_.push_back(convert(item, depth + 1));
    return take_from(items_, first);
  }

  template <class T>
  static std::vector<T> take_from(std::vector<T>& stack, std::size_t first) {
    const auto begin = stack.begin() + static_cast<std::ptrdiff_t>(first);
    std::vector<T> taken(std::make_move_iterator(begin), std::make_move_iterator(stack.end()));
    stack.erase(begin, stack.end());
    return taken;
  }

  simdjson::padded_string text_;
  Locate locate_;
  bool skips_managed_fields_;
  std::size_t offset_ = 0;
  std::size_t* values_left_ = nullptr;
  // The children of every open container, so that each container is allocated once, at its final size.
  Value::Object members_;
  Value::Array items_;
};

/// The length of the top-level value that `text` starts with, going by its brackets alone.
std::size_t length_of_first_value(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && depth-- <= 1) {
      return i + 1;
    }
  }
  return text.size();
}

std::expected<Value, std::string> parse_unlocated(std::string_view text, bool skips_managed_fields) {
  return Converter(
             text, [](std::size_t, std::size_t) { return Span(); }, skips_managed_fields)
      .run()
      .transform_error([](const Malformed& error) {
        return fmt::format("invalid JSON at byte {}: {}", error.offset, error.cause);
      });
}

}  // namespace

void for_each_json(const Sources& sources, FileId file, Diagnostics& diagnostics, ReadLimits limits,
                   const std::function<void(Value)>& visit) {
  const std::string_view text = sources.text(file);
  std::size_t values_left = limits.values;
  for (std::size_t begin = text.find_first_not_of(white_space); begin != std::string_view::npos;) {
    const std::string_view part = text.substr(begin, length_of_first_value(text.substr(begin)));
    const auto locate = [&](std::size_t offset, std::size_t length) {
      return sources.span_at(file, begin + offset, length);
    };
    std::expected<Value, Malformed> value = Converter(part, locate).within(values_left).run();
    if (!value) {
      diagnostics.error(value.error().code, locate(value.error().offset, 1),
                        "invalid JSON: " + value.error().cause);
      break;
    }
    visit(std::move(*value));
    begin = text.find_first_not_of(white_space, begin + part.size());
  }
}

std::vector<Value> read_json(const Sources& sources, FileId file, Diagnostics& diagnostics,
                             ReadLimits limits) {
  std::vector<Value> values;
  for_each_json(sources, file, diagnostics, limits, [&](Value value) { values.push_back(std::move(value)); });
  return values;
}

std::expected<Value, std::string> parse_json(std::string_view text) { return parse_unlocated(text, false); }

std::expected<Value, std::string> parse_kubernetes_json(std::string_view text) {
  return parse_unlocated(text, true);
}

}  // namespace kueuec
