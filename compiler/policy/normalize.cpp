#include "compiler/policy/normalize.h"

#include <set>
#include <tuple>

#include <fmt/format.h>

#include "compiler/policy/schema.h"

namespace kueuec {
namespace {

using Identity = std::tuple<std::string_view, std::string_view, std::string_view>;

template <class T>
Identity identity_of(const T& object) {
  std::string_view kind;
  if constexpr (std::same_as<T, CheckSettings>) kind = object.kind;
  if constexpr (std::same_as<T, External>) kind = spell(object.kind);
  return {object.meta.namespace_name, object.meta.name, kind};
}

/// Sorting positions instead of objects moves each object once.
template <class T>
void sort_by_identity(std::vector<T>& objects) {
  std::vector<std::pair<Identity, std::size_t>> order;
  order.reserve(objects.size());
  for (const T& object : objects) order.emplace_back(identity_of(object), order.size());
  std::ranges::sort(order);
  std::vector<T> sorted;
  sorted.reserve(objects.size());
  for (const auto& [identity, position] : order) sorted.push_back(std::move(objects[position]));
  objects = std::move(sorted);
}

/// Applying the same object twice does no harm. Its stored form is the object without its source lines.
template <class T>
bool says_the_same(const T& a, const T& b) {
  return ArchiveWriter().write(a) == ArchiveWriter().write(b);
}

template <class T>
void drop_repeats(std::vector<T>& objects, std::string_view noun, Diagnostics& diagnostics) {
  std::vector<T> kept;
  for (T& object : objects) {
    if (kept.empty() || identity_of(kept.back()) != identity_of(object)) {
      kept.push_back(std::move(object));
    } else if (kept.back().meta.is_context && !object.meta.is_context) {
      kept.back() = std::move(object);
    } else if constexpr (std::same_as<T, Namespace>) {
      // Each application in a repository tends to declare the namespace that it needs.
      kept.back().meta.labels.merge(object.meta.labels);
    } else if (!object.meta.is_context && !says_the_same(kept.back(), object)) {
      diagnostics
          .error(Code::Duplicate, object.meta.span,
                 fmt::format("{} `{}` is defined twice, differently", noun, object.meta.key()),
                 "defined again here")
          .label(kept.back().meta.span, "first defined here")
          .with_help("if these are for different clusters or overlays, give one set at a time");
    }
  }
  objects = std::move(kept);
}

/// Jobs often share a name or a `generateName`, and each is a sample in its own right.
void number_repeats(std::vector<Workload>& samples) {
  std::set<std::string> taken;
  for (Workload& sample : samples) {
    const std::string name = sample.meta.name;
    for (int number = 2; !taken.insert(sample.meta.key()).second; ++number)
      sample.meta.name = fmt::format("{}-{}", name, number);
  }
}

void check_depth(const Policy& policy, Diagnostics& diagnostics) {
  for (const Cohort& cohort : policy.cohorts) {
    // A cycle is no error here: Kueue accepts one, and the verifier reports what it does.
    std::set<const Cohort*> seen;
    std::size_t depth = 1;
    for (const Cohort* at = &cohort; at != nullptr && at->parent && seen.insert(at).second;
         at = find_named(policy.cohorts, at->parent->value)) {
      if (++depth <= max_cohort_depth) continue;
      diagnostics.error(Code::LimitExceeded, cohort.meta.span,
                        fmt::format("cohorts nest more than {} deep", max_cohort_depth));
      return;
    }
  }
}

}  // namespace

void normalize(Policy& policy, Diagnostics& diagnostics) {
  number_repeats(policy.samples);
  for_each_kind([&](std::string_view noun, auto list) {
    sort_by_identity(policy.*list);
    drop_repeats(policy.*list, noun, diagnostics);
  });
  check_depth(policy, diagnostics);
}

void append(Policy& policy, Policy more) {
  for_each_kind(
      [&](std::string_view, auto list) { std::ranges::move(more.*list, std::back_inserter(policy.*list)); });
}

void overlay(Policy& policy, Policy changes) {
  append(policy, std::move(changes));
  for_each_kind([&](std::string_view, auto list) {
    auto& objects = policy.*list;
    std::ranges::reverse(objects);
    sort_by_identity(objects);
    const auto replaced =
        std::ranges::unique(objects, {}, [](const auto& object) { return identity_of(object); });
    objects.erase(replaced.begin(), replaced.end());
  });
}

}  // namespace kueuec
