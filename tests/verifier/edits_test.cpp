#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/diagnostic_text.h"
#include "verifier/fixes/editor.h"

namespace kueuec::testing {
namespace {

using namespace fixes;
using enum QuotaField;
using enum PreemptionScope;

Change in_queue(std::string name, Change::Action action) {
  return {{Target::Kind::Queue, std::move(name)}, std::move(action)};
}

SetQuota cpu(QuotaField field, int cores) { return {"f", "cpu", field, Amount(1000).times(cores)}; }

Change tolerate_spot() {
  return {{Target::Kind::Flavor, "f"}, Toleration::of({"spot", "true", TaintEffect::NoSchedule})};
}

constexpr SetVictims reclaim{Borrowers, Victims::Anyone};
constexpr std::string_view no_edit = "no edit";

/// The text of the first file after the changes.
std::string edited(const std::vector<std::pair<std::string, std::string>>& files,
                   const std::vector<Change>& changes) {
  Sources sources;
  Diagnostics diagnostics;
  Loader loader(sources, diagnostics);
  for (const auto& [name, text] : files) loader.add_text(name, text);
  std::vector<InputFile> inputs;
  const std::optional<Policy> policy = std::move(loader).finish(&inputs);
  if (!policy) FAIL(TextRenderer(sources).render(diagnostics));
  const std::vector<TextEdit> edits = Editor(*policy, sources, inputs).edits_for(changes);
  return edits.empty() ? std::string(no_edit) : apply_edits(files.front().second, edits);
}

/// One side of a text in which `«old→new»` marks each difference.
std::string side_of(std::string_view marked, bool is_new) {
  constexpr std::string_view open = "«";
  constexpr std::string_view arrow = "→";
  constexpr std::string_view close = "»";
  std::string text;
  for (std::size_t begin = marked.find(open); begin != std::string_view::npos; begin = marked.find(open)) {
    const std::size_t middle = marked.find(arrow);
    const std::size_t end = marked.find(close);
    const std::size_t first = is_new ? middle + arrow.size() : begin + open.size();
    text.append(marked.substr(0, begin)).append(marked.substr(first, (is_new ? end : middle) - first));
    marked.remove_prefix(end + close.size());
  }
  return text.append(marked);
}

std::string with_crlf(std::string_view text) {
  std::string converted;
  for (const char c : text) converted += c == '\n' ? "\r\n" : std::string(1, c);
  return converted;
}

/// With either kind of line end.
void check_edit(const std::string& name, std::string_view marked, const std::vector<Change>& changes) {
  CHECK(edited({{name, side_of(marked, false)}}, changes) == side_of(marked, true));
  CHECK(edited({{name, with_crlf(side_of(marked, false))}}, changes) == with_crlf(side_of(marked, true)));
}

std::string queue_with(std::string_view spec) {
  return fmt::format("apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata:\n  name: a\n{}",
                     spec);
}

std::string list_of(std::string_view first_spec, std::string_view second_spec) {
  constexpr std::string_view head =
      "- apiVersion: kueue.x-k8s.io/v1beta2\n  kind: ClusterQueue\n  metadata:\n";
  return fmt::format("apiVersion: v1\nkind: List\nitems:\n{0}    name: a\n{1}{0}    name: b\n{2}", head,
                     first_spec, second_spec);
}

TEST_CASE("block YAML is edited in its own indentation and quotes, around its comments") {
  check_edit("q.yaml", R"(apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata:
    name: a
spec:
    cohort: c
    queueingStrategy: «StrictFIFO→BestEffortFIFO»  # since March«→
    preemption:
        reclaimWithinCohort: Any»
    resourceGroups:
      - coveredResources: [cpu«→, memory»]
        flavors:
          - name: f
            resources:
              - name: cpu
                nominalQuota: '«8→2000»' # it's a guess«→
                lendingLimit: '2'
              - name: memory
                nominalQuota: 16Gi»

# The end.
---
)",
             {in_queue("a", QueueingStrategy::BestEffortFifo), in_queue("a", reclaim),
              in_queue("a", cpu(Nominal, 2000)), in_queue("a", cpu(LendingLimit, 2)),
              in_queue("a", SetQuota{"f", "memory", Nominal, Amount(Int128{16} << 30)})});
}

TEST_CASE("what is missing, null or empty in YAML is filled in") {
  for (const char* preemption :
       {"«→\n    reclaimWithinCohort: Any»", "«→\n    reclaimWithinCohort: Any» # none",
        "« null→\n    reclaimWithinCohort: Any»", " {«→reclaimWithinCohort: Any»}"}) {
    check_edit("q.yaml", queue_with(fmt::format("spec:\n  preemption:{}\n  cohortName: c\n", preemption)),
               {in_queue("a", reclaim)});
  }
  check_edit("q.yaml", queue_with("«→spec:\n  namespaceSelector: {}\n»"), {in_queue("a", Selector())});
  check_edit("q.yaml", R"(apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: f}«→
spec:
  tolerations:
  - key: spot
    operator: Equal
    value: "true"
    effect: NoSchedule»)",
             {tolerate_spot()});
}

TEST_CASE("a rule is turned off in YAML by `Never`") {
  check_edit("q.yaml", queue_with(R"(spec:
  cohortName: c
  preemption:
    reclaimWithinCohort: «Any→Never»
    borrowWithinCohort: {policy: «LowerPriority→Never», maxPriorityThreshold: 5}
)"),
             {in_queue("a", SetVictims{Borrowers, Victims::Nobody})});
}

TEST_CASE("flow YAML and JSON stay what they are") {
  const std::vector<Change> changes = {in_queue("a", cpu(BorrowingLimit, 0)), in_queue("a", reclaim)};
  check_edit(
      "q.yaml",
      queue_with(
          R"(spec: {cohortName: c, «→preemption: {reclaimWithinCohort: Any}, »resourceGroups: [  # one ]
  {coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 8«→, borrowingLimit: 0»,}]}]}]}
)"),
      changes);
  check_edit("q.json", R"({
	"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ClusterQueue", "metadata": {"name": "a"},
	"spec": {
		"cohortName": "c",«→
		"preemption": {"reclaimWithinCohort": "Any"},»
		"resourceGroups": [{"coveredResources": ["cpu"], "flavors": [{"name": "f", "resources": [
			{"name": "cpu", "nominalQuota": "8"«→, "borrowingLimit": "0"»}]}]}]
	}
})",
             changes);
}

TEST_CASE("an anchor is edited only if all of its users are to change") {
  constexpr std::string_view source =
      "  spec:\n    cohortName: c\n    preemption: &p\n      reclaimWithinCohort: ";
  const std::string alias = "  spec:\n    cohortName: c\n    preemption:";
  check_edit("q.yaml", list_of(fmt::format("{}«Never→Any»\n", source), alias + " *p\n"),
             {in_queue("a", reclaim), in_queue("b", reclaim)});
  check_edit("q.yaml",
             list_of(fmt::format("{}Never\n", source), alias + "« *p→\n      reclaimWithinCohort: Any»\n"),
             {in_queue("b", reclaim)});
  const std::string shared = list_of(fmt::format("{}Never\n", source), alias + " *p\n");
  CHECK(edited({{"q.yaml", shared}}, {in_queue("a", reclaim)}) == no_edit);

  const std::string foreign_user = shared + "- {apiVersion: example.com/v1, kind: Other, spec: *p}\n";
  CHECK(edited({{"q.yaml", foreign_user}}, {in_queue("a", reclaim), in_queue("b", reclaim)}) == no_edit);
}

TEST_CASE("a merged key is overridden below the merge") {
  check_edit("q.yaml",
             list_of("  spec: &base\n    cohortName: c\n    queueingStrategy: BestEffortFIFO\n",
                     "  spec:\n    <<: *base«→\n    queueingStrategy: StrictFIFO»\n"),
             {in_queue("b", QueueingStrategy::StrictFifo)});
}

TEST_CASE("an object that is written twice is not edited in one place") {
  const std::string queue = queue_with("spec:\n  cohortName: c\n");
  CHECK(edited({{"one.yaml", queue}, {"two.yaml", queue}}, {in_queue("a", reclaim)}) == no_edit);
}

TEST_CASE("statements are added to a block of any layout") {
  const std::vector<Change> changes = {in_queue("a", reclaim)};
  check_edit("p.kq", "cohort c {\n\tqueue a {\n\t\tweight = 2 # why }«→\n\t\tpreempt borrowers»\n\t}\n}\n",
             changes);
  check_edit("p.kq", "cohort c { queue a { weight = 2«→; preempt borrowers» } }", changes);
  check_edit("p.kq", "cohort c { queue a {«→ preempt borrowers »} }", changes);
  check_edit("p.kq", "cohort c\nqueue \"a\" in c«→ { preempt borrowers }» # bare\n", changes);
  check_edit("p.kq", "cohort c\nqueue a in c {«→\n  preempt borrowers»\n}\n", changes);
}

TEST_CASE("quotas are edited in the language") {
  constexpr std::string_view head = "resource gpu = \"example.com/gpu\"\nflavor f\nflavor g\ncohort top\n";
  const auto check_quota = [&](std::string_view quota, const std::vector<Change>& changes) {
    check_edit("p.kq", fmt::format("{}queue a in top {{ {} }}", head, quota), changes);
  };
  check_quota("quota f { cpu = 8 borrow «4→1»«→ lend 0»; gpu = 1 }",
              {in_queue("a", cpu(BorrowingLimit, 1)), in_queue("a", cpu(LendingLimit, 0))});
  check_quota("quota f { cpu = 8 borrow «unlimited→1» }", {in_queue("a", cpu(BorrowingLimit, 1))});
  check_quota("quota f { cpu = «8→6» lend «50%→4» }", {in_queue("a", cpu(Nominal, 6))});
  check_quota("quota g { cpu = 1; gpu = 1 }; quota f { cpu = 8«→; gpu = 2 borrow 0» }",
              {in_queue("a", SetQuota{"f", "example.com/gpu", Nominal, Amount(2)})});
  check_edit("p.kq", fmt::format("{}cohort c in top«→ {{ quota f {{ cpu = 0 borrow 3 }} }}»", head),
             {{{Target::Kind::Cohort, "c"}, cpu(BorrowingLimit, 3)}});
}

TEST_CASE("a queue's own rules are replaced or removed") {
  const Change stop = in_queue("a", SetVictims{Own, Victims::Nobody});
  check_edit("p.kq", R"(queue a {«
  preempt own when victim.priority < 5 or   # low
    victim.priority > 7  # high→»
  preempt borrowers« when victim.priority < 5→»
})",
             {stop, in_queue("a", reclaim)});
  check_edit("p.kq", "queue a { «preempt own; →»weight = 2«; preempt own when victim.priority < 1→» }",
             {stop});
}

TEST_CASE("what a queue inherits is overridden, unless all who inherit it are to change") {
  const auto strict = [](std::string name) {
    return in_queue(std::move(name), QueueingStrategy::StrictFifo);
  };
  check_edit("p.kq", "cohort c { strategy = BestEffortFIFO; queue a«→ { strategy = StrictFIFO }»; queue b }",
             {strict("a")});
  check_edit("p.kq", "cohort c { strategy = «BestEffortFIFO→StrictFIFO»; queue a; queue b }",
             {strict("a"), strict("b")});

  const Change stop = in_queue("a", SetVictims{Borrowers, Victims::Nobody});
  check_edit("p.kq", R"(import "std/preemption"
use reclaim-from-borrowers
cohort c { queue a«→ { without reclaim-from-borrowers }»; queue b })",
             {stop});
  CHECK(edited({{"p.kq", "cohort c { preempt borrowers; queue a; queue b }"}}, {stop}) == no_edit);
  CHECK(edited({{"p.kq", "flavor f\npolicy p { quota f { cpu = 8 } }\nqueue a { use p }\nqueue b { use p }"}},
               {in_queue("a", cpu(Nominal, 4))}) == no_edit);
}

TEST_CASE("flavors, priorities and selectors are edited in the language") {
  check_edit("p.kq", "flavor f«→ { tolerations = [\"spot=true:NoSchedule\"] }»", {tolerate_spot()});
  check_edit("p.kq", "flavor f { tolerations = [\"a:NoExecute\"«→, \"spot=true:NoSchedule\"»] }",
             {tolerate_spot()});
  check_edit("p.kq", "priority low = «-5→100» { description = \"x\" }",
             {{{Target::Kind::Priority, "low"}, SetPriority{100}}});
  check_edit("p.kq", "queue a«→ { namespaces = all }»", {in_queue("a", Selector())});
}

}  // namespace
}  // namespace kueuec::testing
