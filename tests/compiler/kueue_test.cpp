#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/json.h"
#include "compiler/base/yaml.h"
#include "compiler/kueue/configuration.h"
#include "compiler/kueue/writer.h"
#include "tests/compiler/loaded.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {
namespace {

void check_spec(const Loaded& loaded, const std::string& expected) {
  const Value spec = loaded.emitted().back()["spec"];
  INFO(to_json(spec));
  CHECK(spec == yaml("{" + expected + "}"));
}

std::string quota(std::string_view cell) {
  return fmt::format(
      "resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: f, resources: [{{name: cpu, {}}}]}}]}}]",
      cell);
}

Configuration configuration(std::string_view version, std::string_view settings) {
  return load(fmt::format("{{apiVersion: config.kueue.x-k8s.io/{}, kind: Configuration, {}}}", version,
                          settings))
      .policy()
      .configuration();
}

}  // namespace

TEST_CASE("v1beta1 objects come out as v1beta2") {
  check_spec(load(kueue("ClusterQueue", "q",
                        "cohort: c, admissionChecks: [a], flavorFungibility: {whenCanBorrow: Borrow, "
                        "whenCanPreempt: Preempt}",
                        "v1beta1")),
             "cohortName: c, admissionChecksStrategy: {admissionChecks: [{name: a}]}, "
             "flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: MayStopSearch}");
  check_spec(
      load(kueue("ClusterQueue", "q",
                 "admissionChecks: [a], admissionChecksStrategy: {admissionChecks: [{name: b}]}", "v1beta1")),
      "admissionChecksStrategy: {admissionChecks: [{name: a}]}");
  check_spec(load(kueue("AdmissionCheck", "a", "controllerName: c, retryDelayMinutes: 5", "v1beta1")),
             "controllerName: c");
  check_spec(load(kueue("MultiKueueCluster", "m", "kubeConfig: {location: s}", "v1beta1")),
             "clusterSource: {kubeConfig: {location: s}}");
}

TEST_CASE("a Configuration's switches differ between versions") {
  CHECK(configuration("v1beta1", "fairSharing: {enable: true}").fair_strategies.size() == 2);
  CHECK(configuration("v1beta1", "fairSharing: {preemptionStrategies: [LessThanInitialShare]}")
            .fair_strategies.empty());
  CHECK(configuration("v1beta2", "fairSharing: {preemptionStrategies: [LessThanInitialShare]}")
            .fair_strategies == std::vector{FairStrategy::InitialShare});
  CHECK(configuration("v1beta1", "waitForPodsReady: {enable: true}").block_admission);
  CHECK_FALSE(configuration("v1beta2", "waitForPodsReady: {timeout: 5m}").block_admission);
  CHECK(configuration("v1beta2", "featureGates: {PartialAdmission: false, HierarchicalCohorts: true}")
            .unmodelled.size() == 1);
}

TEST_CASE("what Kueue's API accepts is accepted") {
  for (const std::string& manifest :
       {kueue("ClusterQueue", "q"), kueue("ClusterQueue", "q", quota("nominalQuota: 0.5")),
        kueue("ClusterQueue", "q", "cohortName: '', preemption: null, fairSharing: {weight: 0}"),
        kueue("Cohort", "c", "parentName: c, " + quota("nominalQuota: 1, lendingLimit: '2.5'")),
        kueue("LocalQueue", "l", "clusterQueue: nowhere"), kueue("LocalQueue", "l"),
        kueue("ResourceFlavor", "a.b",
              "nodeLabels: {a: ''}, tolerations: [{operator: Exists}, {key: k, effect: ''}]")}) {
    INFO(manifest);
    CHECK(load(manifest).messages().empty());
  }
}

TEST_CASE("what Kueue's API refuses is refused") {
  struct Case {
    std::string kind;
    std::string spec;
    std::string code;
  };
  for (const Case& it : std::vector<Case>{
           {"ClusterQueue", quota("nominalQuota: -1"), "invalid-value"},
           {"ClusterQueue", quota("nominalQuota: 1, lendingLimit: 1"), "conflict"},
           {"ClusterQueue", "fairSharing: {weight: 1n}", "invalid-value"},
           {"ClusterQueue", "flavorFungibility: {preference: BorrowingOverPreemption}", "conflict"},
           {"ClusterQueue", "preemption: {withinClusterQueue: Any}", "invalid-value"},
           {"ClusterQueue", "admissionChecksStrategy: {admissionChecks: []}", "invalid-value"},
           {"ClusterQueue", "admissionChecksStrategy: {admissionChecks: [{name: a, onFlavors: [f]}]}",
            "conflict"},
           {"ClusterQueue", "namespaceSelector: {matchExpressions: [{key: a, operator: In}]}",
            "invalid-value"},
           {"Cohort", quota("nominalQuota: 0.5"), "wrong-type"},
           {"Cohort", quota("nominalQuota: 1, borrowingLimit: 1"), "conflict"},
           {"ResourceFlavor", "topologyName: t", "invalid-value"},
           {"ResourceFlavor",
            "nodeTaints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]",
            "duplicate"},
           {"Topology", "levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: rack}]", "invalid-value"},
           {"AdmissionCheck", "controllerName: c, parameters: {apiGroup: '', kind: K, name: p}",
            "invalid-name"},
           {"AdmissionCheck", "controllerName: c, parameters: {apiGroup: g, kind: a/b, name: p}",
            "invalid-name"},
           {"ProvisioningRequestConfig", "provisioningClassName: c, managedResources: [a, a]", "duplicate"},
           {"MultiKueueConfig", "clusters: []", "invalid-value"},
           {"MultiKueueCluster", "clusterSource: {kubeConfig: {location: ''}}", "invalid-value"}}) {
    INFO(it.kind << ": " << it.spec);
    CHECK(load(kueue(it.kind, "x", it.spec)).codes() == "error[" + it.code + "]");
  }
}

TEST_CASE("selecting every namespace is not selecting none") {
  check_spec(load(kueue("ClusterQueue", "q", "namespaceSelector: {}")), "namespaceSelector: {}");
  check_spec(load(kueue("ClusterQueue", "q", "namespaceSelector: null, stopPolicy: Hold")),
             "stopPolicy: Hold");
}

TEST_CASE("rules are recognised by what they mean") {
  for (const auto& [rules, preemption] : std::initializer_list<std::pair<const char*, const char*>>{
           {"preempt own when not workload.priority <= victim.priority", "withinClusterQueue: LowerPriority"},
           {"preempt own when victim.priority < workload.priority\n"
            "preempt own when victim.priority <= workload.priority and workload.queued < victim.queued",
            "withinClusterQueue: LowerOrNewerEqualPriority"},
           {"preempt borrowers when victim.priority < 5 or victim.priority > 4\n"
            "preempt own when victim.priority < 5 and victim.priority > 4",
            "reclaimWithinCohort: Any"},
           {"preempt borrowers while borrowing when victim.priority < workload.priority",
            "reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority}"},
           {"preempt borrowers\n"
            "preempt borrowers while borrowing when victim.priority < 100 and victim.priority < "
            "workload.priority",
            "reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: "
            "99}"}}) {
    INFO(rules);
    check_spec(load("", fmt::format("queue q {{\n{}\n}}\n", rules)),
               fmt::format("preemption: {{{}}}", preemption));
  }
}

TEST_CASE("a rule that no setting of Kueue matches is refused") {
  for (const char* rule :
       {"preempt own", "preempt own when victim.priority <= workload.priority",
        "preempt borrowers when victim.priority < workload.priority and victim.priority != 7",
        "preempt borrowers while borrowing"}) {
    INFO(rule);
    Diagnostics problems;
    write_kueue_objects(load("", fmt::format("queue q {{ {} }}\n", rule)).policy(), ContextObjects::Omit,
                        problems);
    REQUIRE(problems.all().size() == 1);
    CHECK(problems.all().front().code == Code::Inexpressible);
  }
}

TEST_CASE("what is emitted is emitted again unchanged") {
  const Loaded original = load_paths({source_path("tests/compiler/everything/objects.yaml"),
                                      source_path("tests/compiler/everything/rules.kq")});
  const std::string manifests = to_yaml(original.emitted());
  CHECK(to_yaml(load(manifests).emitted()) == manifests);
  const Value settings = write_configuration(original.policy().configuration());
  CHECK(write_configuration(load(to_json(settings)).policy().configuration()) == settings);
}

}  // namespace kueuec::testing
