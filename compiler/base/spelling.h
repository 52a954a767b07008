#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

namespace kueuec {

/// An enum with a `spellings(E)` beside it, which lists the text of each enumerator in order.
template <class E>
concept Spelled = requires(E value) { spellings(value); };

template <class... Text>
constexpr std::array<std::string_view, sizeof...(Text)> spelled_as(Text... text) {
  return {text...};
}

template <Spelled E>
constexpr std::string_view spell(E value) {
  return spellings(value)[std::to_underlying(value)];
}

template <Spelled E>
constexpr std::optional<E> parse_spelling(std::string_view text) {
  constexpr auto all = spellings(E{});
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == text) return static_cast<E>(i);
  }
  return std::nullopt;
}

}  // namespace kueuec
