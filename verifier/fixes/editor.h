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
  /// Each edit is checked by loading the input again, which for a large one takes long.
  enum class Loads : std::uint8_t { Few, Any };

  Editor(const Policy& policy, const Sources& sources, std::span<const InputFile> inputs,
         Loads loads = Loads::Any);

  /// Whether it has loaded the input as often as it may.
  bool is_spent() const { return loads_left_ == 0; }
  bool has_loads_to_spare() const { return loads_left_ > 4 && overlays_.empty(); }
  /// Edits after which the files load as the changed policy and no other, or else none.
  std::vector<TextEdit> edits_for(std::span<const Change> changes);
  /// The same as patches to the kustomization that was rendered, which leaves its bases as they are.
  std::vector<TextEdit> patches_for(std::span<const Change> changes);
  /// What else would change in the same objects, since it is computed from a number that these change. So
  /// a row of a table may give a team its `cpu` by its GPUs.
  std::vector<Change> implied_by(std::span<const Change> changes);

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

  std::vector<TextEdit> draft_all(std::span<const Change> changes, const Policy& changed, Shared shared);
  std::vector<TextEdit> draft(const Target& target, const Policy& changed, Shared shared);
  /// The last patch file that sets a part of an object which is to change, if any does.
  const Manifests::Object* find_patch(const Value& object, const Revision& revision);
  std::vector<TextEdit> draft_uses(std::span<const Change> changes) const;
  const Manifests& manifests_in(FileId file);
  std::optional<Policy> load_with(std::span<const TextEdit> edits);
  bool loads_as(std::span<const TextEdit> edits, Policy changed);

  const Policy& policy_;
  const Sources& sources_;
  std::span<const InputFile> inputs_;
  Aliases aliases_;
  std::map<FileId, Manifests> manifests_;
  /// The file of each kustomization that was rendered.
  std::vector<FileId> overlays_;
  /// How often the input may yet be loaded again.
  std::size_t loads_left_;
};

}  // namespace kueuec::fixes
