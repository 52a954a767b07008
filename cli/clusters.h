#pragma once

// From the command line to the clusters that it is about.

#include <optional>
#include <vector>

#include "cli/commands.h"
#include "compiler/driver/overlays.h"

namespace kueuec::cli {

/// Those of a project file, of a folder with several overlays, or else the one that the arguments describe.
/// Each also has the rest of the arguments. None after an error. `--cluster` is not looked at.
std::vector<PolicyArguments> find_clusters(const PolicyArguments& arguments, Sources& sources,
                                           Diagnostics& diagnostics,
                                           LoneOverlay lone = LoneOverlay::IsTheFolder);

/// The same, but only the one that `--cluster` names, if it is given.
std::vector<PolicyArguments> choose_clusters(const PolicyArguments& arguments, Sources& sources,
                                             Diagnostics& diagnostics);

/// For a command that works on one. It prints what there is to say.
std::optional<PolicyArguments> choose_cluster(const PolicyArguments& arguments, Sources& sources);

void report_no_such_cluster(const std::string& name, std::span<const std::string> known,
                            Diagnostics& diagnostics);

bool names_no_input(const PolicyArguments& arguments);

/// That of the nearest project file, or else the current one, which is also where `--render` runs.
std::string default_folder(const PolicyArguments& arguments);

/// If the arguments name no input and there is no project file, prints one to start from and returns true.
bool suggest_project(const PolicyArguments& arguments);

}  // namespace kueuec::cli
