// What the language reaches outside one file, and the commands `import` and `fmt`.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>

#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

using Texts = std::vector<std::string>;

Finished table_of(const Scratch& folder, std::string_view arguments) {
  return shell(folder.path(), fmt::format("kueuec compile --no-verify --emit text {}", arguments));
}

TEST_CASE("a parameter is set from the command line, by its type") {
  const Scratch folder;
  folder.write("p.kq", R"(param teams = ["a"]; param cpus: quantity
    flavor f; for team in teams { queue "${team}" { quota f { cpu = cpus } } })");
  const Finished set = table_of(folder, "p.kq --set teams=x,y --set cpus=1500m");
  CHECK(set.output.contains("queue y"));
  CHECK(set.output.contains("nominal 1500m"));
  CHECK(table_of(folder, "p.kq").messages.contains("--set cpus=VALUE"));
  CHECK(table_of(folder, "p.kq --set cpus=many").messages.contains("expected a quantity"));
  CHECK(table_of(folder, "p.kq --set cpus=1 --set team=x").messages.contains("did you mean `teams`"));
}

TEST_CASE("a table is read however it was saved") {
  const auto [name, content] = GENERATE(table<std::string, std::string>({
      {"t.csv", "name,memory\nvision,1.5Gi\n"},
      {"t.csv", "\xEF\xBB\xBFname;memory;note\r\n\"vision\"; 1.5Gi ;\"a;\"\"b\"\"\r\nc\"\r\n;;\r\n"},
      {"t.csv", "sep=|\nname|memory\nvision|1.5Gi"},
      {"t.csv", "Quota for March\n\nNAME,MEMORY\nvision,1.5Gi\n"},
      {"t.tsv", "name\tmemory\nvision\t1.5Gi\n"},
      {"t.yaml", "- {name: vision, memory: 1.5Gi}\n"},
      {"t.json", R"([{"name": "vision", "memory": "1.5Gi"}])"},
  }));
  const Scratch folder;
  folder.write(name, content);
  folder.write("p.kq", "flavor f; for t in table(\"" + name +
                           R"(") { queue "${t.name}" { quota f { memory = 2 * t.memory } } })");
  const Finished compiled = table_of(folder, "p.kq");
  INFO(content << compiled.messages);
  CHECK(compiled.output.contains("queue vision"));
  CHECK(compiled.output.contains("nominal 3Gi"));
}

TEST_CASE("a mistake in a table is shown at its cell") {
  const Scratch folder;
  folder.write("t.csv", "name,cpus\na,1\nb,\"1,5\"\n");
  folder.write("p.kq",
               R"(flavor f; for t in table("t.csv") { queue "${t.name}" { quota f { cpu = t.cpus } } })");
  CHECK(table_of(folder, "p.kq").messages.contains("t.csv:3:3"));
  folder.write("t.csv", "");
  CHECK(table_of(folder, "p.kq").messages.contains("this table is empty"));
}

TEST_CASE("a file is imported once, and never by itself") {
  const Scratch folder;
  folder.write("shared/sizes.kq", "let cpus = 7; flavor f");
  folder.write("main.kq", "import \"shared/sizes.kq\"\nqueue q { quota f { cpu = cpus } }");
  CHECK(table_of(folder, "main.kq").output.contains("nominal 7"));
  CHECK(table_of(folder, ".").output.contains("nominal 7"));
  folder.write("shared/sizes.kq", "import \"../main.kq\"");
  CHECK(table_of(folder, "main.kq").messages.contains("error[cycle]"));
}

TEST_CASE("imports and tables stay inside the folders that were given") {
  const Scratch folder;
  const std::string outside = folder.write("outside.csv", "name\nhidden\n");
  folder.write("outside.kq", "queue hidden");
  folder.write("policy/p.kq", "");
  std::filesystem::create_symlink(outside, folder.path() / "policy/link.csv");
  for (const std::string& text :
       Texts{R"(import "../outside.kq")", R"(let t = table("../outside.csv"))",
             R"(let t = table("link.csv"))", "let t = table(\"" + outside + "\")"}) {
    folder.write("policy/p.kq", text);
    const Finished refused = table_of(folder, "policy/p.kq");
    INFO(text << '\n' << refused.messages);
    CHECK(refused.status == 2);
    CHECK(refused.messages.contains("error[unreadable-file]"));
    CHECK_FALSE(refused.messages.contains("hidden"));
  }
}

TEST_CASE("what expands without bound is refused within a gigabyte") {
  const Scratch folder;
  std::string aliases = "a0: &a0 [x, x]\n";
  std::string strings = "let v0 = \"x\"\n";
  for (int level = 1; level < 60; ++level) {
    aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
    strings += fmt::format("let v{0} = v{1} + v{1}\n", level, level - 1);
  }
  folder.write("aliases.yaml", aliases);
  for (const std::string& text :
       Texts{R"(let t = table("aliases.yaml"))", strings, "let t = range(4000000)\nlet u = t + t",
             R"(for a in range(9999) { for b in range(9999) { queue "q${a}-${b}" } })"}) {
    folder.write("p.kq", text);
    const Finished refused = shell(folder.path(), "ulimit -d 1000000 && kueuec compile --no-verify p.kq");
    INFO(text << '\n' << refused.messages);
    CHECK(refused.status == 2);
    CHECK(refused.messages.contains("error[limit-exceeded]"));
  }
}

TEST_CASE("what is imported compiles to the same objects, and is laid out") {
  const Scratch folder;
  const std::string input =
      source_path(GENERATE("tests/compiler/everything/objects.yaml", "examples/kueue-yaml/queues.yaml"));
  const Finished compared =
      shell(folder.path(), fmt::format("kueuec import '{0}' -o p.kq && kueuec fmt --check p.kq && diff "
                                       "<(kueuec compile --no-verify --emit kueue p.kq) "
                                       "<(kueuec compile --no-verify --emit kueue '{0}')",
                                       input));
  INFO(compared.output << compared.messages);
  CHECK(compared.status == 0);
}

TEST_CASE("an import nests, names what repeats, and declares what is missing") {
  const Finished imported = shell(source_path("examples"),
                                  "kueuec compile --no-verify --emit kueue batch-teams/policy.kq | "
                                  "sed 's/^  name: l4-spot/  name: other/' | kueuec import -");
  INFO(imported.output << imported.messages);
  CHECK(imported.output.contains("implicit cohort north {\n  strategy = StrictFIFO\n"));
  CHECK(imported.output.contains("use team-high-quota"));
  CHECK(imported.output.contains("use reclaim-from-lower-priority"));
  CHECK(imported.output.contains("external flavor l4-spot"));
}

TEST_CASE("fmt rewrites a file, or with --check only names it, and leaves a broken one alone") {
  const Scratch folder;
  const std::string file = folder.write("p.kq", "queue   q");
  const Finished checked = shell(folder.path(), "kueuec fmt --check .");
  CHECK(checked.status == 1);
  CHECK((checked.output + checked.messages).contains("p.kq"));
  CHECK(contents_of(file) == "queue   q");
  CHECK(shell(folder.path(), "kueuec fmt . && kueuec fmt --check .").status == 0);
  CHECK(contents_of(file) == "queue q\n");
  folder.write("p.kq", "queue   q {");
  CHECK(shell(folder.path(), "kueuec fmt p.kq").status == 2);
  CHECK(contents_of(file) == "queue   q {");
}

}  // namespace
}  // namespace kueuec::testing
