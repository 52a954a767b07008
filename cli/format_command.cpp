#include <filesystem>

#include <fmt/format.h>

#include "cli/console.h"
#include "compiler/base/files.h"
#include "compiler/base/text.h"
#include "compiler/driver/folders.h"
#include "compiler/driver/loader.h"
#include "compiler/language/format.h"

namespace kueuec::cli {
namespace {

std::vector<std::string> find_files(std::vector<std::string> paths, Diagnostics& diagnostics) {
  if (paths.empty()) paths.emplace_back(".");
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (std::error_code ignored; path != "-" && std::filesystem::is_directory(path, ignored)) {
      for (FoundInput& found : find_inputs(path, diagnostics)) {
        if (found.kind == InputKind::File && is_language_file(found.path))
          files.push_back(std::move(found.path));
      }
    } else if (path == "-" || is_language_file(path)) {
      files.push_back(path);
    } else {
      diagnostics.error(Code::UnreadableFile, {}, ticked(path) + " is not a folder or a `.kq` file");
    }
  }
  return files;
}

}  // namespace

ExitStatus format_command(const FormatArguments& arguments) {
  Sources sources;
  Diagnostics diagnostics;
  bool has_written_all = true;
  bool would_change = false;
  for (const std::string& path : find_files(arguments.paths, diagnostics)) {
    const std::expected<std::string, std::string> text = read_file(path);
    if (!text) {
      diagnostics.error(Code::UnreadableFile, {}, fmt::format("cannot read `{}`: {}", path, text.error()));
      continue;
    }
    const FileId file = sources.add(path == "-" ? "<stdin>" : path, *text);
    const std::optional<std::string> formatted = format_file(sources, file, diagnostics);
    if (!formatted) continue;
    const bool differs = *formatted != *text;
    would_change |= differs;
    if (arguments.check && differs)
      has_written_all &= write_result("-", printable(sources.name(file)) + '\n');
    if (!arguments.check && (differs || path == "-")) has_written_all &= write_result(path, *formatted);
  }
  print_diagnostics(diagnostics, sources);
  if (diagnostics.has_errors() || !has_written_all) return ExitStatus::BadInput;
  return arguments.check && would_change ? ExitStatus::No : ExitStatus::Fine;
}

}  // namespace kueuec::cli
