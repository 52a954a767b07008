#pragma once

#include <map>
#include <span>
#include <vector>

#include "compiler/driver/loader.h"
#include "verifier/fixes/change.h"
#include "verifier/fixes/drafts.h"

namespace kueuec::fixes {

/// Turns changes to a policy into edits to the files that it was loaded from.
class Editor {
 public:
  Editor(const Policy& policy, const Sources& sources, std::span<const InputFile> inputs);

  /// Whether it has loaded the input as often as it may.
  bool is_spent() const { return loads_left_ == 0; }
  /// Edits after which the files load as the changed policy and no other, or else none.
  std::vector<TextEdit> edits_for(std::span<const Change> changes);

 private:
  struct Manifests {
    struct Object {
      const Value* document;
      const Value* object;
    };

    std::vector<Value> documents;
    /// By where their names are written, which an alias lets several share.
    std::multimap<Span, Object> objects;
  };

  std::vector<TextEdit> draft(const Target& target, const Policy& changed, Shared shared);
  std::vector<TextEdit> draft_uses(std::span<const Change> changes) const;
  const Manifests& manifests_in(FileId file);
  bool loads_as(std::span<const TextEdit> edits, const Policy& changed) const;

  const Policy& policy_;
  const Sources& sources_;
  std::span<const InputFile> inputs_;
  Aliases aliases_;
  std::map<FileId, Manifests> manifests_;
  /// How often the input may yet be loaded again.
  std::size_t loads_left_;
};

}  // namespace kueuec::fixes
