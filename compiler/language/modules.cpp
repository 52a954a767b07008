#include "compiler/language/modules.h"

#include <map>

#include <fmt/format.h>

#include "compiler/language/bounds.h"
#include "compiler/language/fields.h"
#include "compiler/language/parse.h"
#include "compiler/language/standard_library.h"

namespace kueuec::language {
namespace {

class Importer {
 public:
  Importer(Sources& sources, const HostEnvironment& surroundings, Diagnostics& diagnostics)
      : sources_(sources), surroundings_(surroundings), diagnostics_(diagnostics) {}

  std::deque<Module> run(std::span<const LanguageFile> files) && {
    for (const auto [file, is_context] : files) add(file, is_context);
    // What is not context goes first, so that a file which both kinds import is not context.
    for (const bool is_context : {false, true}) {
      for (std::size_t index = 0; index < files.size(); ++index) {
        if (files[index].is_context == is_context) visit(index);
      }
    }
    return std::move(modules_);
  }

 private:
  enum class State : std::uint8_t { New, OnPath, Done };

  struct Step {
    std::size_t importer;
    Span path;
  };

  std::size_t add(FileId file, bool is_context) {
    const auto [known, is_new] = by_file_.try_emplace(file, modules_.size());
    if (!is_new) return known->second;
    modules_.push_back({file, parse(sources_, file, diagnostics_), is_context});
    states_.push_back(State::New);
    return known->second;
  }

  void visit(std::size_t index) {
    if (states_[index] != State::New) return;
    states_[index] = State::OnPath;
    Module& module = modules_[index];
    for (const ast::Statement& statement : module.tree.statements) {
      const auto* import = statement.as<ast::Import>();
      if (!import) continue;
      path_.push_back({index, import->path.span});
      const std::optional<std::size_t> other = open(module, import->path);
      if (other && states_[*other] == State::OnPath) report_cycle(*other);
      if (other && states_[*other] != State::OnPath) {
        visit(*other);
        if (!std::ranges::contains(module.imports, *other)) module.imports.push_back(*other);
      } else {
        module.tree.is_complete = false;
      }
      path_.pop_back();
    }
    states_[index] = State::Done;
  }

  std::optional<std::size_t> open(const Module& importer, const ast::Name& path) {
    if (path_.size() > max_depth) {
      diagnostics_.error(Code::LimitExceeded, path.span,
                         fmt::format("imports can nest {} deep at most", max_depth));
    } else if (path.computed) {
      diagnostics_.error(Code::InvalidValue, path.span, "the path of an import cannot be computed");
    } else if (path.value.starts_with("std/") && !path.value.ends_with(".kq")) {
      return open_standard(path);
    } else if (!path.value.ends_with(".kq")) {
      diagnostics_.error(Code::InvalidValue, path.span, "only `std/` modules and `.kq` files can be imported")
          .with_help(
              "manifests are given beside the files that name their objects, and data is read with `table`");
    } else if (const std::expected<FileId, std::string> file =
                   surroundings_.open(importer.file, path.value)) {
      return add(*file, importer.is_context);
    } else {
      diagnostics_.error(Code::UnreadableFile, path.span,
                         fmt::format("cannot import `{}`: {}", path.value, file.error()));
    }
    return std::nullopt;
  }

  std::optional<std::size_t> open_standard(const Reference& path) {
    const std::span<const StandardModule> all = standard_modules();
    const auto standard = std::ranges::find(all, path.value, &StandardModule::path);
    if (standard == all.end()) {
      std::vector<std::string_view> paths(all.size());
      std::ranges::transform(all, paths.begin(), &StandardModule::path);
      diagnostics_.error(Code::UndefinedName, path.span, fmt::format("there is no module `{}`", path.value))
          .with_help(suggest(path.value, paths));
      return std::nullopt;
    }
    const auto [known, is_new] = standard_.try_emplace(standard->path);
    if (is_new) {
      known->second = add(sources_.add(path.value + ".kq", std::string(standard->text)), false);
      modules_.back().is_standard = true;
    }
    return known->second;
  }

  void report_cycle(std::size_t start) {
    Diagnostic error{Code::Cycle, fmt::format("`{}` imports itself", sources_.name(modules_[start].file))};
    for (auto step = std::ranges::find(path_, start, &Step::importer); step != path_.end(); ++step)
      error.label(step->path, "");
    diagnostics_.report(std::move(error))
        .with_help("objects and policies are seen from every file without an import");
  }

  Sources& sources_;
  const HostEnvironment& surroundings_;
  Diagnostics& diagnostics_;
  std::deque<Module> modules_;
  std::vector<State> states_;
  std::map<FileId, std::size_t> by_file_;
  std::map<std::string_view, std::size_t> standard_;
  std::vector<Step> path_;
};

}  // namespace

std::deque<Module> load_modules(std::span<const LanguageFile> files, Sources& sources,
                                const HostEnvironment& surroundings, Diagnostics& diagnostics) {
  return Importer(sources, surroundings, diagnostics).run(files);
}

}  // namespace kueuec::language
