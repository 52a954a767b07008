#include "compiler/driver/compiled_file.h"

#include "compiler/base/diagnostic_text.h"
#include "compiler/policy/normalize.h"
#include "compiler/policy/schema.h"
#include "compiler/policy/validate.h"

namespace kueuec {

CompiledFile write_compiled(const Policy& policy, const Table& table, const Sources& sources) {
  ArchiveWriter archive;
  const Value stored = archive.write(policy);
  return write_table_file(table, stored, std::move(archive), sources);
}

std::expected<Compiled, std::string> read_compiled(std::string_view bytes, Sources& sources) {
  std::expected<OpenedFile, std::string> file = open_table_file(bytes, sources);
  if (!file) return std::unexpected(std::move(file.error()));
  Compiled compiled{.table = std::move(file->table), .hash = std::move(file->hash)};
  Diagnostics problems;
  file->archive.read({file->policy, "policy", problems}, compiled.policy);
  validate(compiled.policy, problems);
  normalize(compiled.policy, problems);
  if (problems.has_errors())
    return std::unexpected("its policy is not valid: " + first_error(problems, sources));
  return compiled;
}

}  // namespace kueuec
