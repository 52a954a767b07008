#include "verifier/checks/crew.h"

#include <atomic>
#include <future>
#include <mutex>

namespace kueuec::verifier {

Crew::Crew(const World& world) : world_(world) {
  while (rehearsals_.size() < std::max(world.options().threads, 1U)) rehearsals_.emplace_back(world);
}

void Crew::share(Check check, std::size_t count, const Task& task, Report& report) {
  std::vector<std::vector<Result>> results(count);
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  Progress progress{check, 0, count};
  const auto work = [&](Rehearsal& rehearsal) {
    for (std::size_t index = next++; index < count; index = next++) {
      task(index, rehearsal, results[index]);
      const std::scoped_lock lock(mutex);
      ++progress.done;
      if (world_.options().on_progress) world_.options().on_progress(progress);
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t thread = 1; thread < std::min(rehearsals_.size(), count); ++thread)
    others.push_back(std::async(std::launch::async, work, std::ref(rehearsals_[thread])));
  work(rehearsal());
  for (std::future<void>& other : others) other.get();
  for (std::vector<Result>& some : results) std::ranges::move(some, std::back_inserter(report.results));
}

}  // namespace kueuec::verifier
