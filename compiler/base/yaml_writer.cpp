#include <algorithm>

#include <llvm/ADT/StringExtras.h>
#include <yaml-cpp/emitter.h>

#include "compiler/base/yaml.h"
#include "compiler/base/yaml_scalar.h"

namespace kueuec {
namespace {

/// Parsers disagree about dates, numbers and punctuation, so only the plainest words go without quotes.
bool is_safe_unquoted(const std::string& text) {
  const auto is_plain = [](char c) {
    return llvm::isAlnum(c) || c == '-' || c == '.' || c == '/' || c == '_';
  };
  return !text.empty() && llvm::isAlpha(text.front()) && std::ranges::all_of(text, is_plain) &&
         resolve_plain_scalar(text).type() == Value::Type::String;
}

void write_string(YAML::Emitter& out, const std::string& text) {
  if (!is_safe_unquoted(text)) out << YAML::DoubleQuoted;
  // yaml-cpp leaves these raw, but YAML 1.1 forbids the first and takes the others for line breaks.
  if (text.contains('\x7F') || text.contains("\u2028") || text.contains("\u2029"))
    out << YAML::EscapeNonAscii;
  out << text;
}

void write(YAML::Emitter& out, const Value& value) {
  switch (value.type()) {
    case Value::Type::Null: out << YAML::Null; break;
    case Value::Type::Boolean: out << value.is_true(); break;
    case Value::Type::Number: out << std::string(value.text()); break;
    case Value::Type::String: write_string(out, std::string(value.text())); break;
    case Value::Type::Array:
      out << (value.items().empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
      for (const Value& item : value.items()) write(out, item);
      out << YAML::EndSeq;
      break;
    case Value::Type::Object:
      out << (value.members().empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
      for (const Member& member : value.members()) {
        write_string(out << YAML::Key, member.key);
        write(out << YAML::Value, member.value);
      }
      out << YAML::EndMap;
      break;
  }
}

}  // namespace

std::string to_yaml(std::span<const Value> documents) {
  std::string text;
  for (const Value& document : documents) {
    YAML::Emitter out;
    write(out, document);
    if (!text.empty()) text += "---\n";
    text.append(out.c_str()).append("\n");
  }
  return text;
}

}  // namespace kueuec
