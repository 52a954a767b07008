#include "tests/support/process.h"

#include <csignal>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/base/files.h"

namespace kueuec::testing {

Process::Process(std::vector<std::string> command, std::filesystem::path log) : log_(std::move(log)) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  const int output = open(log_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  id_ = output < 0 ? -1 : fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(arguments.front(), arguments.data());
    _exit(127);
  }
  close(output);
}

Process::~Process() { stop(SIGKILL); }

int Process::wait() {
  int status = 0;
  if (id_ == 0 || waitpid(std::exchange(id_, 0), &status, 0) < 0) return -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int Process::stop(int signal) {
  if (id_ != 0) kill(id_, signal);
  return wait();
}

std::string Process::output() const { return read_file(log_).value_or(""); }

long Process::memory(std::string_view name) const {
  const std::string status = contents_of("/proc/" + std::to_string(id()) + "/status");
  return std::stol(status.substr(status.find(name) + name.size() + 1));
}

}  // namespace kueuec::testing
