#include "cli/recording_file.h"

#include <filesystem>
#include <fstream>
#include <system_error>

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/base/json.h"
#include "runtime/kube/meta/object.h"
#include "runtime/log/log.h"
#include "simulator/recording.h"

namespace kueuec::cli {

RecordingFile::Result RecordingFile::open() {
  if (std::error_code ignored; path_ == "-" || (std::filesystem::exists(path_, ignored) &&
                                                !std::filesystem::is_regular_file(path_, ignored)))
    return std::unexpected(fmt::format("`{}` is not a plain file, and a recording must be one", path_));
  file_.reset(std::fopen(path_.c_str(), "ae"));
  if (!file_) return failure("open");
  if (flock(descriptor(), LOCK_EX | LOCK_NB) == 0) return read_lines();
  if (errno != EWOULDBLOCK) return failure("lock");
  return std::unexpected(fmt::format("another `kueuec record` is writing to `{}`", path_));
}

RecordingFile::Result RecordingFile::read_lines() {
  std::ifstream in(path_, std::ios::binary);
  off_t whole = 0;
  std::size_t number = 1;
  for (std::string line; std::getline(in, line); ++number) {
    if (in.eof() && simulator::is_cut_short(line)) {
      log::warning("the last line of `{}` was cut short, and is removed", path_);
      return ftruncate(descriptor(), whole) == 0 ? Result() : failure("mend");
    }
    whole += static_cast<off_t>(line.size()) + 1;
    if (in.eof()) unwritten_.insert(0, "\n");
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    const std::expected<Value, std::string> workload = parse_json(line);
    if (!workload || (*workload)["kind"].text() != "Workload") {
      return std::unexpected(fmt::format(
          "{}:{} is not a line that `kueuec record` writes; mend it, or name a new file", path_, number));
    }
    uids_.emplace(kube::uid_of(*workload));
  }
  return in.eof() ? Result() : failure("read");
}

void RecordingFile::add(std::string_view uid, std::string_view line) {
  uids_.emplace(uid);
  unwritten_ += line;
}

RecordingFile::Result RecordingFile::flush() {
  if (unwritten_.empty()) return {};
  if (!is_still_at_path()) {
    if (Result opened = open(); !opened) return opened;
  }
  const off_t before = lseek(descriptor(), 0, SEEK_END);
  for (std::string_view rest = unwritten_; !rest.empty();) {
    const ssize_t written = write(descriptor(), rest.data(), rest.size());
    if (written < 0) {
      Result failed = failure("write to");
      // If this fails too, the next start mends the file.
      std::ignore = ftruncate(descriptor(), before);
      return failed;
    }
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  unwritten_.clear();
  return fdatasync(descriptor()) == 0 ? Result() : failure("write to");
}

/// It may have been moved away to start a new one.
bool RecordingFile::is_still_at_path() const {
  struct stat ours{};
  struct stat named{};
  return fstat(descriptor(), &ours) == 0 && stat(path_.c_str(), &named) == 0 && ours.st_dev == named.st_dev &&
         ours.st_ino == named.st_ino;
}

RecordingFile::Result RecordingFile::failure(std::string_view deed) const {
  return std::unexpected(
      fmt::format("cannot {} `{}`: {}", deed, path_, std::generic_category().message(errno)));
}

}  // namespace kueuec::cli
