#include "cli/clusters.h"

#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/console.h"
#include "compiler/base/text.h"
#include "compiler/driver/overlays.h"
#include "compiler/driver/project.h"

namespace kueuec::cli {
namespace {

void tell_of_guess(const std::string& folder, std::span<const ClusterInputs> clusters,
                   Diagnostics& diagnostics) {
  std::vector<std::string> parts;
  for (const ClusterInputs& cluster : clusters) {
    std::vector<std::string> paths;
    for (const std::vector<std::string>* list : {&cluster.paths, &cluster.nodes, &cluster.samples})
      std::ranges::transform(*list, std::back_inserter(paths), ticked);
    parts.push_back(fmt::format("`{}` is {}", cluster.name, join_words(paths, "and", 4)));
  }
  diagnostics.report(
      {.code = Code::UnrenderedKustomization,
       .message = fmt::format("`{}` is taken to hold {} clusters: {}", folder, clusters.size(),
                              fmt::join(parts, "; ")),
       .help = "a project file says it for certain; `kueuec verify` in that folder prints one to start from",
       .level = Level::Note});
}

std::string folder_of(const std::string& project) {
  const std::filesystem::path folder = std::filesystem::path(project).parent_path();
  return folder.empty() ? "." : folder;
}

void warn_of_unread_overlays(const std::string& project, std::span<const ClusterInputs> clusters,
                             Diagnostics& diagnostics) {
  for (const std::string& overlay : find_unread_overlays(folder_of(project), clusters))
    diagnostics.warning(
        Code::UnrenderedKustomization, {},
        fmt::format("no cluster in `{}` has the overlay `{}`, so it is not checked", project, overlay));
}

std::vector<std::string> names_of(std::span<const PolicyArguments> clusters) {
  std::vector<std::string> names;
  for (const PolicyArguments& cluster : clusters) names.push_back(cluster.name);
  return names;
}

}  // namespace

std::vector<PolicyArguments> find_clusters(const PolicyArguments& arguments, Sources& sources,
                                           Diagnostics& diagnostics, LoneOverlay lone) {
  const FileView disk;
  PolicyArguments rest = arguments;
  rest.name.clear();
  std::string project = names_no_input(arguments) ? find_project_above(".", disk) : "";
  if (names_no_input(arguments) && project.empty()) {
    diagnostics
        .error(Code::NoPolicy, {},
               fmt::format("no PATH is given, and there is no project file `{}`", project_file_name))
        .with_help("`kueuec verify` prints one to start from");
    return {};
  }
  std::vector<ClusterInputs> found;
  for (const std::string& path : arguments.paths) {
    project = find_project(path, disk);
    if (std::error_code ignored; project.empty() && std::filesystem::is_directory(path, ignored))
      found = find_overlays(path, diagnostics, lone);
    if (project.empty() && found.empty()) continue;
    if (project.empty()) tell_of_guess(path, found, diagnostics);
    std::erase(rest.paths, path);
    break;
  }
  if (project.empty() && found.empty()) return {rest};
  if (!project.empty()) found = read_project(project, disk, sources, diagnostics);
  if (!project.empty() && !found.empty()) warn_of_unread_overlays(project, found, diagnostics);
  std::vector<PolicyArguments> clusters;
  for (ClusterInputs& cluster : found) {
    cluster.add(rest);
    clusters.push_back({std::move(cluster), rest.render, rest.render_folder, project, rest.early_renderings});
  }
  return clusters;
}

void report_no_such_cluster(const std::string& name, std::span<const std::string> known,
                            Diagnostics& diagnostics) {
  diagnostics.error(Code::UndefinedName, {}, fmt::format("the input has no cluster `{}`", name))
      .with_help(known.front().empty() ? "it is one cluster, which has no name"
                                       : "it has " + join_words(known));
}

std::vector<PolicyArguments> choose_clusters(const PolicyArguments& arguments, Sources& sources,
                                             Diagnostics& diagnostics) {
  std::vector<PolicyArguments> clusters = find_clusters(arguments, sources, diagnostics);
  if (arguments.name.empty() || clusters.empty()) return clusters;
  const std::vector<std::string> known = names_of(clusters);
  std::erase_if(clusters, [&](const PolicyArguments& cluster) { return cluster.name != arguments.name; });
  if (clusters.empty()) report_no_such_cluster(arguments.name, known, diagnostics);
  return clusters;
}

std::optional<PolicyArguments> choose_cluster(const PolicyArguments& arguments, Sources& sources) {
  Diagnostics diagnostics;
  std::vector<PolicyArguments> clusters = choose_clusters(arguments, sources, diagnostics);
  if (clusters.size() > 1) {
    diagnostics.error(Code::Conflict, {}, "the input has several clusters, and this command takes one")
        .with_help("give `--cluster` with " + join_words(names_of(clusters), "or"));
  }
  print_diagnostics(diagnostics, sources);
  return clusters.size() == 1 ? std::optional(std::move(clusters.front())) : std::nullopt;
}

bool names_no_input(const PolicyArguments& arguments) {
  return arguments.paths.empty() && arguments.render.empty();
}

std::string default_folder(const PolicyArguments& arguments) {
  return arguments.render.empty() ? folder_of(find_project_above(".", {})) : ".";
}

bool suggest_project(const PolicyArguments& arguments) {
  if (!names_no_input(arguments) || !find_project_above(".", {}).empty()) return false;
  Diagnostics diagnostics;
  std::vector<ClusterInputs> clusters = find_overlays(".", diagnostics);
  print_diagnostics(diagnostics, Sources());
  if (clusters.empty()) clusters.push_back({.paths = {"."}});
  refuse(fmt::format("no PATH is given, and there is no project file; this one can be saved as `{}`",
                     project_file_name));
  std::ignore = write_result("-", write_project(clusters, "."));
  return true;
}

}  // namespace kueuec::cli
