#include "compiler/table/table_file.h"

#include <map>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SHA256.h>

#include "compiler/base/json.h"
#include "compiler/table/table_schema.h"

namespace kueuec {
namespace {

constexpr std::string_view magic = "kueuec-table ";
constexpr unsigned format_version = 1;

std::string sha256(std::string_view bytes) {
  return "sha256:" + llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(llvm::StringRef(bytes))),
                                 /*LowerCase=*/true);
}

std::string roll_out_hash(std::string_view table, std::string_view policy) {
  return sha256(fmt::format("{}\n{}\n", table, policy));
}

/// The spans as one flat list of four numbers each, where file 0 is "unknown".
Value write_source_map(const std::vector<Span>& spans, const Sources& sources) {
  std::map<std::string_view, std::size_t> numbers;
  Value::Array files;
  Value::Array flat;
  for (const Span& span : spans) {
    std::size_t number = 0;
    if (span.is_known()) {
      number = numbers.try_emplace(sources.name(span.file), numbers.size() + 1).first->second;
      if (number > files.size()) files.emplace_back(sources.name(span.file));
    }
    flat.insert(flat.end(), {number, span.line, span.column, span.length});
  }
  return Value::object({{"files", std::move(files)}, {"spans", std::move(flat)}});
}

std::vector<Span> read_source_map(const Field& map, Sources& sources) {
  std::vector<FileId> files = {no_id<FileId>};
  for (std::string& name : map["files"].strings()) files.push_back(sources.add(std::move(name), ""));
  std::vector<std::uint32_t> flat;
  ArchiveReader({}).read(map["spans"], flat);
  std::vector<Span> spans;
  for (std::size_t i = 0; i + 3 < flat.size() && flat[i] < files.size(); i += 4) {
    spans.push_back({files[flat[i]], flat[i + 1], flat[i + 2], flat[i + 3]});
  }
  return spans;
}

std::unexpected<std::string> malformed(std::string_view cause) {
  return std::unexpected(fmt::format("it is malformed: {}", cause));
}

}  // namespace

bool is_compiled_file(std::string_view bytes) { return bytes.starts_with(magic); }

CompiledFile write_table_file(const Table& table, const Value& policy,
                              llvm::function_ref<Value(ArchiveWriter&)> write_claims, ArchiveWriter archive,
                              const Sources& sources) {
  const std::string table_line = to_json(archive.write(table));
  const std::string policy_line = to_json(policy);
  const Value claims = write_claims(archive);
  std::string body = fmt::format("{}\n{}\n{}\n", table_line, policy_line,
                                 to_json(write_source_map(archive.spans(), sources)));
  if (!claims.is_null()) body += to_json(claims) + '\n';
  return {fmt::format("{}{}\n{}\n{}", magic, format_version, sha256(body), body),
          roll_out_hash(table_line, policy_line)};
}

std::expected<OpenedFile, std::string> open_table_file(std::string_view bytes, Sources& sources) {
  if (!is_compiled_file(bytes))
    return std::unexpected("it is not a compiled table; make one with `kueuec compile`");
  // Git on Windows may have changed the line endings, and no other carriage return can be in the file.
  std::string text(bytes.substr(magic.size()));
  std::erase(text, '\r');
  const auto [version_text, rest] = llvm::StringRef(text).split('\n');
  const auto [checksum, body] = rest.split('\n');

  unsigned version = 0;
  if (version_text.getAsInteger(10, version) || version == 0) return malformed("it has no version");
  if (version > format_version) {
    return std::unexpected(fmt::format("it has format {}, and this kueuec reads up to {}; upgrade kueuec",
                                       version, format_version));
  }
  if (checksum != sha256(body))
    return std::unexpected("its checksum is wrong: it was cut short, damaged or edited");

  llvm::SmallVector<llvm::StringRef, 4> lines;
  body.split(lines, '\n', -1, /*KeepEmpty=*/false);
  if (lines.size() != 3 && lines.size() != 4) return malformed("it does not have three parts, or four");
  std::vector<Value> parts;
  for (const llvm::StringRef line : lines) {
    std::expected<Value, std::string> part = parse_json(line);
    if (!part) return malformed(part.error());
    parts.push_back(std::move(*part));
  }

  Diagnostics problems;
  OpenedFile file{.policy = std::move(parts[1]),
                  .claims = parts.size() > 3 ? std::move(parts[3]) : Value(),
                  .archive = ArchiveReader(read_source_map({parts[2], "source map", problems}, sources)),
                  .hash = roll_out_hash(lines[0], lines[1])};
  file.archive.read({parts[0], "table", problems}, file.table);
  if (problems.has_errors()) return malformed(problems.all().front().message);
  if (const auto finished = file.table.finish(); !finished) return malformed(finished.error());
  return file;
}

}  // namespace kueuec
