#pragma once

// What decisions can say, over all the priorities and traits that can occur.

#include "verifier/context/context.h"

namespace kueuec::verifier {

/// From the lowest to the highest.
using Priorities = std::pair<std::int32_t, std::int32_t>;

/// Of a sample, or with null of any workload of the queue.
Priorities priorities_of(const VerificationContext& context, QueueId queue, const Sample* sample);

/// Of any workload that the queue can be sent.
std::int32_t highest_priority(const VerificationContext& context, QueueId queue);

inline constexpr Priorities any_priority{std::numeric_limits<std::int32_t>::min(),
                                         std::numeric_limits<std::int32_t>::max()};

/// What is known of one of the workloads that a rule is asked about.
struct Profile {
  Profile() = default;
  /// A copy of `sample`, or with null any workload of the queue.
  Profile(const VerificationContext& context, QueueId queue, const Sample* sample);
  explicit Profile(const WorkloadSpec& of) : priorities(of.priority, of.priority), spec(&of) {}

  Profile with(Attribute flag, bool value) const;
  /// With each of these numbers beyond whatever a rule compares it with.
  Profile outgrown(std::initializer_list<Attribute> numbers) const;
  /// Once it has been there for good, and if it waits.
  Profile aged() const { return outgrown({Attribute::Age, Attribute::Waiting}); }
  std::optional<bool> answer(const Trait& trait) const;

  Priorities priorities = any_priority;
  const WorkloadSpec* spec = nullptr;
  std::array<std::optional<bool>, spellings(Attribute{}).size()> known;
};

/// Priorities, an order of arrival and traits for which a decision has this outcome.
std::optional<Facts> find_case(const Decision& decision, bool outcome, const Profile& workload,
                               const Profile& victim = {});

/// Whether a rule of one queue allows some workload of it to evict some workload of another, or of itself.
bool may_evict(const VerificationContext& context, QueueId preemptor, QueueId victim);

/// Whether a preemptor always stands before its victims, by priority and then by age.
bool evicts_only_those_behind(const Decision& decision);

}  // namespace kueuec::verifier
