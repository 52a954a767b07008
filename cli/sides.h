#pragma once

// The two policies of a comparison, each from a path or from a git revision.

#include "cli/inputs.h"

namespace kueuec::cli {

struct Side {
  /// As it was given.
  std::string name;
  /// Empty for the files as they are.
  std::string revision;
  /// Empty for whatever the other side and the common arguments say.
  std::string path;
};

/// `PATH`, `REVISION` or `REVISION:PATH`. Says why, and gives nothing, if it is none of these.
std::optional<Side> parse_side(const std::string& text);

struct Policies {
  /// The cluster, as the second side has it.
  PolicyArguments cluster;
  Policy before;
  Policy after;
  /// Of the second.
  std::vector<InputFile> inputs;
  /// Only the first side has it.
  bool is_dropped = false;
};

/// For each cluster, which one side may lack. Each side also has all of `common`. It prints what there is to
/// say about their files, and gives nothing after an error.
std::vector<Policies> load_sides(Side before, Side after, PolicyArguments common, Sources& sources);

}  // namespace kueuec::cli
