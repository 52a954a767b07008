#include "compiler/base/files.h"

#include <cerrno>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>
#include <zlib.h>

namespace kueuec {
namespace {

std::unexpected<std::string> last_system_error() {
  return std::unexpected(std::generic_category().message(errno));
}

std::expected<void, std::string> write_and_flush(llvm::raw_fd_ostream& out, std::string_view content) {
  out << content;
  out.flush();
  const std::error_code error = out.error();
  out.clear_error();
  if (error) return std::unexpected(error.message());
  return {};
}

}  // namespace

std::expected<std::string, std::string> read_file(const std::string& path, std::size_t max_bytes) {
  // zlib passes a file that is not gzipped through as it is.
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"), gzclose);
  if (!file) return last_system_error();

  constexpr unsigned chunk = 1U << 16U;
  const auto too_large = [&] {
    return std::unexpected(fmt::format("it is larger than {} MiB", max_bytes >> 20U));
  };
  std::string content;
  // A string that grows needs three times its size.
  if (std::uint64_t size = 0; !llvm::sys::fs::file_size(path, size)) {
    if (size > max_bytes) return too_large();
    if (size > chunk) content.reserve(size + chunk);
  }
  for (int count = 1; count > 0;) {
    const std::size_t size = content.size();
    if (size > max_bytes) return too_large();
    content.resize(size + chunk);
    count = gzread(file.get(), &content[size], chunk);
    content.resize(size + static_cast<std::size_t>(std::max(count, 0)));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) return last_system_error();
  if (status != Z_OK) return std::unexpected("its gzip stream is damaged");
  if (content.size() < chunk) content.shrink_to_fit();
  return content;
}

std::expected<void, std::string> write_file(const std::string& path, std::string_view content) {
  namespace fs = llvm::sys::fs;
  // A device or a pipe cannot be replaced, and has no old content to keep.
  if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path))) {
    std::error_code error;
    llvm::raw_fd_ostream out(path, error);
    if (error) return std::unexpected(error.message());
    return write_and_flush(out, content);
  }

  llvm::SmallString<256> target;
  if (fs::real_path(path, target)) target = path;
  llvm::Expected<fs::TempFile> temporary = fs::TempFile::create(target + ".%%%%%%.tmp");
  if (!temporary) return std::unexpected(llvm::toString(temporary.takeError()));
  llvm::raw_fd_ostream out(temporary->FD, /*shouldClose=*/false);
  if (auto written = write_and_flush(out, content); !written) {
    llvm::consumeError(temporary->discard());
    return written;
  }
  if (llvm::Error error = temporary->keep(target)) return std::unexpected(llvm::toString(std::move(error)));
  return {};
}

}  // namespace kueuec
