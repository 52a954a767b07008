#include "editors/lsp/analysis.h"

#include <filesystem>

#include "compiler/driver/lower.h"
#include "compiler/driver/project.h"
#include "compiler/language/standard_library.h"

namespace kueuec::lsp {
namespace {

namespace fs = std::filesystem;

Analysis load(const std::vector<std::string>& paths, const Buffers& buffers, const ClusterInputs& given) {
  Analysis analysis;
  Loader loader(analysis.sources, analysis.diagnostics);
  for (const auto& [path, text] : buffers) loader.substitute(path, text);
  ClusterInputs cluster = given;
  cluster.paths = paths;
  loader.add_cluster(cluster);
  analysis.policy = std::move(loader).finish(&analysis.inputs);
  return analysis;
}

/// In YAML a name that dangles is no error, and leaves a queue inactive.
bool lacks_names(const Analysis& analysis) {
  if (!analysis.policy) {
    return std::ranges::any_of(analysis.diagnostics.all(), [](const Diagnostic& problem) {
      return problem.code == Code::UndefinedName || problem.code == Code::UnreadableFile;
    });
  }
  const Table table = lower(*analysis.policy);
  return std::ranges::any_of(table.queues, [](const Table::Queue& queue) { return !queue.faults.empty(); }) ||
         std::ranges::any_of(table.local_queues,
                             [](const Table::LocalQueue& route) { return !is_set(route.queue); });
}

/// Whether its files clash, or one that is not the document cannot be read at all.
bool is_more_than_one_policy(const Analysis& analysis, const std::string& document) {
  return std::ranges::any_of(analysis.diagnostics.all(), [&](const Diagnostic& problem) {
    if (problem.level != Level::Error || problem.labels.empty() || !problem.labels.front().span.is_known())
      return false;
    const FileId file = problem.labels.front().span.file;
    return problem.code == Code::Duplicate
               ? file != problem.labels.back().span.file
               : analysis.inputs.empty() && analysis.sources.name(file) != document;
  });
}

bool is_within(const fs::path& folder, const fs::path& root) {
  const fs::path relative = folder.lexically_relative(root);
  return !root.empty() && !relative.empty() && *relative.begin() != "..";
}

Analysis find_policy(const std::string& document, const Buffers& buffers, const ClusterInputs& given,
                     const std::string& root) {
  std::optional<Analysis> nearest;
  for (fs::path folder = fs::path(document).parent_path(); is_within(folder, root);
       folder = folder.parent_path()) {
    Analysis wider = load({folder, document}, buffers, given);
    if (is_more_than_one_policy(wider, document)) break;
    if (!lacks_names(wider)) return wider;
    nearest = std::move(wider);
    if (folder == folder.parent_path()) break;
  }
  return nearest ? std::move(*nearest) : load({document}, buffers, given);
}

/// The first cluster that the document is part of. For the project file itself, that is what is wrong with
/// it.
std::optional<Analysis> find_in_project(const std::string& document, const Buffers& buffers,
                                        const ClusterInputs& given) {
  FileView view;
  for (const auto& [path, text] : buffers) view.substitute(path, text);
  const std::string project = find_project_above(fs::path(document).parent_path(), view);
  if (project.empty()) return std::nullopt;
  Analysis of_project;
  for (ClusterInputs& cluster : read_project(project, view, of_project.sources, of_project.diagnostics)) {
    cluster.add(given);
    Analysis analysis = load(cluster.paths, buffers, cluster);
    if (analysis.sources.has_file(document)) return analysis;
  }
  return document == project || of_project.diagnostics.has_errors() ? std::optional(std::move(of_project))
                                                                    : std::nullopt;
}

}  // namespace

Analysis analyse(const std::string& document, const Buffers& buffers, const ClusterInputs& given,
                 const std::string& root) {
  std::optional<Analysis> found =
      given.paths.empty() ? find_in_project(document, buffers, given) : load(given.paths, buffers, given);
  Analysis analysis = found ? std::move(*found) : find_policy(document, buffers, given, root);
  Sources& sources = analysis.sources;
  for (const InputFile& input : analysis.inputs) {
    if (sources.name(input.file) == document) analysis.document = input.file;
    if (is_language_file(sources.name(input.file))) add_names(sources, input.file, analysis.names);
  }
  for (const StandardModule& module : standard_modules()) {
    std::vector<Name> names;
    add_names(sources, sources.add(std::string(module.path), std::string(module.text)), names);
    std::ranges::copy_if(names, std::back_inserter(analysis.names),
                         [](const Name& name) { return name.kind == "policy"; });
  }
  if (analysis.policy) add_names(*analysis.policy, analysis.names);
  return analysis;
}

}  // namespace kueuec::lsp
