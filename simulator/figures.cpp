#include "simulator/figures.h"

#include <numeric>

#include "verifier/context/jobs.h"

namespace kueuec::simulator {

std::int64_t JobCounts::percentile(unsigned percent) const {
  return waits[(waits.size() * percent + 99) / 100 - 1];
}

double JobCounts::mean_wait() const {
  return std::accumulate(waits.begin(), waits.end(), 0.0) / static_cast<double>(waits.size());
}

void JobCounts::add(const JobCounts& other) {
  const auto more = waits.insert(waits.end(), other.waits.begin(), other.waits.end());
  std::ranges::inplace_merge(waits, more);
  stranded += other.stranded;
  preemptions += other.preemptions;
}

double Usage::mean() const { return std::reduce(periods.begin(), periods.end()) / usage_periods; }

void Usage::add(const Usage& other) {
  nominal += other.nominal;
  std::ranges::transform(periods, other.periods, periods.begin(), std::plus());
  borrowed += other.borrowed;
  lost += other.lost;
}

Usage Figures::usage_of(std::string_view resource) const {
  Usage total;
  for (const auto& [cell, part] : usage) {
    if (cell.first == resource) total.add(part);
  }
  return total;
}

std::string Figures::lead_resource() const {
  const auto rank = [](const auto& entry) {
    return std::tuple(entry.second.mean() > 0, entry.second.nominal.is_positive(),
                      verifier::interest_in(entry.first.first));
  };
  return usage.empty() ? "" : std::ranges::max_element(usage, {}, rank)->first.first;
}

std::optional<double> Figures::idle(const Usage& part) const {
  if (part.nominal >= Amount::largest_request()) return std::nullopt;
  // What the queues of a cohort borrow is its own quota.
  return std::max(static_cast<double>(part.nominal.units()) - part.mean() + (is_queue ? part.borrowed : 0),
                  0.0);
}

void Figures::add(const Figures& other) {
  tally.add(other.tally);
  for (const auto& [priority, part] : other.by_priority) by_priority[priority].add(part);
  for (const auto& [cell, part] : other.usage) usage[cell].add(part);
}

}  // namespace kueuec::simulator
