#pragma once

// What a fix does to a policy, as data.

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>

#include "compiler/policy/policy.h"

namespace kueuec::fixes {

/// An object of the policy.
struct Target {
  enum class Kind : std::uint8_t { Queue, Cohort, Flavor, Priority };

  Kind kind = Kind::Queue;
  std::string name;

  bool holds_quota() const { return kind == Kind::Queue || kind == Kind::Cohort; }
  auto operator<=>(const Target&) const = default;
};
constexpr auto spellings(Target::Kind) { return spelled_as("queue", "cohort", "flavor", "priority"); }

enum class QuotaField : std::uint8_t { Nominal, BorrowingLimit, LendingLimit };
constexpr auto spellings(QuotaField) {
  return spelled_as("nominal quota", "borrowing limit", "lending limit");
}

/// A flavor resource that the quota node lacks is added, along with a quota of 0 for whatever else its group
/// then needs.
struct SetQuota {
  std::string flavor;
  std::string resource;
  QuotaField field = QuotaField::Nominal;
  Amount amount;

  bool operator==(const SetQuota&) const = default;
};

enum class Victims : std::uint8_t { Nobody, LowerPriority, Anyone };
Condition condition_for(Victims victims);

/// Replaces the rules of a scope. A queue that may evict no borrower loses its rules for borrowing too.
struct SetVictims {
  PreemptionScope scope = PreemptionScope::Own;
  Victims victims = Victims::Nobody;

  bool operator==(const SetVictims&) const = default;
};

struct SetScan {
  bool when_borrowing = false;
  ScanChoice choice = ScanChoice::Stop;

  bool operator==(const SetScan&) const = default;
};

struct SetWeight {
  Amount amount;

  bool operator==(const SetWeight&) const = default;
};

struct SetPriority {
  std::int32_t value = 0;

  bool operator==(const SetPriority&) const = default;
};

/// Has all the queues of a tree use a policy of the standard library. Its target is the first of them.
struct UsePolicy {
  std::string policy;
  Target tree;
  std::vector<std::string> queues;

  bool operator==(const UsePolicy&) const = default;
};

struct Change {
  /// A strategy, a stop policy or a selector replaces the queue's. A toleration is added to the flavor's.
  using Action = std::variant<SetQuota, SetVictims, SetScan, SetWeight, SetPriority, QueueingStrategy,
                              StopPolicy, Selector, Toleration, UsePolicy>;

  Target target;
  Action action;

  bool operator==(const Change&) const = default;
};

/// Nothing if an object is missing or is only context, or if Kueue would refuse what becomes of it.
std::optional<Policy> with_changes(Policy policy, std::span<const Change> changes);

/// Whether some queue has a rule that Kueue lacks.
bool has_rules(const Policy& policy);

std::set<Target> targets_of(std::span<const Change> changes);

/// A policy of that one object, which must exist.
Policy only(const Target& target, const Policy& policy);
/// Each quota and limit of a policy that has one queue or cohort, as the change that would set it.
std::vector<SetQuota> quota_settings_of(const Policy& policy);
/// Null if there is no such object.
const Metadata* find_metadata(const Target& target, const Policy& policy);

/// "in queue `a`, set the lending limit of cpu on `general` to 0". Once that is longer than `length`, the
/// objects that remain are only counted.
std::string in_words(std::span<const Change> changes, std::size_t length);

}  // namespace kueuec::fixes
