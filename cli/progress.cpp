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
  if (isatty(STDERR_FILENO) != 0)
    options.on_progress = [this](const verifier::Progress& progress) { show(progress); };
  return options;
}

void ProgressLine::show(const verifier::Progress& progress) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  is_shown_ = true;
  print_message(fmt::format("{}checking {}: {} of {}", clear_line, spell(progress.check), progress.done,
                            progress.total));
}

}  // namespace kueuec::cli
