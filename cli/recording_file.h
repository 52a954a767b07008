#pragma once

#include <cstdio>
#include <expected>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>

namespace kueuec::cli {

/// The file that `kueuec record` appends to. It holds whole lines, and each Workload once, however often the
/// recorder is killed. The file itself is all the state that there is.
class RecordingFile {
 public:
  using Result = std::expected<void, std::string>;

  explicit RecordingFile(std::string path) : path_(std::move(path)) {}

  /// Makes the file or takes it over, and keeps other recorders out of it.
  Result open();
  bool has(std::string_view uid) const { return uids_.contains(std::string(uid)); }
  void add(std::string_view uid, std::string_view line);
  /// Puts what was added on the disk, or else leaves the file as it was.
  Result flush();

 private:
  Result read_lines();
  bool is_still_at_path() const;
  Result failure(std::string_view deed) const;
  int descriptor() const { return fileno(file_.get()); }

  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string path_;
  std::unique_ptr<std::FILE, Closer> file_;
  std::unordered_set<std::string> uids_;
  std::string unwritten_;
};

}  // namespace kueuec::cli
