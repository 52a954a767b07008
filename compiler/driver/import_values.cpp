#include "compiler/driver/import_values.h"

#include <charconv>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/text.h"
#include "compiler/language/print.h"
#include "compiler/language/symbols.h"

namespace kueuec::importing {
namespace {

/// One string can be only so long, so a longer text is a sum of several.
std::string string(std::string_view text) {
  constexpr std::size_t longest = 1000;
  Lines pieces;
  do {
    std::size_t end = std::min(text.size(), longest);
    while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
    pieces.push_back(in_quotes(text.substr(0, end)));
    text.remove_prefix(end);
  } while (!text.empty());
  return fmt::to_string(fmt::join(pieces, " +\n"));
}

/// The language has no exponents.
std::string without_exponent(std::string_view number) {
  double real = 0;
  if (number.find_first_of("eE") == std::string_view::npos || !llvm::to_float(number, real))
    return std::string(number);
  // Room for the longest double.
  std::array<char, 1100> digits{};
  return {digits.data(),
          std::to_chars(digits.data(), digits.data() + digits.size(), real, std::chars_format::fixed).ptr};
}

std::string record_of(const Lines& entries) { return fmt::format("{{ {} }}", fmt::join(entries, ", ")); }

std::string print_toleration(const Toleration& toleration) {
  if (toleration.effect) {
    const Taint taint{toleration.key, toleration.value, *toleration.effect};
    if (!taint.key.empty() && Toleration::of(taint) == toleration) return in_quotes(taint.str());
  }
  Lines entries;
  if (!toleration.key.empty()) entries.push_back("key: " + in_quotes(toleration.key));
  if (toleration.op != Toleration().op) entries.push_back(fmt::format("operator: {}", spell(toleration.op)));
  if (!toleration.value.empty()) entries.push_back("value: " + in_quotes(toleration.value));
  if (toleration.effect) entries.push_back(fmt::format("effect: {}", spell(*toleration.effect)));
  if (toleration.seconds) entries.push_back(fmt::format("seconds: {}", *toleration.seconds));
  return record_of(entries);
}

template <class Items>
Lines each(const Items& items, auto print) {
  Lines lines;
  for (const auto& item : items) lines.push_back(print(item));
  return lines;
}

}  // namespace

std::string block(const std::string& head, const Lines& body) {
  if (body.empty()) return head;
  if (body.size() == 1 && !body.front().contains('\n')) return fmt::format("{} {{ {} }}", head, body.front());
  return fmt::format("{} {{\n{}\n}}", head, fmt::join(body, "\n"));
}

std::string list_of(const Lines& items) { return fmt::format("[{}]", fmt::join(items, ", ")); }

std::string strings(const std::vector<Reference>& texts) {
  return list_of(each(texts, [](const Reference& text) { return string(text.value); }));
}

std::string record(const Labels& labels) {
  return record_of(
      each(labels, [](const auto& label) { return print_name(label.first) + ": " + string(label.second); }));
}

std::string amount(Quantity quantity) {
  const Int128 unit = Quantity::whole(1).nanos();
  // Nobody writes 2k for 2000 cores.
  const bool is_count =
      !quantity.is_binary() && quantity.nanos() % unit == 0 && quantity < Quantity::whole(1'000'000);
  return is_count ? to_string(quantity.nanos() / unit) : quantity.str();
}

std::string print_value(const Value& value) {
  switch (value.type()) {
    case Value::Type::Boolean: return value.is_true() ? "true" : "false";
    case Value::Type::Number: return without_exponent(value.text());
    case Value::Type::String: return string(value.text());
    case Value::Type::Array: return list_of(each(value.items(), print_value));
    default: break;
  }
  Lines entries;
  for (const Member& member : value.members()) {
    if (!member.value.is_null()) entries.push_back(print_name(member.key) + ": " + print_value(member.value));
  }
  return record_of(entries);
}

std::string print_tolerations(const std::vector<Toleration>& tolerations) {
  return list_of(each(tolerations, print_toleration));
}

std::string print_taints(const std::vector<Taint>& taints) {
  return list_of(each(taints, [](const Taint& taint) { return in_quotes(taint.str()); }));
}

void add_metadata(const Metadata& meta, const Metadata& common, Lines& lines) {
  Lines parts;
  for (const auto& [key, member] :
       {std::pair("labels", &Metadata::labels), std::pair("annotations", &Metadata::annotations)}) {
    Labels own = meta.*member;
    for (const auto& entry : common.*member) own.erase(entry.first);
    if (!own.empty()) parts.push_back(fmt::format("{}: {}", key, record(own)));
  }
  if (!parts.empty()) lines.push_back("metadata = " + record_of(parts));
}

Aliases::Aliases(const Policy& policy) {
  std::map<std::string, int> uses;
  const auto count = [&](const QuotaOwner& holder) {
    for (const ResourceGroup& group : holder.groups) {
      for (const Reference& resource : group.resources)
        uses[resource.value] += static_cast<int>(group.flavors.size());
    }
  };
  std::ranges::for_each(policy.cohorts, count);
  std::ranges::for_each(policy.queues, count);

  const auto short_name = [](llvm::StringRef resource) {
    return resource.substr(resource.find('/') + 1).str();
  };
  std::multiset<std::string> taken(language::known_resources.begin(), language::known_resources.end());
  for (const auto& entry : uses) taken.insert(short_name(entry.first));
  for (const auto& [resource, times] : uses) {
    std::string& name = names_[resource] = resource;
    if (std::ranges::contains(language::known_resources, resource)) continue;
    const std::string alias = short_name(resource);
    name = times > 1 && taken.count(alias) == 1 && print_name(alias) == alias ? alias : in_quotes(resource);
    if (name == alias) declarations_.push_back(fmt::format("resource {} = {}", alias, in_quotes(resource)));
  }
}

}  // namespace kueuec::importing
