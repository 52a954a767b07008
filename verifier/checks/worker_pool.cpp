#include "verifier/checks/worker_pool.h"

#include <atomic>
#include <future>
#include <mutex>

namespace kueuec::verifier {

WorkerPool::WorkerPool(const VerificationContext& context) : context_(context) {
  while (simulators_.size() < std::max(context.options().threads, 1U)) simulators_.emplace_back(context);
}

void WorkerPool::share(Check check, std::size_t count, const Task& task, Report& report) {
  std::vector<std::vector<Result>> results(count);
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  Progress progress{check, 0, count};
  const auto work = [&](Simulator& simulator) {
    for (std::size_t index = next++; index < count; index = next++) {
      task(index, simulator, results[index]);
      const std::scoped_lock lock(mutex);
      ++progress.done;
      if (context_.options().on_progress) context_.options().on_progress(progress);
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t thread = 1; thread < std::min(simulators_.size(), count); ++thread)
    others.push_back(std::async(std::launch::async, work, std::ref(simulators_[thread])));
  work(simulator());
  for (std::future<void>& other : others) other.get();
  for (std::vector<Result>& some : results) std::ranges::move(some, std::back_inserter(report.results));
}

}  // namespace kueuec::verifier
