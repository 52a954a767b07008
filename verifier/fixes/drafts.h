#pragma once

// Edits that are meant to turn one object into another. They are drafts: only loading the result tells
// whether they do that, and nothing else.

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/base/text_edit.h"
#include "compiler/policy/policy.h"

namespace kueuec::fixes {

/// What to do about a value that the object takes from an anchor, a policy or a cohort.
enum class Shared : std::uint8_t { EditAtItsSource, Override };

/// One object, alone in a policy, as it is and as it is to be.
struct Revision {
  Policy before;
  Policy after;
  /// Where its name is written.
  Span name;
};

/// The object of a policy that has only one, as Kueue's API has it, with numbers as people write them.
Value as_manifest(const Policy& policy, bool quotes_numbers = false);

/// Turns the whole of a document into `wanted`, which may only change and add to it.
std::vector<TextEdit> draft_in_document(const Sources& sources, const Value& document, const Value& wanted);

/// `document` is the one of YAML or JSON that holds the object. Line ends are `\n`.
std::vector<TextEdit> draft_in_manifest(const Sources& sources, const Value& document, const Value& object,
                                        const Revision& revision, Shared shared);

/// Adds whole lines at the end of a file, after a blank one.
TextEdit append_to(const Sources& sources, FileId file, std::string_view lines);

/// What the language calls resources, by their names in Kubernetes.
using Aliases = std::map<std::string, std::string>;

std::vector<TextEdit> draft_in_language(const Sources& sources, const Aliases& aliases,
                                        const Revision& revision, Shared shared);

}  // namespace kueuec::fixes
