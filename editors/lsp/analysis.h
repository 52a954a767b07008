#pragma once

#include <map>
#include <optional>
#include <set>

#include "compiler/driver/loader.h"
#include "editors/lsp/names.h"
#include "editors/lsp/server.h"

namespace kueuec::lsp {

/// The text of each open file, by its path.
using Buffers = std::map<std::string, std::string>;

/// A document, and the policy that it is part of.
struct Analysis {
  Sources sources;
  Diagnostics diagnostics;
  std::vector<InputFile> inputs;
  /// Unset after an error.
  std::optional<Policy> policy;
  /// Unset if it has no part in that.
  FileId document = no_id<FileId>;
  std::vector<Name> names;
};

/// Unless `given` or a project file says which files belong together, that is the document's folder: a wider
/// one, up to `root`, if it uses names that it lacks, and the document alone if the folder holds several
/// policies.
Analysis analyse(const std::string& document, const Buffers& buffers, const ClusterInputs& given,
                 const std::string& root);

/// Markdown about a name, with what a queue is guaranteed and its ceiling.
std::string describe(const Name& name, const Analysis& analysis);

struct Suggestion {
  std::string text;
  /// The kind of a name. Empty for a word of the language.
  std::string_view kind;

  auto operator<=>(const Suggestion&) const = default;
};
std::set<Suggestion> suggest(const Cursor& cursor, const std::vector<Name>& names);

}  // namespace kueuec::lsp
