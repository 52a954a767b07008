#include "compiler/driver/renderers.h"

#include <filesystem>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Support/Regex.h>

#include "compiler/base/json.h"
#include "compiler/base/program.h"
#include "compiler/base/temporary_folder.h"
#include "compiler/base/text.h"
#include "compiler/base/yaml.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view without_rendering = "name the files themselves, to have them read as they are";

/// A program that has started fails with the last thing that it said.
std::expected<std::string, ProgramFailure> run_renderer(std::vector<std::string> command, bool allows_remote,
                                                        const TemporaryFolder& scratch) {
  Program program{.command = std::move(command),
                  .timeout = std::chrono::minutes(2),
                  .error_file = scratch.path() / "errors"};
  // Both are short-lived Go programs, which spend a fifth of their time on collecting garbage.
  program.variables = {"GOGC=400"};
  if (!allows_remote) program.variables.emplace_back("GIT_ALLOW_PROTOCOL=none");
  return output_of(program).transform_error([&](ProgramFailure failure) {
    const std::string said = read_file(program.error_file).value_or("");
    const std::size_t start = llvm::StringRef(said).rfind_insensitive("\nerror: ");
    llvm::StringRef cause = llvm::StringRef(said).substr(start == std::string::npos ? 0 : start).trim();
    cause.consume_front_insensitive("error: ");
    if (!cause.empty()) failure.predicate = cause.split("\n\n").first.str();
    return failure;
  });
}

void refuse_remote(const Reference& remote, Diagnostics& diagnostics) {
  diagnostics
      .error(Code::UnrenderedKustomization, remote.span,
             fmt::format("`{}` is remote, and was not fetched", remote.value))
      .with_help(fmt::format("give `--allow-remote`, or {}", without_rendering));
}

/// Kustomize wraps a cause in a clause for each folder on the way to it.
std::string innermost_cause(llvm::StringRef message) {
  for (const llvm::StringRef wrapper : {"recursed accumulation of path '", "accumulation err='"}) {
    if (const std::size_t at = message.rfind(wrapper); at != llvm::StringRef::npos) {
      message = message.substr(at + wrapper.size());
      if (wrapper.starts_with("recursed")) message = message.split("': ").second;
    }
  }
  return shortened(message.str(), 600);
}

/// Our own reader knows the line of a syntax error.
bool report_syntax_errors(const Kustomization& kustomization, const Sources& sources,
                          Diagnostics& diagnostics) {
  const std::size_t earlier = diagnostics.error_count();
  for (const FileId file : kustomization.files) {
    const std::string& name = sources.name(file);
    if (name.ends_with(".yaml") || name.ends_with(".yml")) read_documents(sources, file, diagnostics);
  }
  return diagnostics.error_count() > earlier;
}

/// A kustomization of our own around the user's, which asks for origins. It goes into `scratch`, and so do
/// the user's files if it `needs_copy`. Returns the origin that Kustomize will give each of them.
std::expected<std::vector<std::string>, std::string> write_wrapper(const Kustomization& kustomization,
                                                                   bool needs_copy, const Sources& sources,
                                                                   const fs::path& scratch) {
  const fs::path wrapper = scratch / "wrapper";
  const auto place_of = [&](const std::string& path) -> fs::path {
    return (needs_copy ? (scratch / "copy").string() : "") + real_path(path);
  };
  std::map<fs::path, std::string_view> to_write;
  std::vector<std::string> origins;
  for (const FileId file : kustomization.files) {
    const fs::path place = place_of(sources.name(file));
    origins.push_back(place.lexically_relative(wrapper));
    if (needs_copy) to_write[place] = sources.text(file);
  }
  const std::string own = to_json(Value::object(
      {{"resources", Value::Array{place_of(kustomization.folder).lexically_relative(wrapper).string()}},
       {"buildMetadata", Value::Array{"originAnnotations"}}}));
  to_write[wrapper / "kustomization.yaml"] = own;
  for (const auto& [path, text] : to_write) {
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    if (const auto written = write_file(path, text); !written) return std::unexpected(written.error());
  }
  return origins;
}

Provenance provenance_of(const Kustomization& kustomization, std::span<const std::string> origins) {
  Provenance provenance{.patches = kustomization.patches};
  for (const auto& [origin, file] : std::views::zip(origins, kustomization.files))
    provenance.files.emplace(origin, file);
  return provenance;
}

/// With whichever of its two programs is installed.
std::expected<std::string, ProgramFailure> run_kustomize(const TemporaryFolder& scratch, bool has_charts,
                                                         bool allows_remote) {
  const auto run = [&](std::vector<std::string> command) {
    command.push_back(scratch.path() / "wrapper");
    if (has_charts) command.emplace_back("--enable-helm");
    return run_renderer(std::move(command), allows_remote, scratch);
  };
  auto text = run({"kustomize", "build"});
  return text || text.error().has_started ? text : run({"kubectl", "kustomize"});
}

std::vector<std::string> names_and_texts(const Kustomization& kustomization, const Sources& sources) {
  std::vector<std::string> parts;
  for (const FileId file : kustomization.files)
    parts.append_range(std::array{sources.name(file), sources.text(file)});
  return parts;
}

/// Helm fetches what a schema for values refers to.
std::optional<Reference> find_remote_schema(const std::string& folder) {
  static const llvm::Regex reference(R"re("[$]ref" *: *"(https?://[^"]*))re");
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().filename() != "values.schema.json") continue;
    const std::string text = read_file(entry->path()).value_or("");
    if (llvm::SmallVector<llvm::StringRef, 2> parts; reference.match(text, &parts))
      return Reference{parts[1].str()};
  }
  return std::nullopt;
}

/// A chart may have its queues only where the cluster has Kueue, which Helm is told so.
std::string served_by(KueueVersion version) {
  std::vector<std::string> served;
  for (const auto& [api, is_served] :
       {std::pair("v1beta1", version < KueueVersion::V020), {"v1beta2", version > KueueVersion::V014}}) {
    if (!is_served) continue;
    served.push_back(fmt::format("kueue.x-k8s.io/{}", api));
    for (const char* kind :
         {"AdmissionCheck", "ClusterQueue", "Cohort", "LocalQueue", "MultiKueueCluster", "MultiKueueConfig",
          "ProvisioningRequestConfig", "ResourceFlavor", "Topology", "Workload", "WorkloadPriorityClass"})
      served.push_back(fmt::format("kueue.x-k8s.io/{}/{}", api, kind));
  }
  return fmt::to_string(fmt::join(served, ","));
}

}  // namespace

void EarlyRenderings::start(const std::string& folder) {
  const FileView disk;
  Sources sources;
  const Kustomization kustomization = KustomizationReader(disk, sources).read(folder);
  if (!kustomization.problems.empty() || !kustomization.remotes.empty() || kustomization.has_charts) return;
  std::vector<std::string> key = names_and_texts(kustomization, sources);
  if (runs_.contains(key)) return;
  auto scratch = TemporaryFolder::create();
  auto origins = scratch.and_then(
      [&](const TemporaryFolder& copy) { return write_wrapper(kustomization, true, sources, copy.path()); });
  if (!origins) return;
  Run& run = runs_.emplace(std::move(key), Run{std::move(*scratch), std::move(*origins)}).first->second;
  run.text = std::async(std::launch::async, [this, &run] {
    cores_.acquire();
    auto text = run_kustomize(run.scratch, /*has_charts=*/false, /*allows_remote=*/false);
    cores_.release();
    return text ? std::optional(std::move(*text)) : std::nullopt;
  });
}

std::optional<Rendering> EarlyRenderings::find(const Kustomization& kustomization,
                                               const Sources& sources) const {
  const auto found = runs_.find(names_and_texts(kustomization, sources));
  if (found == runs_.end() || !kustomization.problems.empty()) return std::nullopt;
  return found->second.text.get().transform([&](const std::string& text) {
    return Rendering{text, provenance_of(kustomization, found->second.origins)};
  });
}

std::optional<Rendering> render_kustomization(const Kustomization& kustomization, bool allows_remote,
                                              const FileView& view, const Sources& sources,
                                              Diagnostics& diagnostics) {
  for (const Diagnostic& problem : kustomization.problems) diagnostics.report(problem);
  if (!kustomization.problems.empty()) return std::nullopt;
  if (!allows_remote && !kustomization.remotes.empty()) {
    refuse_remote(kustomization.remotes.front(), diagnostics);
    return std::nullopt;
  }
  const auto refuse = [&](std::string_view cause) -> Diagnostic& {
    return diagnostics.error(
        Code::UnrenderedKustomization, {},
        fmt::format("cannot render `{}`: {}", sources.name(kustomization.files.front()), cause));
  };
  const auto scratch = TemporaryFolder::create();
  const bool needs_copy =
      !kustomization.has_charts && std::ranges::any_of(kustomization.files, [&](FileId file) {
        return view.is_substituted(sources.name(file));
      });
  const auto origins = scratch.and_then([&](const TemporaryFolder& folder) {
    return write_wrapper(kustomization, needs_copy, sources, folder.path());
  });
  if (!origins) {
    refuse(origins.error());
    return std::nullopt;
  }
  auto text = run_kustomize(*scratch, kustomization.has_charts, allows_remote);
  if (text) return Rendering{std::move(*text), provenance_of(kustomization, *origins)};
  if (!text.error().has_started) {
    refuse("neither `kustomize` nor `kubectl` is installed")
        .with_help(fmt::format("put one of them on the PATH, or {}", without_rendering));
  } else if (!report_syntax_errors(kustomization, sources, diagnostics)) {
    refuse(innermost_cause(text.error().predicate));
  }
  return std::nullopt;
}

std::optional<Rendering> render_chart(const std::string& folder, std::span<const std::string> values_files,
                                      KueueVersion version, bool allows_remote, Diagnostics& diagnostics) {
  if (const std::optional<Reference> remote = allows_remote ? std::nullopt : find_remote_schema(folder)) {
    refuse_remote(*remote, diagnostics);
    return std::nullopt;
  }
  // Absolute paths cannot be taken for options, URLs or the names of repositories.
  std::vector<std::string> command = {"helm", "template", real_path(folder)};
  for (const std::string& file : values_files)
    command.append_range(std::array<std::string, 2>{"--values", real_path(file)});
  command.append_range(std::array<std::string, 2>{"--api-versions", served_by(version)});
  if (allows_remote) command.emplace_back("--dependency-update");
  auto text = TemporaryFolder::create()
                  .transform_error([](const std::string& cause) { return ProgramFailure{cause}; })
                  .and_then([&](const TemporaryFolder& scratch) {
                    return run_renderer(command, allows_remote, scratch);
                  });
  if (text) return Rendering{std::move(*text), {.folders = {folder}}};
  const ProgramFailure& failure = text.error();
  Diagnostic& error = diagnostics.error(
      Code::UnrenderedTemplate, {},
      fmt::format("cannot render the chart `{}`: {}", folder,
                  failure.has_started ? shortened(failure.predicate, 600) : "`helm` is not installed"));
  if (!failure.has_started) error.with_help("put it on the PATH");
  if (failure.predicate.contains("missing in charts/"))
    error.with_help("`--allow-remote` lets Helm fetch dependencies");
  return std::nullopt;
}

}  // namespace kueuec
