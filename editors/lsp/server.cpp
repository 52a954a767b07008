// The protocol. This is the only file that sees LLVM's support for it.

#include "editors/lsp/server.h"

#include <filesystem>

#include <llvm/Support/LSP/Transport.h>

#include "compiler/base/text.h"
#include "compiler/driver/project.h"
#include "compiler/driver/relevance.h"
#include "compiler/language/format.h"
#include "editors/lsp/analysis.h"
#include "reports/remark.h"
#include "verifier/fixes/fix.h"

namespace kueuec::lsp {
namespace {

namespace fs = std::filesystem;
namespace json = llvm::json;
namespace protocol = llvm::lsp;
using Reply = protocol::Callback<json::Value>;

/// For a message of which LLVM's own type lacks a part.
struct AnyParams {
  json::Value value = nullptr;
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM looks for this name.
bool fromJSON(const json::Value& value, AnyParams& params, json::Path) {
  params.value = value;
  return true;
}

std::optional<protocol::URIForFile> uri_of(const std::string& path) {
  // The standard library and `--set` have names that are no paths.
  return path.starts_with('/') ? llvm::expectedToOptional(protocol::URIForFile::fromFile(path))
                               : std::nullopt;
}

protocol::Range range_of(Span span, const Sources& sources) {
  if (!span.is_known()) return {};
  const reports::Columns columns = reports::columns_of(span, sources);
  const int line = static_cast<int>(std::max(span.line, 1U)) - 1;
  return {{line, static_cast<int>(columns.begin)}, {line, static_cast<int>(columns.end)}};
}

std::optional<protocol::Location> location_of(Span span, const Sources& sources) {
  const auto uri = span.is_known() ? uri_of(sources.name(span.file)) : std::nullopt;
  return uri.transform(
      [&](const protocol::URIForFile& file) { return protocol::Location(file, range_of(span, sources)); });
}

/// What is in the standard library is shown where it is used.
Span visible_place_of(const reports::Remark& remark, const Sources& sources) {
  for (const Label& label : remark.labels) {
    for (Span span = label.span; span.is_known();
         span = is_set(span.expansion) ? sources.expansion(span.expansion).span : Span()) {
      if (uri_of(sources.name(span.file))) return span;
    }
  }
  return {};
}

json::Value write_diagnostic(const reports::Remark& remark, Span place, const Sources& sources) {
  using enum protocol::DiagnosticSeverity;
  protocol::Diagnostic diagnostic{
      range_of(place, sources), std::array{Information, Warning, Error}[std::to_underlying(remark.level)],
      "kueuec", remark.str(), std::vector<protocol::DiagnosticRelatedInformation>()};
  for (const Label& label : remark.labels) {
    if (const auto location = location_of(label.span, sources); location && label.span != place)
      diagnostic.relatedInformation->emplace_back(*location,
                                                  label.text.empty() ? "also here" : printable(label.text));
  }
  json::Value written = toJSON(diagnostic);
  (*written.getAsObject())["code"] = remark.code;
  return written;
}

/// Null if a file that it edits has no path.
json::Value write_action(const verifier::Fix& fix, bool is_first, const Sources& sources) {
  protocol::WorkspaceEdit edits;
  for (const TextEdit& edit : fix.edits) {
    const auto uri = uri_of(sources.name(edit.file));
    if (!uri) return nullptr;
    const auto position = [&](std::size_t offset) {
      return range_of(sources.span_at(edit.file, offset, 0), sources).start;
    };
    edits.changes[uri->uri().str()].push_back({{position(edit.begin), position(edit.end)}, edit.text});
  }
  return json::Object{{"title", printable(reports::in_brief(fix))},
                      {"kind", "quickfix"},
                      {"isPreferred", is_first && !fix.is_trade},
                      {"edit", toJSON(edits)}};
}

class Server {
 public:
  Server(protocol::JSONTransport& transport, ClusterInputs given)
      : transport_(transport), given_(std::move(given)) {
    std::error_code ignored;
    for (std::vector<std::string>* paths : {&given_.paths, &given_.context}) {
      for (std::string& path : *paths) path = fs::absolute(path, ignored).lexically_normal();
    }
  }

  void listen(protocol::MessageHandler& handler) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shut_down);
    handler.method("textDocument/hover", this, &Server::hover);
    handler.method("textDocument/definition", this, &Server::find_definition);
    handler.method("textDocument/completion", this, &Server::complete);
    handler.method("textDocument/formatting", this, &Server::format);
    handler.method("textDocument/codeAction", this, &Server::offer_fixes);
    handler.notification("textDocument/didOpen", this, &Server::open);
    handler.notification("textDocument/didChange", this, &Server::change);
    handler.notification("textDocument/didSave", this, &Server::save);
    handler.notification("textDocument/didClose", this, &Server::close);
  }

  bool was_shut_down() const { return was_shut_down_; }

 private:
  struct Document {
    Analysis analysis;
    /// Of the last text that had a policy. A text that is being typed seldom has one.
    std::vector<Name> known_names;
    /// The files for which it has published something.
    std::set<std::string> published;
  };

  /// A fix, where its finding is shown.
  struct Action {
    protocol::Range range;
    json::Value action;
  };

  void initialize(const AnyParams& params, Reply reply) {
    const json::Object* object = params.value.getAsObject();
    const std::optional<llvm::StringRef> root = object ? object->getString("rootUri") : std::nullopt;
    if (const auto uri = root ? llvm::expectedToOptional(protocol::URIForFile::fromURI(*root)) : std::nullopt)
      root_ = uri->file();
    reply(json::Object{
        {"serverInfo", json::Object{{"name", "kueuec"}}},
        {"capabilities",
         json::Object{{"textDocumentSync", json::Object{{"openClose", true}, {"change", 1}, {"save", true}}},
                      {"hoverProvider", true},
                      {"definitionProvider", true},
                      {"completionProvider", json::Object{{"triggerCharacters", json::Array{"."}}}},
                      {"codeActionProvider", true},
                      {"documentFormattingProvider", true}}}});
  }

  void shut_down(const protocol::NoParams&, Reply reply) {
    was_shut_down_ = true;
    reply(nullptr);
  }

  void open(const protocol::DidOpenTextDocumentParams& params) {
    const std::string path = params.textDocument.uri.file().str();
    buffers_[path] = params.textDocument.text;
    refresh(path, true);
  }

  /// Proofs can take seconds, so they wait until the file is saved.
  void change(const protocol::DidChangeTextDocumentParams& params) {
    const auto buffer = buffers_.find(params.textDocument.uri.file().str());
    if (buffer == buffers_.end() || params.contentChanges.empty()) return;
    buffer->second = params.contentChanges.back().text;
    // An edit may be to any file, and is right only for the text that was verified.
    actions_.clear();
    refresh(buffer->first, false);
  }

  void save(const protocol::DidCloseTextDocumentParams& params) {
    if (const std::string path = params.textDocument.uri.file().str(); buffers_.contains(path))
      refresh(path, true);
  }

  void close(const protocol::DidCloseTextDocumentParams& params) {
    const std::string path = params.textDocument.uri.file().str();
    buffers_.erase(path);
    actions_.clear();
    const auto closed = documents_.extract(path);
    if (!closed) return;
    for (const std::string& file : closed.mapped().published) {
      if (std::ranges::none_of(documents_,
                               [&](const auto& other) { return other.second.published.contains(file); }))
        publish(file, {});
    }
  }

  void publish(const std::string& path, json::Array diagnostics) {
    if (const auto uri = uri_of(path))
      transport_.notify("textDocument/publishDiagnostics",
                        json::Object{{"uri", *uri}, {"diagnostics", std::move(diagnostics)}});
  }

  const Document* load(const std::string& path) {
    const auto buffer = buffers_.find(path);
    // An editor sends all its YAML, and most is none of our business.
    if (buffer == buffers_.end() || (!is_language_file(path) && !mentions_kueue(buffer->second) &&
                                     !path.ends_with(project_file_name) && !documents_.contains(path)))
      return nullptr;
    Document& document = documents_[path];
    document.analysis = analyse(path, buffers_, given_, root_);
    if (document.analysis.policy) document.known_names = document.analysis.names;
    return &document;
  }

  void refresh(const std::string& path, bool verifies) {
    if (!load(path)) return;
    const Analysis& analysis = documents_[path].analysis;
    std::vector<reports::Remark> remarks = reports::remarks_on(analysis.diagnostics);
    if (verifies && analysis.policy)
      remarks.append_range(reports::remarks_on(
          verifier::verify_and_fix(*analysis.policy, analysis.sources, analysis.inputs, {}).results));

    if (verifies) note_actions(remarks, analysis);

    std::map<std::string, json::Array> by_file = {{path, {}}};
    for (const reports::Remark& remark : remarks) {
      const Span place = visible_place_of(remark, analysis.sources);
      if (place.is_known() || remark.level == Level::Error)
        by_file[place.is_known() ? analysis.sources.name(place.file) : path].push_back(
            write_diagnostic(remark, place, analysis.sources));
    }
    // Whichever document of this policy spoke of a file before, what is said now replaces it.
    std::set<std::string> stale = std::exchange(documents_[path].published, {});
    for (const InputFile& input : analysis.inputs) {
      for (auto& [other, document] : documents_) {
        if (auto file = document.published.extract(analysis.sources.name(input.file)))
          stale.insert(std::move(file));
      }
    }
    for (const std::string& file : stale) by_file.try_emplace(file);
    for (auto& [file, diagnostics] : by_file) {
      if (!diagnostics.empty()) documents_[path].published.insert(file);
      publish(file, std::move(diagnostics));
    }
  }

  void note_actions(std::span<const reports::Remark> remarks, const Analysis& analysis) {
    const Sources& sources = analysis.sources;
    for (const InputFile& input : analysis.inputs) actions_.erase(sources.name(input.file));
    for (const reports::Remark& remark : remarks) {
      const Span place = visible_place_of(remark, sources);
      if (!remark.fix || !place.is_known()) continue;
      for (const verifier::Fix* fix : remark.fix->choices()) {
        json::Value action = write_action(*fix, fix == remark.fix.get(), sources);
        if (!fix->edits.empty() && !action.getAsNull())
          actions_[sources.name(place.file)].push_back({range_of(place, sources), std::move(action)});
      }
    }
  }

  void offer_fixes(const protocol::CodeActionParams& params, Reply reply) {
    json::Array offered;
    for (const auto& [range, action] : actions_[params.textDocument.uri.file().str()]) {
      if (params.range.start.line <= range.end.line && range.start.line <= params.range.end.line)
        offered.push_back(action);
    }
    reply(std::move(offered));
  }

  Cursor cursor_at(const protocol::TextDocumentPositionParams& params) const {
    const std::string& text = buffers_.at(params.textDocument.uri.file().str());
    return {text, offset_at(text, std::max(params.position.line, 0), std::max(params.position.character, 0))};
  }

  /// Another file may have changed since the document was last read.
  std::pair<const Name*, const Analysis*> find_name(const protocol::TextDocumentPositionParams& params) {
    const Document* document = load(params.textDocument.uri.file().str());
    if (!document) return {};
    const Analysis& analysis = document->analysis;
    return {resolve(cursor_at(params), analysis.document, params.position.line + 1, analysis.names),
            &analysis};
  }

  void hover(const protocol::TextDocumentPositionParams& params, Reply reply) {
    const auto [name, analysis] = find_name(params);
    json::Value result = nullptr;
    if (name)
      result = json::Object{
          {"contents", protocol::MarkupContent{protocol::MarkupKind::Markdown, describe(*name, *analysis)}}};
    reply(std::move(result));
  }

  void find_definition(const protocol::TextDocumentPositionParams& params, Reply reply) {
    const auto [name, analysis] = find_name(params);
    std::optional<protocol::Location> location =
        name ? location_of(name->span, analysis->sources) : std::nullopt;
    if (analysis != nullptr && cursor_at(params).word.ends_with(".kq")) {
      const fs::path folder = fs::path(params.textDocument.uri.file().str()).parent_path();
      if (const auto uri = uri_of((folder / cursor_at(params).word).lexically_normal()))
        location = protocol::Location(*uri, {});
    }
    reply(json::Value(location));
  }

  void complete(const protocol::TextDocumentPositionParams& params, Reply reply) {
    const auto document = documents_.find(params.textDocument.uri.file().str());
    protocol::CompletionList list;
    if (document != documents_.end() && is_language_file(document->first)) {
      std::vector<Name> names = document->second.analysis.names;
      names.append_range(document->second.known_names);
      for (const Suggestion& suggestion : suggest(cursor_at(params), names)) {
        using enum protocol::CompletionItemKind;
        list.items.emplace_back(printable(suggestion.text), suggestion.kind.empty() ? Keyword : Variable)
            .detail = suggestion.kind;
      }
    }
    reply(toJSON(list));
  }

  void format(const protocol::DocumentSymbolParams& params, Reply reply) {
    std::vector<protocol::TextEdit> edits;
    const auto buffer = buffers_.find(params.textDocument.uri.file().str());
    if (buffer != buffers_.end() && is_language_file(buffer->first)) {
      Sources sources;
      Diagnostics published_already;
      const std::optional<std::string> text =
          format_file(sources, sources.add(buffer->first, buffer->second), published_already);
      const auto lines = static_cast<int>(std::ranges::count(buffer->second, '\n'));
      if (text && *text != buffer->second) edits.push_back({{{0, 0}, {lines + 1, 0}}, *text});
    }
    reply(json::Value(edits));
  }

  protocol::JSONTransport& transport_;
  ClusterInputs given_;
  std::string root_;
  Buffers buffers_;
  std::map<std::string, Document> documents_;
  /// By file.
  std::map<std::string, std::vector<Action>> actions_;
  bool was_shut_down_ = false;
};

}  // namespace

bool serve(ClusterInputs given) {
  protocol::JSONTransport transport(stdin, llvm::outs());
  protocol::MessageHandler handler(transport);
  Server server(transport, std::move(given));
  server.listen(handler);
  llvm::consumeError(transport.run(handler));
  return server.was_shut_down();
}

}  // namespace kueuec::lsp
