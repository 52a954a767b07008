#include "simulator/perturbation.h"

#include <cmath>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/StableHashing.h>

namespace kueuec::simulator {
namespace {

/// Of a job's length: how far its arrival and its length move at most, up to the two limits.
constexpr double perturbed_part = 0.05;
constexpr double max_shift_seconds = 300;
constexpr double max_stretch_seconds = 3600;
constexpr std::int64_t max_copy_shift_seconds = 3600;

enum class Draw : std::uint8_t { Shift, Stretch, CopyShift };

/// From -1 to 1.
double draw(llvm::stable_hash job, Draw purpose, std::size_t number) {
  return static_cast<double>(llvm::stable_hash_combine(job, std::to_underlying(purpose), number) >> 11U) *
             0x1p-52 -
         1;
}

/// For each arrival, a number that the rest of the load has no part in. A kind's id would not do, since it
/// tells which kinds came before.
std::vector<llvm::stable_hash> identities_in(const Load& load) {
  Store<KindId, llvm::stable_hash> routes;
  for (const Workload& kind : load.kinds) {
    routes.add(llvm::xxh3_64bits(fmt::format("{} {} {}", kind.queue.value_or(Reference()).value,
                                             kind.meta.namespace_name,
                                             kind.local_queue.value_or(Reference()).value)));
  }
  std::vector<llvm::stable_hash> identities;
  identities.reserve(load.arrivals.size());
  std::map<llvm::stable_hash, std::size_t> twins;
  for (Instant now = load.start(); const Arrival& job : load.arrivals) {
    if (std::exchange(now, job.at) != job.at) twins.clear();
    const llvm::stable_hash content =
        llvm::stable_hash_combine(routes[job.kind], job.at.unix_seconds, job.seconds);
    identities.push_back(llvm::stable_hash_combine(content, twins[content]++));
  }
  return identities;
}

void put_in_order(Load& load) {
  std::ranges::stable_sort(load.arrivals, {}, &Arrival::at);
  load.end = std::max(load.end, load.start().plus_seconds(1));
}

}  // namespace

Load perturbed(Load load, std::size_t replication) {
  if (replication == 0) return load;
  const std::vector<llvm::stable_hash> identities = identities_in(load);
  for (auto&& [job, identity] : std::views::zip(load.arrivals, identities)) {
    const double reach = perturbed_part * job.seconds;
    job.at = job.at.plus_seconds(
        std::llround(std::clamp(reach, 1.0, max_shift_seconds) * draw(identity, Draw::Shift, replication)));
    const std::int32_t longest = std::max(job.seconds, load.kinds[job.kind].max_seconds.value_or(INT32_MAX));
    const double stretch = std::min(reach, max_stretch_seconds) * draw(identity, Draw::Stretch, replication);
    job.seconds = static_cast<std::int32_t>(std::min<double>(std::round(job.seconds + stretch), longest));
  }
  put_in_order(load);
  return load;
}

Load grown(Load load, int percent) {
  if (percent == 0) return load;
  const std::vector<llvm::stable_hash> identities = identities_in(load);
  const Instant first = load.start();
  const Instant last = load.arrivals.back().at;
  const auto reach =
      static_cast<double>(std::min(last.unix_seconds - first.unix_seconds, max_copy_shift_seconds));
  // In hundredths of a job. Counting, unlike drawing lots, also makes the rare large kinds grow as asked.
  std::map<KindId, int> owed;
  std::vector<Arrival> arrivals;
  for (const auto [job, identity] : std::views::zip(load.arrivals, identities)) {
    int& due = owed.try_emplace(job.kind, static_cast<int>(identity % 100)).first->second;
    due += 100 + percent;
    for (std::size_t copy = 0; due >= 100; due -= 100, ++copy) {
      const double shift = copy == 0 ? 0 : reach * draw(identity, Draw::CopyShift, copy);
      arrivals.emplace_back(job).at = std::clamp(job.at.plus_seconds(std::llround(shift)), first, last);
    }
  }
  if (arrivals.empty()) arrivals.push_back(load.arrivals.front());
  load.arrivals = std::move(arrivals);
  load.origin += fmt::format(", {} by {}%", percent > 0 ? "grown" : "shrunk", std::abs(percent));
  put_in_order(load);
  return load;
}

}  // namespace kueuec::simulator
