#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/console.h"

namespace kueuec::cli {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

}  // namespace

ProgressLine::~ProgressLine() {
  if (is_shown_) print_message(clear_line);
}

verifier::Options ProgressLine::watch(verifier::Options options) {
  options.on_progress = [this](const verifier::Progress& progress) {
    show(fmt::format("checking {}", spell(progress.check)), progress.done, progress.total);
  };
  return options;
}

void ProgressLine::show(std::string_view activity, std::size_t done, std::size_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_ || isatty(STDERR_FILENO) == 0) return;
  next_ = now + std::chrono::milliseconds(100);
  is_shown_ = true;
  constexpr std::size_t width = 20;
  const std::string bar(total == 0 ? 0 : std::min(done, total) * width / total, '#');
  print_message(fmt::format("{}[{:<{}}] {}: {} of {}", clear_line, bar, width, activity, done, total));
}

}  // namespace kueuec::cli
