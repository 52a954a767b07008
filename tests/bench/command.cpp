#include "tests/bench/command.h"

#include <chrono>
#include <cstdlib>

#include <fmt/format.h>
#include <llvm/Support/Program.h>
#include <unistd.h>

#include "compiler/base/files.h"

namespace kueuec::bench {

long Measured::count(std::string_view text) const {
  return static_cast<long>(llvm::StringRef(output).count(text));
}

Measured measure_kueuec(const std::vector<std::string>& arguments) {
  using Seconds = std::chrono::duration<double>;
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("kueuec");
  std::vector<llvm::StringRef> words = {program};
  words.append_range(arguments);
  const ScratchFile output("output", "");
  std::optional<llvm::sys::ProcessStatistics> used;
  const auto start = std::chrono::steady_clock::now();
  const int status = llvm::sys::ExecuteAndWait(
      program, words, std::nullopt, {std::nullopt, llvm::StringRef(output.path()), llvm::StringRef("")}, 0, 0,
      nullptr, nullptr, &used);
  const Seconds wall = std::chrono::steady_clock::now() - start;
  if (!used) return {.status = -1};
  return {status, read_file(output.path()).value_or(""), wall.count(), Seconds(used->TotalTime).count(),
          static_cast<long>(used->PeakMemory / 1024)};
}

ScratchFile::ScratchFile(std::string_view name, std::string_view content)
    : path_(std::filesystem::temp_directory_path() / fmt::format("kueuec-bench-{}-{}", getpid(), name)) {
  if (const auto written = write_file(path_, content); !written)
    fmt::print(stderr, "cannot write {}: {}\n", path_, written.error());
}

ScratchFile::~ScratchFile() {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

std::optional<std::filesystem::path> corpus_for(std::string_view benchmark) {
  const char* corpus = std::getenv("KUEUEC_CORPUS");
  if (corpus != nullptr && *corpus != '\0') return corpus;
  fmt::print("{:<18} skipped: KUEUEC_CORPUS is not set\n", benchmark);
  return std::nullopt;
}

}  // namespace kueuec::bench
