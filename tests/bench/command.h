#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace kueuec::bench {

/// A run of the `kueuec` that was built with this program.
struct Measured {
  int status = 0;
  std::string output;
  double wall_seconds = 0;
  double cpu_seconds = 0;
  long peak_mib = 0;

  /// How often a text occurs in the output.
  long count(std::string_view text) const;
};

Measured measure_kueuec(const std::vector<std::string>& arguments);

/// A file of this process's own, which is removed with it.
class ScratchFile {
 public:
  ScratchFile(std::string_view name, std::string_view content);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Nothing, and a line that says so, if `KUEUEC_CORPUS` is not set.
std::optional<std::filesystem::path> corpus_for(std::string_view benchmark);

}  // namespace kueuec::bench
