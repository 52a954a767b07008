#include "compiler/driver/origins.h"

#include <filesystem>
#include <map>
#include <ranges>

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/base/files.h"
#include "compiler/base/yaml.h"
#include "compiler/driver/folders.h"
#include "compiler/driver/manifests.h"
#include "compiler/driver/patches.h"
#include "compiler/language/language.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view origin_annotation = "config.kubernetes.io/origin";

std::string kustomize_origin(const Value& document) {
  std::string path;
  const std::string_view origin = document["metadata"]["annotations"][origin_annotation].text();
  for (llvm::StringRef line : llvm::split(origin, '\n')) {
    // The path is then one in another repository.
    if (line.starts_with("repo:")) return "";
    if (line.consume_front("path:")) path = line.trim().trim("'\"").str();
  }
  return path;
}

/// Helm's paths start with the name of the chart, which need not be that of its folder.
std::string helm_origin(const Value& document, const Sources& sources) {
  for (std::uint32_t number = document.span().line; number > 0; --number) {
    llvm::StringRef line = sources.line(document.span().file, number).value_or("");
    if (line.consume_front("# Source: ")) return line.trim().split('/').second.str();
    if (line.starts_with("---")) break;
  }
  return "";
}

/// What a line begins with, up to a `:`, without the dash of a list or any braces.
llvm::StringRef key_of(llvm::StringRef line) { return line.ltrim(" \t-{").split(':').first; }

/// Gives the parts of one rendered document their places in its source.
class Tracer {
 public:
  Tracer(Sources& sources, FileId source) : sources_(sources), source_(source) {}

  /// `written` is the same part of the source, or null if that lacks it, and `patched` the same of each patch
  /// that has it. `around` is the nearest part that any of them has.
  Value by_structure(const Value& rendered, const Value& written, std::span<const Value* const> patched,
                     Span around) {
    const auto parts_of = [&](auto step) {
      std::vector<const Value*> parts;
      for (const Value* patch : patched) {
        if (const Value& part = step(*patch); !part.is_null()) parts.push_back(&part);
      }
      return parts;
    };
    const bool is_leaf = rendered.members().empty() && rendered.items().empty();
    Value traced = is_leaf ? rendered : Value();
    Value::Object members;
    for (const Member& member : rendered.members()) {
      const Member* original = written.find(member.key);
      for (const Value* patch : patched) original = original != nullptr ? original : patch->find(member.key);
      const Span key = original ? original->key_span : around;
      const auto parts = parts_of([&](const Value& patch) -> const Value& { return patch[member.key]; });
      members.push_back({member.key, by_structure(member.value, written[member.key], parts, key),
                         original ? key : beside(key, member.key_span)});
    }
    if (!members.empty()) traced = std::move(members);
    for (const Value& item : rendered.items()) {
      const auto parts =
          parts_of([&](const Value& patch) -> const Value& { return counterpart(item, rendered, patch); });
      traced.mutable_items().push_back(
          by_structure(item, counterpart(item, rendered, written), parts, around));
    }
    const auto patch = std::ranges::find(patched, rendered.text(), &Value::text);
    const Value& source =
        patch != patched.end() && (!rendered.text().empty() || written.is_null()) ? **patch : written;
    const Span place = source.span().is_known() ? source.span() : around;
    traced.set_span(!source.is_null() && rendered.text() == source.text() ? place
                                                                          : beside(place, rendered.span()));
    return traced;
  }

  /// A template cannot be parsed, but it has the same keys in the same order, perhaps inside loops.
  Value by_lines(const Value& rendered) {
    Value traced = rendered.members().empty() && rendered.items().empty() ? rendered : Value();
    const Span span = line_like(rendered.span());
    Value::Object members;
    for (const Member& member : rendered.members()) {
      const Span key = line_like(member.key_span);
      members.push_back({member.key, by_lines(member.value), key});
    }
    if (!members.empty()) traced = std::move(members);
    for (const Value& item : rendered.items()) traced.mutable_items().push_back(by_lines(item));
    traced.set_span(span);
    return traced;
  }

 private:
  /// Patches add and remove items, so a name says more than a position.
  static const Value& counterpart(const Value& item, const Value& rendered, const Value& written) {
    for (const Value& candidate : written.items()) {
      if (!item["name"].is_null() && candidate["name"] == item["name"]) return candidate;
    }
    const auto index = static_cast<std::size_t>(&item - rendered.items().data());
    if (index >= written.items().size()) return Value::null();
    const Value& same_place = written.items()[index];
    return item["name"].is_null() || same_place["name"].is_null() ? same_place : Value::null();
  }

  Span beside(Span place, Span rendered) {
    place.expansion = sources_.add_expansion({rendered, "rendered as this"});
    return place;
  }

  /// The next line that is the same, or else the next with the same key, or else the last that was found.
  std::uint32_t find_line(llvm::StringRef rendered) const {
    const std::uint32_t count = sources_.span_at(source_, sources_.text(source_).size(), 0).line;
    const auto next_that = [&](llvm::function_ref<bool(llvm::StringRef)> matches) {
      for (std::uint32_t step = 0; step < count; ++step) {
        const std::uint32_t number = (last_line_ + step) % count + 1;
        if (matches(sources_.line(source_, number).value_or(""))) return number;
      }
      return 0U;
    };
    const auto indent = [](llvm::StringRef line) { return line.size() - line.ltrim(" -").size(); };
    const std::uint32_t found = next_that([&](llvm::StringRef line) {
      return line.rtrim() == rendered.rtrim() ||
             (line.contains("{{") && key_of(line) == key_of(rendered) && indent(line) == indent(rendered));
    });
    if (found != 0) return found;
    // What follows the last line that was found is most likely the action that printed this one.
    const bool is_action =
        llvm::StringRef(sources_.line(source_, last_line_ + 1).value_or("")).contains("{{");
    return std::max(last_line_ + (is_action ? 1 : 0), 1U);
  }

  Span line_like(Span rendered) {
    if (!rendered.is_known()) return rendered;
    const llvm::StringRef text = sources_.line(rendered.file, rendered.line).value_or("");
    const auto [known, is_new] = lines_.try_emplace(rendered.line);
    if (is_new) known->second = find_line(text);
    const llvm::StringRef written = sources_.line(source_, known->second).value_or("");
    if (is_new && key_of(written) == key_of(text)) last_line_ = known->second;
    if (written.rtrim() == text.rtrim()) return {source_, known->second, rendered.column, rendered.length};
    const auto start = static_cast<std::uint32_t>(written.size() - written.ltrim().size());
    return beside({source_, known->second, start + 1, static_cast<std::uint32_t>(written.trim().size())},
                  rendered);
  }

  Sources& sources_;
  FileId source_;
  /// The source's line for each rendered one.
  std::map<std::uint32_t, std::uint32_t> lines_;
  std::uint32_t last_line_ = 0;
};

class Origins {
 public:
  Origins(const Provenance& provenance, Sources& sources) : provenance_(provenance), sources_(sources) {}

  /// Returns whether its source was found.
  bool trace(Value& document) {
    const std::string annotated = kustomize_origin(document);
    if (!provenance_.files.empty()) forget_origin(document);
    point_at_generator_files(document);
    const Source* source = open(annotated.empty() ? helm_origin(document, sources_) : annotated);
    if (!source) return false;
    Tracer tracer(sources_, source->file);
    const Value* written = find_object(document, *source);
    if (written == nullptr) {
      document = tracer.by_lines(document);
      return true;
    }
    const std::vector<Value> patched =
        parts_set_by(provenance_.patches, document, (*written)["metadata"]["name"].text());
    const std::vector<const Value*> parts(
        std::from_range, std::views::transform(patched, [](const Value& part) { return &part; }));
    document = tracer.by_structure(document, *written, parts, written->span());
    return true;
  }

 private:
  struct Source {
    FileId file;
    /// Empty for a template.
    std::vector<Value> documents;
  };

  /// It is no part of what the user deploys.
  static void forget_origin(Value& document) {
    if (document["metadata"]["annotations"].find(origin_annotation) == nullptr) return;
    Value& metadata = document.at("metadata");
    metadata.at("annotations").erase(origin_annotation);
    if (metadata["annotations"].members().empty()) metadata.erase("annotations");
  }

  /// A generated ConfigMap has no origin, but holds its files whole.
  void point_at_generator_files(Value& document) const {
    for (const Member& entry : document["data"].members()) {
      for (const auto& [origin, file] : provenance_.files) {
        if (sources_.text(file) == entry.value.text())
          document.at("data").at(entry.key).set_span({file, 1, 1, 1});
      }
    }
  }

  const Source* open(const std::string& path) {
    if (const auto file = provenance_.files.find(path); file != provenance_.files.end()) {
      const auto [known, is_new] = opened_.try_emplace(path, file->second);
      if (Diagnostics ignored; is_new)
        known->second.documents = read_documents(sources_, file->second, ignored);
      return &known->second;
    }
    for (const std::string& folder : provenance_.folders) {
      const std::string name = (fs::path(folder) / path).lexically_normal();
      if (const auto known = opened_.find(name); known != opened_.end()) return &known->second;
      if (std::error_code ignored;
          path.empty() || path.starts_with('/') || !fs::is_regular_file(name, ignored))
        continue;
      std::expected<std::string, std::string> text = read_file(name, max_reached_bytes);
      if (!text) continue;
      Source source{sources_.add(name, std::move(*text))};
      Diagnostics problems;
      if (!sources_.text(source.file).contains("{{"))
        source.documents = read_documents(sources_, source.file, problems);
      return &(opened_[name] = std::move(source));
    }
    return nullptr;
  }

  /// An overlay may have put something before or after the name.
  static const Value* find_object(const Value& rendered, const Source& source) {
    const auto name_of = [](const Value& object) { return object["metadata"]["name"].text(); };
    const auto likeness = [&](const Value& object) {
      return std::pair(name_of(rendered).contains(name_of(object)) ? name_of(object).size() : 0,
                       object["metadata"]["namespace"] == rendered["metadata"]["namespace"]);
    };
    const Value* best = nullptr;
    for (const Value& document : source.documents) {
      for (const Value* object : objects_in(document)) {
        if ((*object)["kind"] == rendered["kind"] && (best == nullptr || likeness(*object) > likeness(*best)))
          best = object;
      }
    }
    return best;
  }

  const Provenance& provenance_;
  Sources& sources_;
  std::map<std::string, Source> opened_;
};

bool has_kustomization(const std::string& folder) {
  std::error_code error;
  return std::ranges::any_of(fs::directory_iterator(folder, error),
                             [](const fs::directory_entry& entry) { return is_kustomization(entry.path()); });
}

}  // namespace

void point_at_origins(std::vector<Value>& documents, const Provenance& provenance, Sources& sources,
                      Diagnostics& diagnostics) {
  Origins origins(provenance, sources);
  bool has_any = documents.empty();
  for (Value& document : documents) has_any |= origins.trace(document);
  if (has_any || std::ranges::none_of(provenance.folders, has_kustomization)) return;
  diagnostics.report({.code = Code::UnrenderedKustomization,
                      .message = "the rendered objects do not say which files they are from",
                      .help =
                          "add `buildMetadata: [originAnnotations]` to the kustomization, and messages will "
                          "point at those files",
                      .level = Level::Note});
}

}  // namespace kueuec
