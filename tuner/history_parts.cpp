#include "tuner/history_parts.h"

namespace kueuec::tuner {

using simulator::Arrival;
using simulator::Load;

Load part_before(Load load, Instant cut) {
  std::erase_if(load.arrivals, [&](const Arrival& job) { return job.at >= cut; });
  for (Arrival& job : load.arrivals)
    job.seconds = static_cast<std::int32_t>(
        std::min<std::int64_t>(job.seconds, cut.unix_seconds - job.at.unix_seconds));
  load.end = cut;
  return load;
}

Load part_after(Load load, Instant cut) {
  std::erase_if(load.arrivals, [&](const Arrival& job) { return job.at.plus_seconds(job.seconds) <= cut; });
  for (Arrival& job : load.arrivals) {
    if (job.at >= cut) break;
    job.seconds -= static_cast<std::int32_t>(cut.unix_seconds - job.at.unix_seconds);
    job.at = cut;
  }
  return load;
}

std::vector<Load> periods_of(Load load) {
  constexpr std::size_t max_periods = 3;
  constexpr std::size_t min_jobs = 1000;
  std::vector<Load> periods;
  for (std::size_t left = std::min(load.arrivals.size() / min_jobs, max_periods); left > 1; --left) {
    const Instant cut = load.arrivals[load.arrivals.size() / left].at;
    if (cut == load.start()) continue;
    periods.push_back(part_before(load, cut));
    load = part_after(std::move(load), cut);
  }
  periods.push_back(std::move(load));
  return periods;
}

}  // namespace kueuec::tuner
