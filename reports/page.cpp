#include "reports/page.h"

#include <fmt/format.h>

#include "reports/markup.h"

namespace kueuec::reports {
namespace {

// The colours can be told apart with any kind of colour vision.
constexpr std::string_view style = R"css(
:root { color-scheme: light dark; --ink: #1c2330; --faint: #5d6778; --line: #d9dee6; --paper: #fff;
  --now: #2a78c2; --was: #c96a00; --bad: #b3261e; --wait: #f3d9a4 }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --faint: #9aa5b5; --line: #353d4a; --paper: #14181f;
  --now: #4f9be0; --was: #f0a040; --bad: #f2776e; --wait: #6b5320 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 68rem;
  margin: 0 auto; padding: 1.5rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin: 0 } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
code { font-size: .92em } p, ul, ol { margin: .4rem 0 } small, .faint { color: var(--faint) }
.conclusion { font-size: 1.15rem; font-weight: 600; margin-top: 1rem }
.wide { overflow-x: auto } table { border-collapse: collapse; white-space: nowrap }
th, td { padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid var(--line); text-align: left }
th { color: var(--faint); font-weight: 500 } .figure { text-align: right; font-variant-numeric: tabular-nums }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); gap: 1rem 1.5rem }
figure { margin: 0 } figcaption { font-weight: 600 } figcaption small { font-weight: 400 }
svg { display: block; width: 100% } svg text { fill: var(--faint); font-size: 10px }
svg.gauge { width: 12rem; height: .9rem } .axis { stroke: var(--line); fill: none }
.now { fill: var(--now); background: var(--now) } .was { fill: var(--was); background: var(--was) }
path.now { fill-opacity: .55 } polyline.was { fill: none; stroke: var(--was); stroke-width: 1.3 }
line.quota { stroke: var(--ink); stroke-dasharray: 4 3 } line.quota.was { stroke: var(--was) }
i { display: inline-block; width: .9em; height: .7em; margin: 0 .35em 0 1em } i:first-child { margin-left: 0 }
i.quota { height: 0; border-top: 2px dashed; vertical-align: middle }
.timeline td, .timeline th { border: solid var(--paper); border-width: 3px 1px; padding: .15rem .6rem }
.timeline td[class] { min-width: 5rem; font-size: .85em } .runs { background: var(--now); color: var(--paper) }
.waits { background: var(--wait) } .hit { background: var(--bad); color: var(--paper) }
)css";

}  // namespace

std::string write_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}</body>
</html>
)",
                     escape_xml(title), style, body);
}

std::string write_legend(const std::vector<std::pair<std::string_view, std::string>>& entries) {
  std::string html = "<p class=\"faint\">";
  for (const auto& [kind, text] : entries)
    html += fmt::format("<i class=\"{}\"></i>{}", kind, escape_xml(text));
  return html + "</p>\n";
}

}  // namespace kueuec::reports
