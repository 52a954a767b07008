// The HTML pages, as a browser lays them out.

#include <algorithm>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>
#include <unistd.h>

#include "tests/cli/folder.h"
#include "tests/cli/histories.h"

namespace kueuec::testing {
namespace {

/// The page may run no script, so one in a page around it does the measuring.
constexpr std::string_view probe =
    R"html(<body><iframe src="page.html" width="1200"></iframe><iframe src="page.html" width="380"></iframe>
<script>onload = () => {
  const [wide, narrow] = [...document.querySelectorAll('iframe')].map(frame => frame.contentDocument);
  const drawn = selector => [...wide.querySelectorAll(selector)].filter(part => {
    const box = part.getBoundingClientRect();
    return box.width > 1 && box.height > 1;
  });
  const escapes = part => {
    const inner = part.getBoundingClientRect(), outer = part.ownerSVGElement.getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
  };
  document.body.textContent = 'BEGIN' + encodeURIComponent(JSON.stringify({
    title: wide.querySelector('h1').textContent,
    headings: drawn('h2').map(part => part.textContent),
    foreign: wide.querySelectorAll('script, img, link, iframe, [src], [href]').length,
    overflows: [wide, narrow].some(page => page.documentElement.scrollWidth > page.documentElement.clientWidth),
    clipped: drawn('figure svg *').filter(escapes).length,
    areas: drawn('path.now').length, lines: drawn('polyline.was').length, bars: drawn('figure rect').length,
    cells: drawn('.runs, .waits, .hit').filter(part => part.tagName == 'TD').map(part => part.textContent),
  })) + 'END';
};</script>)html";

class Browser : public Folder {
 public:
  Browser() {
    if (run("command -v chromium").status != 0) SKIP("there is no `chromium` on PATH");
    write("probe.html", probe);
  }

  Value look() const {
    const Finished dumped =
        run(fmt::format("timeout 120 chromium --headless --disable-gpu --disable-quic --no-first-run "
                        "--disable-background-networking "
                        "--disable-component-update --disable-sync --allow-file-access-from-files "
                        "--user-data-dir=profile {} --dump-dom probe.html",
                        geteuid() == 0 ? "--no-sandbox" : ""));
    std::string json;
    for (llvm::StringRef text = llvm::StringRef(dumped.output).split("BEGIN").second.split("END").first;
         !text.empty();) {
      const bool is_encoded = text.consume_front("%");
      json += is_encoded ? static_cast<char>(std::stoi(text.take_front(2).str(), nullptr, 16)) : text.front();
      text = text.drop_front(is_encoded ? 2 : 1);
    }
    INFO(dumped.output << dumped.messages);
    const Value page = parse_json(json).value_or(Value());
    REQUIRE(page["foreign"] == 0);
    CHECK(page["overflows"] == false);
    CHECK(page["clipped"] == 0);
    return page;
  }
};

TEST_CASE_METHOD(Browser, "the page of a simulation draws its charts, and fits a phone") {
  const std::string name = "<img src=x>&.kq";
  write(name, contents_of(path() / "policy.kq") + "extend cohort c { preempt borrowers }\n");
  REQUIRE(run(fmt::format("kueuec simulate '{}' --against policy.kq --jobs 2000 --report page.html", name))
              .status == 0);
  const Value page = look();
  CHECK(page["title"] == "Simulation of " + name);
  CHECK(page["headings"].items().front() == "Cohorts and queues");
  // For the cluster, and for each queue.
  CHECK(page["areas"] == 3);
  CHECK(page["lines"] == 3);
  CHECK(page["bars"].integer() > 12);
}

TEST_CASE_METHOD(Browser, "the page of a tuning draws who gains and who loses") {
  write("apart.kq",
        "flavor f\nfor name in [\"a\", \"with-a-name-that-is-much-too-long\"] {\n"
        "  queue \"${name}\" { namespaces = all; quota f { cpu = 6 } }\n}\n");
  write("history.csv", random_history(200, {"a,0"}));
  REQUIRE(run("kueuec tune apart.kq --trace history.csv --budget 30 --report page.html").status == 0);
  CHECK(look()["headings"].items().front() == "Who gains and who loses");
  CHECK(contents_of(path() / "page.html").contains(">6 \u2192 9</text>"));
}

TEST_CASE_METHOD(Browser, "a counterexample is drawn as a timeline") {
  REQUIRE(run("kueuec verify policy.kq --check guarantee --report page.html").status == 1);
  const Value page = look();
  CHECK(page["headings"].items().front() ==
        "error (guarantee): queue a lends quota that it cannot take back");
  CHECK(page["cells"] == Value(Value::Array{"8 cpu on f", "waits"}));
}

TEST_CASE_METHOD(Browser, "a scenario is drawn as a timeline") {
  REQUIRE(run(fmt::format("kueuec replay {0}/scenario.yaml --policy {0}/policy.kq --report page.html",
                          source_path("examples/gpu-platform").string()))
              .status == 0);
  CHECK(std::ranges::contains(look()["cells"].items(), Value("preempted for speech/finetune")));
}

}  // namespace
}  // namespace kueuec::testing
