#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <sys/types.h>

namespace kueuec::testing {

/// A running program whose output goes to a file. It is killed at the end of the scope, or with this process.
class Process {
 public:
  Process(std::vector<std::string> command, std::filesystem::path log);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// The exit status, or 128 and the number of the signal that ended it.
  int wait();
  /// A figure in KiB of /proc/PID/status, such as `VmRSS`.
  long memory(std::string_view name) const;
  pid_t id() const { return id_; }
  /// Sends a signal and waits.
  int stop(int signal);
  /// Standard output and standard error so far.
  std::string output() const;

 private:
  std::filesystem::path log_;
  pid_t id_ = 0;
};

}  // namespace kueuec::testing
