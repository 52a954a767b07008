#include "verifier/fixes/edited_files.h"

#include <bit>
#include <filesystem>
#include <ranges>

#include <fmt/format.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

namespace kueuec::fixes {
namespace {

/// Each with its ending.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

/// `text`, with the byte order mark and in the encoding that `model` has.
std::string encoded_like(std::string_view model, const std::string& text) {
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; model.starts_with(mark))
    return std::string(mark) + text;
  llvm::SmallVector<llvm::UTF16> units;
  if (!llvm::hasUTF16ByteOrderMark({model.data(), model.size()}) ||
      !llvm::convertUTF8ToUTF16String(text, units))
    return text;
  std::string bytes(model.substr(0, 2));
  for (const llvm::UTF16 unit : units) {
    const auto low = static_cast<char>(unit & 0xFFU);
    const auto high = static_cast<char>(unit >> 8U);
    bytes += model.front() == '\xFF' ? std::string{low, high} : std::string{high, low};
  }
  return bytes;
}

/// Writes a file's new text beside it, and returns where.
std::expected<std::string, std::string> stage(const std::string& path, const std::string& original,
                                              const std::string& text) {
  namespace fs = llvm::sys::fs;
  if (!fs::is_regular_file(path)) return std::unexpected("it is not a plain file");
  if (!fs::can_write(path)) return std::unexpected("it is read-only");
  const auto stored = llvm::MemoryBuffer::getFile(path);
  if (!stored) return std::unexpected(stored.getError().message());
  const std::string bytes = (*stored)->getBuffer().str();
  if (Sources now; now.text(now.add(path, bytes)) != original)
    return std::unexpected("it is packed, or has changed since it was read");

  llvm::SmallString<256> staged;
  fs::createUniquePath(path + ".%%%%%%.tmp", staged, false);
  std::string name(staged.str());
  // It is private until it has the permissions of the file that it replaces.
  int descriptor = -1;
  if (const std::error_code error = fs::openFileForWrite(name, descriptor, fs::CD_CreateNew, fs::OF_None,
                                                         fs::owner_read | fs::owner_write))
    return std::unexpected(error.message());
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  out << encoded_like(bytes, text);
  out.close();
  std::error_code error = out.error();
  out.clear_error();
  if (const llvm::ErrorOr<fs::perms> permissions = fs::getPermissions(path); !error)
    error = permissions ? fs::setPermissions(name, *permissions) : permissions.getError();
  if (!error) return name;
  std::ignore = fs::remove(name);
  return std::unexpected(error.message());
}

/// A line of either text, after its sign.
using DiffRow = std::pair<char, std::string_view>;

std::string as_hunks(std::span<const DiffRow> rows) {
  constexpr std::size_t context = 3;
  std::vector<bool> is_shown(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].first == ' ') continue;
    for (std::size_t near = row - std::min(row, context); near <= row + context && near < rows.size(); ++near)
      is_shown[near] = true;
  }
  std::string text;
  for (std::size_t row = 0, from = 1, to = 1; row < rows.size();) {
    const std::pair start(from, to);
    const bool is_hunk = is_shown[row];
    std::string body;
    for (; row < rows.size() && is_shown[row] == is_hunk; ++row) {
      const auto& [sign, line] = rows[row];
      from += sign == '+' ? 0 : 1;
      to += sign == '-' ? 0 : 1;
      if (is_hunk)
        body +=
            fmt::format("{}{}{}", sign, line, line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
    }
    if (is_hunk)
      text += fmt::format("@@ -{},{} +{},{} @@\n{}", start.first, from - start.first, start.second,
                          to - start.second, body);
  }
  return text;
}

}  // namespace

std::string EditedFiles::File::text() const {
  return lines | std::views::transform(&Line::text) | std::views::join | std::ranges::to<std::string>();
}

void EditedFiles::File::apply(std::span<const TextEdit> edits) {
  std::vector<Line> edited;
  std::size_t offset = 0;
  for (auto next = lines.begin(); next != lines.end();) {
    // The least run of lines that no edit crosses.
    const auto first = next;
    std::string old;
    std::size_t count = 0;
    do {
      old += next++->text;
      while (count < edits.size() && (edits[count].begin < offset + old.size() || next == lines.end()))
        ++count;
    } while (count > 0 && edits[count - 1].end >= offset + old.size() && next != lines.end());
    const std::string text = apply_edits(old, edits.first(count), offset);
    edits = edits.subspan(count);
    offset += old.size();

    const std::size_t start = edited.size();
    for (const std::string_view line : lines_of(text)) edited.push_back({std::string(line)});
    std::span before(first, next);
    std::span after = std::span(edited).subspan(start);
    for (; !before.empty() && !after.empty() && before.front().text == after.front().text;
         before = before.subspan(1), after = after.subspan(1))
      after.front().origin = before.front().origin;
    for (; !before.empty() && !after.empty() && before.back().text == after.back().text;
         before = before.first(before.size() - 1), after = after.first(after.size() - 1))
      after.back().origin = before.back().origin;
  }
  lines = std::move(edited);
}

std::string EditedFiles::File::hunks() const {
  const std::vector<std::string_view> old = lines_of(original);
  std::vector<DiffRow> rows;
  for (std::size_t from = 0, to = 0; from < old.size() || to < lines.size();) {
    std::size_t kept = to;
    while (kept < lines.size() && !lines[kept].origin) ++kept;
    for (const std::size_t end = kept < lines.size() ? *lines[kept].origin : old.size(); from < end;)
      rows.emplace_back('-', old[from++]);
    while (to < kept) rows.emplace_back('+', lines[to++].text);
    if (to == lines.size()) continue;
    rows.emplace_back(' ', old[from++]);
    ++to;
  }

  return as_hunks(rows);
}

void EditedFiles::apply(std::span<const TextEdit> edits, const Sources& sources) {
  const auto in_one_file = [](const TextEdit& a, const TextEdit& b) { return a.file == b.file; };
  for (const auto some : edits | std::views::chunk_by(in_one_file)) {
    const FileId id = some.front().file;
    const auto [entry, is_new] =
        files_.try_emplace(real_path(sources.name(id)), sources.name(id), sources.text(id));
    File& file = entry->second;
    if (is_new) {
      for (const std::string_view line : lines_of(file.original))
        file.lines.push_back({std::string(line), file.lines.size()});
    }
    assert(file.text() == sources.text(id));
    file.apply(some);
    if (file.text() == file.original) files_.erase(entry);
  }
}

void EditedFiles::substitute_in(Loader& loader) const {
  // The loader cannot know beforehand whether it comes to a file by a path, or by an `import` or a `table`.
  for (const File& file : files_ | std::views::values) {
    loader.add_input({.role = InputFile::Role::Ingredient}, file.name, file.text());
    loader.add_input({.role = InputFile::Role::Reached}, file.name, file.text());
  }
}

std::optional<std::string> EditedFiles::text_of(const std::string& path) const {
  const auto found = files_.find(real_path(path));
  return found == files_.end() ? std::nullopt : std::optional(found->second.text());
}

std::vector<std::string> EditedFiles::names() const {
  return {std::from_range, files_ | std::views::values | std::views::transform(&File::name)};
}

std::string EditedFiles::unified_diff() const {
  std::string text;
  for (const auto& [path, file] : files_) {
    const std::string name = std::filesystem::path(path).lexically_proximate(real_path("."));
    // A tab tells `patch` where a name with spaces ends.
    text +=
        fmt::format("--- a/{0}{1}\n+++ b/{0}{1}\n{2}", name, name.contains(' ') ? "\t" : "", file.hunks());
  }
  return text;
}

std::expected<void, std::string> EditedFiles::write() const {
  const auto failure = [](const File& file, std::string_view why) {
    return std::unexpected(fmt::format("cannot write `{}`: {}", file.name, why));
  };
  std::vector<std::string> staged;
  const llvm::scope_exit tidy([&] {
    for (const std::string& name : staged) std::ignore = llvm::sys::fs::remove(name);
  });
  for (const auto& [path, file] : files_) {
    const std::expected<std::string, std::string> name = stage(path, file.original, file.text());
    if (!name) return failure(file, name.error() + "; no file was changed");
    staged.push_back(*name);
  }
  for (auto name = staged.begin(); const auto& [path, file] : files_) {
    if (const std::error_code error = llvm::sys::fs::rename(*name++, path))
      return failure(file, error.message());
  }
  return {};
}

}  // namespace kueuec::fixes
