#pragma once

// Changes to a policy after which a violated check is proved. docs/internals/fix-search.md says how they are
// found.

#include <span>
#include <string>
#include <vector>

#include "compiler/base/text_edit.h"
#include "compiler/driver/loader.h"
#include "verifier/verifier.h"

namespace kueuec::verifier {

struct Fix {
  std::string words;
  /// In order, and apart from each other. Empty if no edit is known to make just this change.
  std::vector<TextEdit> edits;
  /// What it gives up, what it leaves unmended, and what was not looked at.
  std::vector<std::string> caveats;
};

/// `verify`, and then a search for a fix to each cause of an error or a warning. `inputs` made the policy.
Report verify_and_fix(const Policy& policy, const Sources& sources, std::span<const InputFile> inputs,
                      Options options);

/// The second half of that.
Report add_fixes(Report report, const Policy& policy, const Sources& sources,
                 std::span<const InputFile> inputs, Options options);

}  // namespace kueuec::verifier
