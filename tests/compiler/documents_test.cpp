#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/yaml.h"

namespace kueuec::testing {
namespace {

using namespace std::string_literals;

/// The documents as JSON or, if there is an error, its code and place.
std::string read(const std::string& text, const std::string& name = "text.yaml") {
  Sources sources;
  Diagnostics diagnostics;
  const std::vector<Value> documents = read_documents(sources, sources.add(name, text), diagnostics);
  if (!diagnostics.has_errors()) return to_json(documents);
  const Diagnostic& error = diagnostics.all().back();
  const Span span = error.labels.at(0).span;
  return fmt::format("{} at {}:{}", spell(error.code), span.line, span.column);
}

std::string as_utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit / 256);
    const auto low = static_cast<char>(unit % 256);
    bytes += is_big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

}  // namespace

TEST_CASE("plain scalars have the types that kubectl gives them") {
  CHECK(read("[yes, No, on, OFF, y, ~, null]") == "[[true,false,true,false,true,null,null]]");
  CHECK(read("[010, 0x1F, 0b11, 1_000, +7, 1e3, 2.0, .5, 09]") == "[[8,31,3,1000,7,1000,2,0.5,9]]");
  CHECK(read("[8Gi, 1.2.3, 2026-01-01, 1:30, e, _1, yEs]") ==
        R"([["8Gi","1.2.3","2026-01-01","1:30","e","_1","yEs"]])");
  CHECK(read(R"(['no', "010", !!str 5, ''])") == R"([["no","010","5",""]])");
  CHECK(read("{1: a, on: b}") == R"([{"1":"a","true":"b"}])");
  CHECK(read(R"(- "\_\N\xe9")") == "[[\"\u00a0\\u0085\u00e9\"]]");
}

TEST_CASE("aliases and merge keys are expanded") {
  CHECK(read("a: &x [1, &y 2]\nb: *x\nc: *y\n") == R"([{"a":[1,2],"b":[1,2],"c":2}])");
  CHECK(read("- &x {a: 1, b: 1}\n- {<<: *x, b: 2}\n") == R"([[{"a":1,"b":1},{"b":2,"a":1}]])");
  CHECK(read("<<: [{a: 1}, {a: 2, b: 2}]\n") == R"([{"a":1,"b":2}])");
  CHECK(read("a: 1\n<<: {a: 2}\n") == R"([{"a":2}])");
  CHECK(read("<<: {a: 1}\n<<: {a: 2}\n") == R"([{"a":2}])");
  CHECK(read("<<: 3\n") == "syntax at 1:5");
  CHECK(read("a: &x 1\n---\nb: *x\n") == "syntax at 3:4");
  CHECK(read("a: &x [*x]\n") == "cycle at 1:8");
}

TEST_CASE("encodings and line endings do not matter") {
  const std::string expected = "[{\"a\":\"\u00e9\",\"b\":\"x\\ny\\n\"},{\"c\":1}]";
  CHECK(read("a: \u00e9\nb: |\n  x\n  y\n---\nc: 1") == expected);
  CHECK(read("a: \u00e9\r\nb: |\r\n  x\r\n  y\r\n---\r\nc: 1\r\n") == expected);
  CHECK(read("# note\ra: 1\r") == "syntax at 1:7");
  CHECK(read("\ufeffa: \u00e9\nb: |\n  x\n  y\n\ufeff---\n\ufeffc: 1\n") == expected);
  for (const bool is_big_endian : {false, true})
    CHECK(read(as_utf16(u"\ufeffa: \u00e9\nb: |\n  x\n  y\n---\nc: 1\n", is_big_endian)) == expected);
  CHECK(read("a: 1\nb: caf\xE9\n") == "syntax at 2:7");
  CHECK(read("a: 1\nb: \0\n"s) == "syntax at 2:4");
}

TEST_CASE("empty documents are left out") {
  CHECK(read("") == "[]");
  CHECK(read("\n") == "[]");
  CHECK(read("# nothing\n---\n---\n") == "[]");
  CHECK(read("%YAML 1.1\n---\na: 1\n...\n---\n# gone\n--- # next\nb: 2\n...\nc: 3\n---\n") ==
        R"([{"a":1},{"b":2},{"c":3}])");
}

TEST_CASE("nothing is swallowed by a slip in the layout") {
  CHECK(read("a: 'open\nb: 2\n") == "syntax at 1:4");
  CHECK(read("a: \"shut\"\nb: \"it's open\nc: 2\n---\nd: 3\n") == "syntax at 2:4");
  CHECK(read("  a: 1\n  b: 2\nc: 3\n") == "syntax at 3:1");
  CHECK(read("a:\n\tb: 1\n") == "syntax at 2:1");
  CHECK(read(",\n").starts_with("syntax"));
}

TEST_CASE("bombs and deep nesting meet a limit") {
  std::string bomb = "a0: &a0 [x, x, x, x]\n";
  std::string tower = "a0: &a0 []\n";
  for (int i = 1; i < 200; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    tower += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  CHECK(read(bomb).starts_with("limit-exceeded"));
  CHECK(read(tower).starts_with("limit-exceeded"));
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  for (const char* name : {"text.yaml", "text.json"}) {
    CHECK(read(nested(max_document_depth), name) == nested(max_document_depth + 1));
    CHECK(read(nested(100'000), name).starts_with("limit-exceeded"));
  }
}

TEST_CASE("any string that is written is read back") {
  for (const std::string& text : {""s,
                                  " "s,
                                  "no"s,
                                  "Y"s,
                                  "null"s,
                                  "~"s,
                                  "010"s,
                                  "1e3"s,
                                  "1:30"s,
                                  "2026-01-01"s,
                                  "a: b"s,
                                  "a #b"s,
                                  "- a"s,
                                  "*a"s,
                                  "!a"s,
                                  "{{a}}"s,
                                  "---"s,
                                  "\n---\n"s,
                                  "a\r\nb\t"s,
                                  R"("'\)"s,
                                  "\0\x1b\x7f"s,
                                  "\u0085\u00a0"s,
                                  " \u2028 \u2029"s,
                                  "\ufeff"s,
                                  "\U0001F600"s,
                                  "<<"s,
                                  std::string(2000, 'k')}) {
    INFO(to_json(text));
    const Value::Array documents = {Value::object({{text, Value::Array{text}}}),
                                    Value::object({{"key", text}})};
    const std::string written = to_yaml(documents);
    CHECK(read(written) == to_json(documents));
    CHECK_FALSE((written.contains('\x7f') || written.contains("\u2028")));
    CHECK(parse_json(to_pretty_json(documents)).value() == Value(documents));
  }
}

TEST_CASE("JSON and JSON Lines are read under any name") {
  for (const char* name : {"text.json", "<stdin>"}) {
    CHECK(read("{\"a\": [true, null, \"\\ud83d\\ude00\\/\"]}\n{\"b\":\t\"}\"}{}", name) ==
          "[{\"a\":[true,null,\"\U0001F600/\"]},{\"b\":\"}\"},{}]");
    CHECK(read(R"({"a": [9223372036854775807, 4.0, 1e3, 0.5]})", name) ==
          R"([{"a":[9223372036854775807,4,1000,0.5]}])");
  }
  CHECK(read("{a: flow}", "<stdin>") == R"([{"a":"flow"}])");
}

TEST_CASE("a mistake in JSON is reported at its line") {
  for (const char* line : {R"("b": "open,)", R"("b": 01,)", R"("b": tru,)", R"("b": 'x',)", R"("b": "\q",)",
                           R"("b": 2 "x": 3,)", R"("b": [1,],)", "\"b\": \"caf\xE9\","}) {
    const std::string outcome = read(fmt::format("{{\n\"a\": 1,\n{}\n\"c\": \"3\"\n}}\n", line), "text.json");
    INFO(line << ": " << outcome);
    CHECK(outcome.starts_with("syntax at 3:"));
  }
  CHECK(read(R"({"a": [1)", "text.json").starts_with("syntax"));
  CHECK_FALSE(parse_json(""));
  CHECK_FALSE(parse_json("{} {}"));
}

TEST_CASE("of repeated keys the last counts") {
  Value object = parse_json(R"({"a": 1, "a": 2})").value();
  CHECK(object["a"].integer() == 2);
  object.at("a") = 3;
  CHECK(object["a"].integer() == 3);
}

}  // namespace kueuec::testing
