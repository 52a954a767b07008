#include <algorithm>
#include <regex>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {
namespace {

/// Plays an editor's side of a whole session, and keeps what the server said.
class Session : public Folder {
 public:
  Session() {
    write("nodes.kq", "");
    ask("initialize", Value::object({{"rootUri", uri("")}, {"capabilities", Value::object()}}));
  }

  std::string uri(std::string_view file) const { return "file://" + (path() / file).string(); }
  Value document(std::string_view file) const {
    return Value::object({{"textDocument", Value::object({{"uri", uri(file)}})}});
  }

  void tell(std::string_view method, Value params, Value id = {}) {
    const std::string message = to_json(Value::object(
        {{"jsonrpc", "2.0"}, {"id", std::move(id)}, {"method", method}, {"params", std::move(params)}}));
    input_ += fmt::format("Content-Length: {}\r\n\r\n{}", message.size(), message);
  }
  int ask(std::string_view method, Value params) {
    tell(method, std::move(params), ++last_id_);
    return last_id_;
  }
  int ask_at(std::string_view method, std::string_view file, int line, int character) {
    Value params = document(file);
    params.at("position") = Value::object({{"line", line}, {"character", character}});
    return ask(fmt::format("textDocument/{}", method), std::move(params));
  }

  void open(std::string_view file) {
    tell("textDocument/didOpen",
         Value::object({{"textDocument", Value::object({{"uri", uri(file)},
                                                        {"languageId", "kq"},
                                                        {"version", 1},
                                                        {"text", contents_of(path() / file)}})}}));
  }
  void type(std::string_view file, std::string_view text) {
    Value params = document(file);
    params.at("textDocument").at("version") = 2;
    params.at("contentChanges") = Value::Array{Value::object({{"text", text}})};
    tell("textDocument/didChange", std::move(params));
  }

  void finish() {
    ask("shutdown", {});
    tell("exit", {});
    write(".input", input_);
    const Finished served = run("kueuec lsp <.input");
    REQUIRE(served.status == 0);
    for (llvm::StringRef rest = served.output; rest.consume_front("Content-Length: ");) {
      const auto [length, body] = rest.split("\r\n\r\n");
      messages_.push_back(parse_json(body.take_front(std::stoul(length.str()))).value());
      rest = body.drop_front(std::stoul(length.str()));
    }
  }

  const Value& reply(int id) const {
    const auto found =
        std::ranges::find(messages_, Value(id), [](const Value& message) { return message["id"]; });
    REQUIRE(found != messages_.end());
    return *found;
  }
  /// The codes in each publication about a file.
  std::vector<std::string> published(std::string_view file) const {
    std::vector<std::string> all;
    for (const Value& message : messages_) {
      if (message["params"]["uri"] != uri(file)) continue;
      std::string& codes = all.emplace_back();
      for (const Value& problem : message["params"]["diagnostics"].items()) {
        if (problem["severity"].integer() <= 2)
          codes += fmt::format("{}:{} ", problem["code"].text(), problem["range"]["start"]["line"].text());
      }
    }
    return all;
  }
  bool offers(int id, std::string_view label) const {
    return std::ranges::contains(reply(id)["result"]["items"].items(), label,
                                 [](const Value& item) { return item["label"].text(); });
  }

 private:
  std::string input_;
  int last_id_ = 0;
  std::vector<Value> messages_;
};

using Codes = std::vector<std::string>;

TEST_CASE_METHOD(Session,
                 "mistakes are shown as they are typed, and findings when a file is opened or saved") {
  open("policy.kq");
  type("policy.kq", "flavor f\nqueue a { quota g { cpu = 1 } }\n");
  type("policy.kq", "flavor f\nqueue a { quota f { cpu = 1 } }\n");
  tell("textDocument/didSave", document("policy.kq"));
  tell("textDocument/didClose", document("policy.kq"));
  finish();
  CHECK(published("policy.kq") == Codes{"guarantee:2 ", "undefined-name:1 ", "", "never-admitted:1 ", ""});
}

TEST_CASE_METHOD(Session, "each fix is a code action at its finding, until the text changes") {
  write("policy.kq", R"(flavor f
cohort lab {
  namespaces = all
  queue a { quota f { cpu = 8; memory = 8Gi borrow 0 lend 0 } }
  queue b { quota f { cpu = 8; memory = 8Gi borrow 0 lend 0 } }
}
)");
  const auto actions_at = [&](int line) {
    const Value place = Value::object({{"line", line}, {"character", 0}});
    Value params = document("policy.kq");
    params.at("range") = Value::object({{"start", place}, {"end", place}});
    params.at("context") = Value::object({{"diagnostics", Value::Array()}});
    return ask("textDocument/codeAction", std::move(params));
  };
  open("policy.kq");
  const int at_the_finding = actions_at(3);
  const int elsewhere = actions_at(0);
  type("policy.kq", "flavor f\n\n\n\n");
  const int afterwards = actions_at(3);
  finish();

  const std::span<const Value> actions = reply(at_the_finding)["result"].items();
  REQUIRE(actions.size() > 1);
  CHECK(actions[0]["isPreferred"].is_true());
  CHECK(actions[1]["title"].text().contains("a last resort; cpu use"));
  const Value& edit = actions[0]["edit"]["changes"][uri("policy.kq")].items().front();
  CHECK(edit["newText"] == "; preempt borrowers");
  CHECK(to_json(edit["range"]["start"]) == R"({"character":61,"line":3})");
  CHECK(reply(elsewhere)["result"].items().empty());
  CHECK(reply(afterwards)["result"].items().empty());
}

TEST_CASE_METHOD(Session, "a document is read with the files that define its names") {
  write("teams/d.kq", "queue d in c { namespaces = all; quota f { cpu = 2 lend 1 } }\n");
  open("teams/d.kq");
  const int cohort = ask_at("definition", "teams/d.kq", 0, 11);
  const int hover = ask_at("hover", "teams/d.kq", 0, 6);
  finish();
  CHECK_FALSE(published("teams/d.kq").front().contains("undefined-name"));
  CHECK(reply(cohort)["result"]["uri"] == uri("policy.kq"));
  CHECK(reply(cohort)["result"]["range"]["start"] == Value::object({{"line", 1}, {"character", 7}}));
  CHECK(reply(hover)["result"]["contents"]["value"].text().contains("| cpu on f | 2 | 1 | 10 |"));
}

TEST_CASE_METHOD(Session, "a document is read with its cluster in the project file") {
  write("kueuec.yaml", "paths: [policy.kq]\nnodes: [inventory]\n");
  write("inventory/nodes.kq", "nodes n { allocatable = { cpu: 6 } }\n");
  write("draft.kq", "flavor f\nqueue a { namespaces = all; quota f { cpu = 1 } }\n");
  open("policy.kq");
  finish();
  CHECK(published("policy.kq").front().contains("over-commit"));
}

TEST_CASE_METHOD(Session, "a document is read alone in a folder of several policies") {
  write("draft.kq",
        "import \"std/preemption\"\nflavor f\nlet f = 3\n"
        "queue a { namespaces = all; metadata = { annotations: { x: \"\xF0\x9F\x98\x80\" } }; quota f { cpu "
        "= f; memory = 1 } }\n"
        "use preempt-lower-priority\n");
  open("draft.kq");
  const int flavor = ask_at("definition", "draft.kq", 3, 75);
  const int variable = ask_at("definition", "draft.kq", 3, 85);
  const int policy = ask_at("hover", "draft.kq", 4, 8);
  const int nothing = ask_at("hover", "draft.kq", 99, 99);
  finish();
  CHECK(published("draft.kq") == Codes{""});
  CHECK(reply(flavor)["result"]["range"]["start"]["line"] == 1);
  CHECK(reply(variable)["result"]["range"]["start"]["line"] == 2);
  CHECK(reply(policy)["result"]["contents"]["value"].text().contains("preempt own when"));
  CHECK(reply(nothing)["result"].is_null());
}

TEST_CASE_METHOD(Session, "completion knows what can stand where, in a text that does not parse") {
  open("policy.kq");
  type("policy.kq",
       "flavor f\nqueue a in \nqueue b {\n  \n  use rec\n  quota \n  preempt own when victim.\n  quota f { ");
  const int cohort = ask_at("completion", "policy.kq", 1, 11);
  const int statement = ask_at("completion", "policy.kq", 3, 2);
  const int policy = ask_at("completion", "policy.kq", 4, 9);
  const int flavor = ask_at("completion", "policy.kq", 5, 8);
  const int attribute = ask_at("completion", "policy.kq", 6, 26);
  const int resource = ask_at("completion", "policy.kq", 7, 12);
  finish();
  CHECK(offers(cohort, "c"));
  CHECK_FALSE(offers(cohort, "f"));
  CHECK(offers(statement, "strategy"));
  CHECK_FALSE(offers(statement, "import"));
  CHECK(offers(policy, "reclaim-from-borrowers"));
  CHECK(offers(flavor, "f"));
  CHECK(offers(attribute, "running"));
  CHECK(offers(resource, "memory"));
}

TEST_CASE_METHOD(Session, "formatting gives what `fmt` does, and what is not understood gets an error") {
  open("policy.kq");
  type("policy.kq", "flavor   f");
  const int tidy = ask("textDocument/formatting", document("policy.kq"));
  type("policy.kq", "flavor   f {");
  const int broken = ask("textDocument/formatting", document("policy.kq"));
  const int unknown = ask("textDocument/rename", document("policy.kq"));
  const int malformed = ask("textDocument/hover", Value::object());
  const int closed = ask_at("hover", "nodes.kq", 0, 0);
  finish();
  CHECK(reply(tidy)["result"].items().front()["newText"] == "flavor f\n");
  CHECK(reply(broken)["result"].items().empty());
  CHECK(reply(unknown)["error"]["code"] == -32601);
  CHECK(reply(malformed)["error"]["code"] == -32602);
  CHECK(reply(closed)["error"].is_null());
}

TEST_CASE("the TextMate grammar has every keyword") {
  const std::string grammar = contents_of(source_path("grammar/Kq.g4"));
  const std::string patterns =
      to_json(parse_json(contents_of(source_path("editors/textmate/kq.tmLanguage.json"))).value());
  const std::regex keyword("'([a-z][a-z-]+)'");
  for (const std::smatch& match : std::ranges::subrange(
           std::sregex_iterator(grammar.begin(), grammar.end(), keyword), std::sregex_iterator())) {
    INFO(match[1]);
    CHECK(std::regex_search(patterns, std::regex("[(:|]" + match[1].str() + "[|)]")));
  }
}

TEST_CASE_METHOD(Folder, "bash completes commands, options and their values") {
  const auto complete = [&](std::string_view words) {
    return run(fmt::format(
                   R"(source <(kueuec completion bash); COMP_WORDS=(kueuec {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _kueuec; echo -n "${{COMPREPLY[*]}}")",
                   words))
        .output;
  };
  CHECK(complete("si") == "simulate");
  CHECK(complete("verify . --ba") == "--baseline");
  CHECK(complete("diff a b --format ''") == "text json markdown");
  CHECK(complete("completion f") == "fish");
  // The shell then offers files.
  CHECK(complete("verify pol").empty());
}

}  // namespace
}  // namespace kueuec::testing
