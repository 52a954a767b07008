#include "compiler/base/program.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <llvm/ADT/ScopeExit.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kueuec {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::vector<std::string> environment_with(std::vector<std::string> variables) {
  const auto name_of = [](std::string_view variable) { return variable.substr(0, variable.find('=')); };
  for (char* const* own = environ; *own != nullptr; ++own) {
    if (!std::ranges::contains(variables, name_of(*own), name_of)) variables.emplace_back(*own);
  }
  return variables;
}

std::unexpected<ProgramFailure> cannot_start(int error) {
  return std::unexpected(ProgramFailure{"cannot be run: " + std::generic_category().message(error), false});
}

std::expected<pid_t, ProgramFailure> spawn(Program program, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!program.error_file.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, program.error_file.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  }
  // It would inherit the signals that the controller's loop has blocked.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  std::vector<std::string> variables = environment_with(std::move(program.variables));
  const int error = posix_spawnp(&child, program.command.front().c_str(), &actions, &attributes,
                                 pointers_to(program.command).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  return cannot_start(error);
}

}  // namespace

std::expected<std::string, ProgramFailure> output_of(const Program& program) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot_start(errno);
  const llvm::scope_exit close_input([&] { close(ends[0]); });
  const std::expected<pid_t, ProgramFailure> child = spawn(program, ends[1]);
  close(ends[1]);
  if (!child) return std::unexpected(child.error());

  const auto start = std::chrono::steady_clock::now();
  const auto is_late = [&] {
    return program.timeout && std::chrono::steady_clock::now() - start > *program.timeout;
  };
  std::string output;
  int status = 0;
  // Its end, and not that of its output, is what counts: it may leave a daemon behind.
  for (bool has_ended = false; output.size() <= program.max_output_bytes;) {
    pollfd input{ends[0], POLLIN, 0};
    std::array<char, 4096> chunk{};
    const ssize_t count =
        poll(&input, 1, has_ended ? 0 : 10) > 0 ? read(ends[0], chunk.data(), chunk.size()) : 0;
    if (count > 0) {
      output.append(chunk.data(), count);
    } else if (has_ended) {
      if (status == 0) return output;
      return std::unexpected(ProgramFailure{"failed"});
    } else if (is_late()) {
      break;
    } else {
      has_ended = waitpid(*child, &status, WNOHANG) == *child;
      if (!has_ended && input.revents != 0) usleep(1000);
    }
  }
  if (waitpid(*child, &status, WNOHANG) == 0) {
    kill(*child, SIGKILL);
    waitpid(*child, &status, 0);
  }
  return std::unexpected(
      ProgramFailure{output.size() > program.max_output_bytes
                         ? fmt::format("printed more than {} MiB", program.max_output_bytes >> 20U)
                         : fmt::format("took more than {} s", program.timeout->count())});
}

}  // namespace kueuec
