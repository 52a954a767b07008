#pragma once

#include <mutex>

#include <llvm/Support/ThreadPool.h>

namespace kueuec::simulator {

/// Calls `task` with each index below `count`, on that many threads, and `on_done` with what it gives, on one
/// thread at a time.
void for_each_index(std::size_t count, unsigned threads, const auto& task, const auto& on_done) {
  std::mutex mutex;
  llvm::DefaultThreadPool pool(llvm::hardware_concurrency(std::max(threads, 1U)));
  std::vector<std::shared_future<void>> tasks;
  tasks.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    tasks.push_back(pool.async([&, index] {
      auto result = task(index);
      const std::scoped_lock lock(mutex);
      on_done(index, std::move(result));
    }));
  }
  // This passes on a lack of memory.
  for (const std::shared_future<void>& done : tasks) done.get();
}

}  // namespace kueuec::simulator
