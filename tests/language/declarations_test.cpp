#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "tests/language/elaborated.h"

namespace kueuec::testing {
namespace {

using Strings = std::vector<std::string>;

/// One line for each flavor, which begins with the number of its group.
Strings quotas_of(const QuotaOwner& holder) {
  Strings lines;
  for (const ResourceGroup& group : holder.groups) {
    for (const FlavorQuota& quota : group.flavors) {
      std::string& line =
          lines.emplace_back(fmt::format("{} {}:", &group - holder.groups.data(), quota.flavor.value));
      for (const ResourceQuota& cell : quota.resources) {
        line += fmt::format(" {}={}", cell.resource.value, cell.nominal.value.str());
        if (cell.borrowing_limit) line += " borrow " + cell.borrowing_limit->value.str();
        if (cell.lending_limit) line += " lend " + cell.lending_limit->value.str();
      }
    }
  }
  return lines;
}

Strings local_queues_of(const Policy& policy) {
  Strings lines;
  for (const LocalQueue& local : policy.local_queues)
    lines.push_back(local.meta.key() + " " + local.queue.value);
  return lines;
}

}  // namespace

TEST_CASE("flavors, nodes and workloads take members from flavors, in any order") {
  const Elaborated result = compile(R"(
    workload pretrain in vision {
      pods = 8; min-pods = 2
      requests = { gpu: 8, cpu: 500m }
      priority = urgent
      node-selector = twin.labels
      tolerations = h100.taints
    }
    workload probe in vision { priority = -5 }
    nodes dgx { count = 16; labels = h100.labels; taints = h100.taints; allocatable = { memory: 1800Gi } }
    flavor twin { labels = h100.labels; tolerations = h100.tolerations }
    flavor h100 {
      tolerations = h100.taints
      labels = { "example.com/accelerator": "h100" }
      taints = ["nvidia.com/gpu=yes:NoSchedule"]
      topology = racks
    }
    queue vision
    external topology racks
    priority urgent = 1000 { description = "Say \"now\"\n\${x}" }
    resource gpu = "nvidia.com/gpu"
  )");
  const Policy& policy = result.policy;
  const Labels labels = {{"example.com/accelerator", "h100"}};
  const Taint taint{"nvidia.com/gpu", "yes", TaintEffect::NoSchedule};

  CHECK(policy.flavors.at(0).node_labels == labels);
  CHECK(policy.flavors.at(0).tolerations == std::vector{Toleration::of(taint)});
  CHECK(policy.flavors.at(1).topology->value == "racks");
  CHECK(policy.is_external(ExternalKind::Topology, "racks"));
  CHECK(policy.priorities.at(0).value == 1000);
  CHECK(policy.priorities.at(0).description == "Say \"now\"\n${x}");

  const NodePool& pool = policy.nodes.at(0);
  CHECK(pool.count == 16);
  CHECK(pool.meta.labels == labels);
  CHECK(pool.taints == std::vector{taint});
  CHECK(pool.allocatable.at("memory").str() == "1800Gi");

  const Workload& workload = policy.samples.at(0);
  CHECK(workload.queue->value == "vision");
  CHECK(workload.meta.namespace_name.empty());
  CHECK(workload.priority_class->value == "urgent");
  const PodSet& pods = workload.pod_sets.at(0);
  CHECK(pods.count == 8);
  CHECK(pods.min_count == 2);
  CHECK(pods.pod.containers.at(0).requests ==
        ResourceList{{"nvidia.com/gpu", Quantity::whole(8)}, {"cpu", *Quantity::parse("0.5")}});
  CHECK(pods.pod.nodes == NodeConstraints{.selector = labels, .tolerations = {Toleration::of(taint)}});
  CHECK(policy.samples.at(1).priority == -5);
}

TEST_CASE("a toleration can be spelled out") {
  const Elaborated result = compile(R"(flavor f { tolerations = [{
    key: "node.example.com/down"
    operator: Exists, effect: NoExecute,
    seconds: 30
  }] })");
  CHECK(result.policy.flavors.at(0).tolerations ==
        std::vector<Toleration>{
            {"node.example.com/down", TolerationOperator::Exists, "", TaintEffect::NoExecute, 30}});
}

TEST_CASE("flavors that share a resource form a group, and keep their order") {
  const std::string quotas = R"({
    quota z { cpu = 1 }
    quota licence { "example.com/seat" = 2 }
    quota m { memory = 3Gi }
    quota a { memory = 4Gi; cpu = 5 }
  })";
  const Elaborated result = compile("flavor a; flavor m; flavor z; flavor licence\ncohort root " + quotas +
                                    "\nqueue q in root " + quotas);
  CHECK(quotas_of(result.queue("q")) == Strings{"0 z: cpu=1 memory=0 borrow 0",
                                                "0 m: cpu=0 borrow 0 memory=3Gi", "0 a: cpu=5 memory=4Gi",
                                                "1 licence: example.com/seat=2"});
  CHECK(quotas_of(result.policy.cohorts.at(0)).at(0) == "0 z: cpu=1 memory=0");
}

TEST_CASE("percentages round down to the unit of the resource") {
  const Elaborated result = compile(R"(
    flavor f; implicit cohort c
    queue q in c { quota f {
      pods = 7 lend 50% borrow 250%
      cpu = 1 lend 33.39%
      memory = 3Gi lend 50% borrow unlimited
      ephemeral-storage = unlimited borrow 1e+3
    } })");
  CHECK(quotas_of(result.queue("q")) ==
        Strings{"0 f: pods=7 borrow 17 lend 3 cpu=1 lend 333m memory=3Gi lend 1536Mi "
                "ephemeral-storage=9223372036854775807 borrow 1k"});
  CHECK(result.policy.cohorts.empty());
}

TEST_CASE("an extension adds flavors after those of a manifest") {
  Elaborated result;
  const ResourceGroup group{{{"cpu"}}, {{{"old"}, {{{"cpu"}, {Quantity::whole(4)}}}}}};
  result.policy.queues.push_back({{.meta = {"q"}, .groups = {group}}});
  result.add({"flavor new; extend queue q { quota new { memory = 1Gi; cpu = 2 } }"}).require_valid();
  CHECK(quotas_of(result.queue("q")) == Strings{"0 old: cpu=4 memory=0", "0 new: cpu=2 memory=1Gi"});
}

TEST_CASE("namespaces give a selector and LocalQueues") {
  const Elaborated result = compile(R"(
    queue listed { namespaces = ["a", "b"] }
    queue named { namespaces = ["a", "b"]; local-queues = ["default", "b/extra"] }
    queue bare { namespaces = ["a"]; local-queues = [] }
    queue open { namespaces = all; local-queues = ["c/default"] }
    queue shut { namespaces = [] }
    queue chosen { namespaces = { a: "1", b: ["2", "3"], c: not "4", d: present, e: not present } }
  )");
  CHECK(local_queues_of(result.policy) == Strings{"a/listed listed", "b/listed listed", "a/default named",
                                                  "b/default named", "b/extra named", "c/default open"});
  CHECK(result.queue("listed").namespaces->value.str() == "{kubernetes.io/metadata.name In (a, b)}");
  CHECK(result.queue("open").namespaces->value == Selector());
  CHECK_FALSE(result.queue("shut").namespaces);
  CHECK(result.queue("chosen").namespaces->value.str() ==
        "{a=1, b In (2, 3), c NotIn (4), d Exists, e DoesNotExist}");
}

TEST_CASE("a queue has settings and checks") {
  const Elaborated result = compile(R"(
    flavor f; external check one; external check two
    queue a { strategy = StrictFIFO; stop = HoldAndDrain; weight = 0.5; checks = [two, one] }
    queue b { quota f { cpu = 1 }; checks = { one: [f], two: all } }
  )");
  const Queue& a = result.queue("a");
  CHECK(a.strategy.value == QueueingStrategy::StrictFifo);
  CHECK(a.stop.value == StopPolicy::HoldAndDrain);
  CHECK(a.weight->value.str() == "500m");
  CHECK(a.checks.at(0).check.value == "two");
  CHECK(result.queue("b").checks.at(0).on_flavors.at(0).value == "f");
  CHECK(result.queue("b").checks.at(1).on_flavors.empty());
}

TEST_CASE("keywords are names") {
  for (const std::string word :
       {"default",   "priority", "queue",  "in",       "use",      "own",      "borrow",     "borrowers",
        "borrowing", "check",    "cohort", "extend",   "external", "flavor",   "implicit",   "import",
        "keep",      "lend",     "next",   "nodes",    "policy",   "preempt",  "preempting", "prefer",
        "quota",     "resource", "try",    "topology", "when",     "while",    "without",    "workload",
        "for",       "let",      "all",    "victim",   "team-a",   "h100-80gb"}) {
    INFO(word);
    const Elaborated result = compile(fmt::format(R"(
      resource {0} = "example.com/x"; priority {0} = 7; flavor {0}; cohort {0}
      policy {0} {{ preempt borrowers when victim.priority < {0} }}
      queue {0} in {0} {{ use {0}; quota {0} {{ {0} = 1 borrow 2 }} }}
      workload {0} in {0} {{ priority = {0}; requests = {{ {0}: 1 }}; tolerations = {0}.taints }})",
                                                  word));
    CHECK(quotas_of(result.queue(word)) == Strings{"0 " + word + ": example.com/x=1 borrow 2"});
    CHECK(result.queue(word).preemption.at(0).when.constant == 7);
  }
}

TEST_CASE("elements have the spans of what was written, in bytes") {
  const Elaborated result = compile(
      "priority p = 1 { description = \"größer 🚀\" }; flavor f; cohort c\r\n"
      "queue q in c {  # é\r\n"
      "  namespaces = [\"n\"]\r\n"
      "  quota f { cpu = 8 lend 50% }\r\n"
      "  preempt own when victim.priority < p\r\n"
      "}");
  const Queue& queue = result.queue("q");
  const ResourceQuota& cell = queue.groups.at(0).flavors.at(0).resources.at(0);
  CHECK(result.policy.priorities.at(0).description == "größer 🚀");
  CHECK(result.text_at(result.policy.flavors.at(0).meta.span) == "f");
  CHECK(result.text_at(queue.parent->span) == "c");
  CHECK(result.text_at(queue.namespaces->span) == "namespaces = [\"n\"]");
  CHECK(result.text_at(result.policy.local_queues.at(0).meta.span) == "\"n\"");
  CHECK(result.text_at(cell.nominal.span) == "8");
  CHECK(result.text_at(cell.lending_limit->span) == "50%");
  CHECK(result.text_at(queue.preemption.at(0).span) == "preempt own when victim.priority < p");
}

TEST_CASE("what a context file declares is marked so") {
  Elaborated result;
  const std::vector<LanguageFile> files = {
      {result.sources.add("a.kq", R"(cohort c { queue theirs { namespaces = ["n"] } })"), true},
      {result.sources.add("b.kq", "queue ours in c")}};
  elaborate(files, result.sources, result.policy, result.diagnostics);
  result.require_valid();
  CHECK(result.policy.cohorts.at(0).meta.is_context);
  CHECK(result.policy.local_queues.at(0).meta.is_context);
  CHECK(result.queue("theirs").meta.is_context);
  CHECK_FALSE(result.queue("ours").meta.is_context);
}

TEST_CASE("files can repeat an alias or an external name") {
  const std::string text = "resource gpu = \"nvidia.com/gpu\"\nexternal flavor f";
  Elaborated result;
  result.add({text, text}).require_valid();
  CHECK(result.policy.externals.size() == 1);
}

}  // namespace kueuec::testing
