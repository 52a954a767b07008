#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace kueuec {

/// The id that names nothing. Every id type is an `enum class : std::uint32_t`.
template <class Id>
inline constexpr Id no_id = static_cast<Id>(std::numeric_limits<std::uint32_t>::max());

template <class Id>
constexpr bool is_set(Id id) {
  return id != no_id<Id>;
}

/// The ids from zero up to a size, for a range-based `for`.
template <class Id>
class IdRange {
 public:
  struct Iterator {
    std::uint32_t index;

    Id operator*() const { return static_cast<Id>(index); }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };

  explicit IdRange(std::size_t size) : size_(static_cast<std::uint32_t>(size)) {}

  Iterator begin() const { return {0}; }
  Iterator end() const { return {size_}; }

 private:
  std::uint32_t size_;
};

/// An array that only one kind of id can index.
template <class Id, class T>
class Store {
 public:
  Store() = default;
  explicit Store(std::size_t size) : items_(size) {}
  Store(std::size_t size, const T& value) : items_(size, value) {}

  Id add(T item) {
    items_.push_back(std::move(item));
    return static_cast<Id>(items_.size() - 1);
  }

  bool contains(Id id) const { return std::to_underlying(id) < items_.size(); }

  T& operator[](Id id) {
    assert(contains(id));
    return items_[std::to_underlying(id)];
  }
  const T& operator[](Id id) const {
    assert(contains(id));
    return items_[std::to_underlying(id)];
  }

  std::size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  IdRange<Id> ids() const { return IdRange<Id>(items_.size()); }

  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  std::vector<T>& items() { return items_; }
  const std::vector<T>& items() const { return items_; }

 private:
  std::vector<T> items_;
};

}  // namespace kueuec
