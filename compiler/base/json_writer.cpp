#include <algorithm>

#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/text.h"

namespace kueuec {
namespace {

class Writer {
 public:
  explicit Writer(bool indented) : indented_(indented) {}

  std::string run(const Value& value) && {
    write(value, 0);
    break_line(0);
    return std::move(out_);
  }

 private:
  void write(const Value& value, std::size_t depth) {
    switch (value.type()) {
      case Value::Type::Null: out_ += "null"; break;
      case Value::Type::Boolean: out_ += value.is_true() ? "true" : "false"; break;
      case Value::Type::Number: out_ += value.text(); break;
      case Value::Type::String: append_json_string(value.text(), out_); break;
      case Value::Type::Array: write_all(value.items(), "[]", depth); break;
      case Value::Type::Object: write_all(value.members(), "{}", depth); break;
    }
  }

  void write(const Member& member, std::size_t depth) {
    append_json_string(member.key, out_);
    out_ += indented_ ? ": " : ":";
    write(member.value, depth);
  }

  template <class T>
  void write_all(std::span<const T> children, std::string_view brackets, std::size_t depth) {
    out_ += brackets.front();
    for (const T& child : children) {
      if (&child != children.data()) out_ += ',';
      break_line(depth + 1);
      write(child, depth + 1);
    }
    if (!children.empty()) break_line(depth);
    out_ += brackets.back();
  }

  void break_line(std::size_t depth) {
    if (indented_) out_.append(1, '\n').append(2 * depth, ' ');
  }

  bool indented_;
  std::string out_;
};

}  // namespace

void append_json_string(std::string_view text, std::string& out) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) {
    out += '"';
    out += text;
    out += '"';
    return;
  }
  // Only a file's name can be in another encoding; its bytes must not make the output invalid.
  if (find_invalid_utf8(text) != std::string_view::npos) {
    append_json_string(printable(text), out);
    return;
  }
  out += '"';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (const std::size_t length = escape_unicode_control(text.substr(at), out); length > 0) {
      at += length - 1;
    } else if (c == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(c) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
  out += '"';
}

std::string to_json(const Value& value) { return Writer(false).run(value); }

std::string to_pretty_json(const Value& value) { return Writer(true).run(value); }

}  // namespace kueuec
