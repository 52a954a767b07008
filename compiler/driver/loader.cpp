#include "compiler/driver/loader.h"

#include <filesystem>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "compiler/base/files.h"
#include "compiler/base/yaml.h"
#include "compiler/driver/compiled_file.h"
#include "compiler/driver/folders.h"
#include "compiler/driver/manifests.h"
#include "compiler/driver/origins.h"
#include "compiler/driver/templates.h"
#include "compiler/jobs/resident_pods.h"
#include "compiler/jobs/traffic.h"
#include "compiler/kueue/openshift.h"
#include "compiler/policy/normalize.h"
#include "compiler/policy/validate.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

bool mentions_kueue(llvm::StringRef text) {
  return text.contains_insensitive("kueue") || text.contains("ClusterQueue") || text.contains("LocalQueue") ||
         text.contains("ResourceFlavor");
}

/// What is read without any mention of Kueue: jobs for a default queue, nodes, and the like.
bool may_hold_cluster_objects(llvm::StringRef text) {
  constexpr auto kinds = spelled_as("Namespace", "Node", "LimitRange", "Class", "Resource", "Job",
                                    "DaemonSet", "Pod", "Cohort", "Topology", "Runtime");
  return text.contains("apiVersion") &&
         std::ranges::any_of(kinds, [&](llvm::StringRef kind) { return text.contains(kind); });
}

/// A repository holds much that is not ours, and what is wrong with that must not stop its policy's check.
Diagnostic as_skipped(Diagnostic problem) {
  problem.level = Level::Warning;
  problem.help = "it never mentions Kueue, so it was skipped";
  return problem;
}

void warn_of_kustomization(const fs::path& path, Diagnostics& diagnostics) {
  const std::string folder = path.has_parent_path() ? path.parent_path().string() : ".";
  diagnostics
      .warning(
          Code::UnrenderedKustomization, {},
          fmt::format("`{}` was not rendered: its patches and other resources do not count", path.string()))
      .with_help(fmt::format("have it rendered: `--render 'kubectl kustomize {}'`", folder));
}

/// Only its name, and that of its target, say what it would have held.
bool is_unrelated_dead_link(const fs::path& path) {
  std::error_code error;
  if (fs::exists(path, error)) return false;
  const std::string names =
      path.filename().string() + ' ' + fs::read_symlink(path, error).filename().string();
  const auto is_named = [&](llvm::StringRef word) {
    return llvm::StringRef(names).contains_insensitive(word);
  };
  return !error &&
         std::ranges::none_of(spelled_as("kueue", "queue", "quota", "flavor", "cohort", ".kq"), is_named);
}

void drop_unrelated_resource_quotas(Policy& policy) {
  std::set<std::string> queued;
  for (const LocalQueue& local_queue : policy.local_queues) queued.insert(local_queue.meta.namespace_name);
  for (const Workload& sample : policy.samples) queued.insert(sample.meta.namespace_name);
  std::erase_if(policy.resource_quotas,
                [&](const NamespaceQuota& quota) { return !queued.contains(quota.meta.namespace_name); });
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  return error || path == "-" ? path : real.string();
}

}  // namespace

bool is_language_file(std::string_view name) { return llvm::StringRef(name).ends_with_insensitive(".kq"); }

void Loader::add_path(const std::string& path, bool is_context) {
  readable_.add_path(path);
  if (std::error_code ignored; path == "-" || !fs::is_directory(path, ignored)) {
    note({path, is_context});
    return;
  }
  for (FoundFile& found : find_input_files(path, *diagnostics_))
    note({std::move(found.path), is_context, found.depth});
}

void Loader::add_text(std::string name, std::string text, bool is_context) {
  parse({std::move(name), is_context}, std::move(text));
}

void Loader::add_rendered(std::string text, std::vector<std::string> folders) {
  parse({.path = "<rendered>", .source_folders = std::move(folders)}, std::move(text));
}

void Loader::substitute(const std::string& path, std::string text) {
  substitutes_[real_path(path)] = std::move(text);
}

void Loader::add_setting(std::string text) {
  inputs_.push_back({.file = sources_->add("--set", std::move(text)), .role = InputFile::Role::Setting});
}

void Loader::add_input(const InputFile& input, std::string name, std::string text) {
  switch (input.role) {
    case InputFile::Role::Given: add_text(std::move(name), std::move(text), input.is_context); break;
    case InputFile::Role::Reached: readable_.add_file(sources_->add(std::move(name), std::move(text))); break;
    case InputFile::Role::Setting: add_setting(std::move(text)); break;
  }
}

void Loader::note(File file) {
  const auto [known, is_new] = positions_.try_emplace(real_path(file.path), files_.size());
  if (is_new) {
    files_.push_back(std::move(file));
  } else if (File& earlier = files_[known->second];
             std::tie(file.depth, file.is_context) < std::tie(earlier.depth, earlier.is_context)) {
    earlier = std::move(file);
  }
}

void Loader::read(const File& file) {
  const auto substitute = substitutes_.empty() ? substitutes_.end() : substitutes_.find(real_path(file.path));
  std::expected<std::string, std::string> text =
      substitute == substitutes_.end() ? read_file(file.path) : substitute->second;
  if (!text && file.depth > 0 && is_unrelated_dead_link(file.path)) {
    diagnostics_->warning(Code::UnreadableFile, {},
                          fmt::format("`{}` is a link to nothing, and was skipped", file.path));
  } else if (!text) {
    diagnostics_->error(Code::UnreadableFile, {},
                        fmt::format("cannot read `{}`: {}", file.path, text.error()));
  } else if (file.depth > 0 && is_named_as_template(file.path)) {
    if (!text->contains("kueue.x-k8s.io/v")) return;
    diagnostics_
        ->warning(Code::UnrenderedTemplate, {},
                  fmt::format("`{}` is a template, and was not read", file.path))
        .with_help("render it with its own tool, and give the result as well");
  } else {
    if (is_kustomization(file.path)) warn_of_kustomization(file.path, *diagnostics_);
    parse({file.path == "-" ? "<stdin>" : file.path, file.is_context, file.depth}, std::move(*text));
  }
}

void Loader::parse(const File& file, std::string text) {
  const FileId id = sources_->add(file.path, std::move(text));
  readable_.add_file(id);
  if (is_compiled_file(sources_->text(id))) {
    // A copy, since reading adds to the sources.
    if (auto compiled = read_compiled(std::string(sources_->text(id)), *sources_)) {
      add_objects(std::move(compiled->policy), file.is_context);
      inputs_.push_back({id, file.is_context});
    } else {
      diagnostics_->error(Code::BadTable, {},
                          fmt::format("cannot load `{}`: {}", file.path, compiled.error()));
    }
  } else if (is_language_file(file.path)) {
    language_files_.push_back({id, file.is_context});
    inputs_.push_back({id, file.is_context});
  } else {
    parse_manifests(file, id);
  }
}

void Loader::parse_manifests(const File& file, FileId id) {
  Diagnostics syntax;
  std::vector<Value> documents = read_documents(*sources_, id, syntax);
  const std::string& text = sources_->text(id);
  std::optional<Diagnostic> unrendered;
  if (syntax.has_errors()) {
    const Diagnostic& failure = syntax.all().back();
    if (!failure.labels.empty()) unrendered = find_template_action(*sources_, failure.labels.front().span);
    if (file.depth > 0 && !mentions_kueue(text) && (unrendered || !may_hold_cluster_objects(text))) {
      diagnostics_->report(as_skipped(unrendered.value_or(failure)));
      return;
    }
  }
  for (const Value& document : documents) {
    if (!unrendered) unrendered = find_placeholder(document);
  }
  if (unrendered) {
    diagnostics_->report(std::move(*unrendered));
    return;
  }
  for (const Diagnostic& problem : syntax.all()) diagnostics_->report(problem);
  // The document before a syntax error may have been cut short by it.
  if (syntax.has_errors()) return;
  if (!file.source_folders.empty())
    point_at_origins(documents, file.source_folders, *sources_, *diagnostics_);
  Policy objects;
  JobDocuments jobs;
  for (const Value& document : documents) read_manifest(document, *sources_, objects, jobs, *diagnostics_);
  bool has_objects = !jobs.empty();
  for_each_kind([&](std::string_view, auto list) { has_objects |= !(objects.*list).empty(); });
  if (has_objects || !jobs.passed_over().empty())
    (has_objects ? inputs_ : passed_over_).push_back({id, file.is_context});
  add_objects(std::move(objects), file.is_context);
  jobs_.add_all(std::move(jobs), file.is_context);
}

void Loader::add_objects(Policy objects, bool is_context) {
  for_each_kind([&](std::string_view, auto list) {
    for (auto& object : objects.*list) object.meta.is_context |= is_context;
  });
  for (Claim& claim : objects.claims) claim.is_context |= is_context;
  append(policy_, std::move(objects));
}

void Loader::elaborate_files() {
  HostEnvironment surroundings;
  for (const InputFile& input : inputs_) {
    if (input.role == InputFile::Role::Setting) surroundings.settings.push_back(input.file);
  }
  if (language_files_.empty() && surroundings.settings.empty()) return;
  surroundings.open = [&](FileId from, const std::string& path) {
    const std::expected<FileId, std::string> file = readable_.open(from, path);
    if (file && !std::ranges::contains(inputs_, *file, &InputFile::file))
      inputs_.push_back(
          {*file, std::ranges::find(inputs_, from, &InputFile::file)->is_context, InputFile::Role::Reached});
    return file;
  };
  for (const auto& [object, is_context] :
       elaborate(language_files_, *sources_, policy_, *diagnostics_, surroundings)) {
    Policy objects;
    read_manifest(object, *sources_, objects, *diagnostics_);
    // A `configuration` block states only some settings, whereas a file is the whole Configuration.
    for (Configuration& configuration : objects.configurations) {
      if (object["integrations"]["frameworks"].is_null()) configuration.managed_jobs.frameworks.clear();
    }
    add_objects(std::move(objects), is_context);
  }
}

std::optional<Policy> Loader::finish(std::vector<InputFile>* inputs) && {
  for (const File& file : files_) read(file);
  prefer_written_configuration(policy_);
  policy_.samples.append_range(jobs_.read(*diagnostics_));
  // What was only half read would be reported again below, in more confusing words.
  if (diagnostics_->has_errors()) return std::nullopt;
  elaborate_files();
  if (inputs) *inputs = inputs_;
  if (diagnostics_->has_errors()) return std::nullopt;
  const std::vector<Workload> unlabelled = jobs_.read_unlabelled(policy_, *diagnostics_);
  policy_.samples.append_range(unlabelled);
  drop_unrelated_resource_quotas(policy_);
  validate(policy_, *diagnostics_);
  normalize(policy_, *diagnostics_);
  if (!diagnostics_->has_errors()) check_samples_against_traffic(policy_, *diagnostics_);
  if (diagnostics_->has_errors()) return std::nullopt;
  const bool has_residents = hold_room_for_residents(jobs_.passed_over(), policy_, *diagnostics_);
  if (inputs && (has_residents || !unlabelled.empty())) inputs->append_range(passed_over_);
  return std::move(policy_);
}

}  // namespace kueuec
