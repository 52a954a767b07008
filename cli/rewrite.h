#pragma once

// From changes to a cluster's policy to new texts for its files.

#include <memory>

#include "cli/inputs.h"
#include "verifier/fixes/editor.h"

namespace kueuec::cli {

/// A cluster's policy, as it is once some files have been edited.
class EditableCluster {
 public:
  /// Never null. The diagnostics point into its sources, and after an error its policy is empty.
  static std::unique_ptr<EditableCluster> load(const PolicyArguments& cluster,
                                               const fixes::EditedFiles& files, Diagnostics& diagnostics);

  const Policy& policy() const { return policy_; }
  Sources& sources() { return sources_; }
  /// Whether it reads a file that has different texts in the two.
  bool reads_changes_between(const fixes::EditedFiles& before, const fixes::EditedFiles& after) const;

  /// A value that a base or an anchor gives is edited there, if that changes nothing else in this cluster.
  enum class Place : std::uint8_t { WhereItIsWritten, InTheOverlay };
  /// `files`, which it was loaded with, and the edits after which it loads as the policy with these changes
  /// and no other. Nothing if no edit is known to do that.
  std::optional<fixes::EditedFiles> with(std::span<const fixes::Change> changes,
                                         fixes::EditedFiles files = {},
                                         Place place = Place::WhereItIsWritten);
  /// See `Editor::implied_by`.
  std::vector<fixes::Change> implied_by(std::span<const fixes::Change> changes);

 private:
  Sources sources_;
  std::vector<InputFile> inputs_;
  Policy policy_;
};

/// Writes the files, and says that it did, or why not.
[[nodiscard]] bool write_files(const fixes::EditedFiles& files);

}  // namespace kueuec::cli
