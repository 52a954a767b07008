// What `verify` says of a job is what becomes of it, on a control plane with kube-scheduler.

#include <fmt/format.h>

#include "compiler/base/owners.h"
#include "compiler/base/yaml.h"
#include "tests/controller/kueue.h"
#include "tests/controller/lab.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

using kube::Client;

constexpr std::string_view managed_jobs =
    "manageJobsWithoutQueueName: true\nmanagedJobsNamespaceSelector: {matchLabels: {managed: 'true'}}\n";

/// By the job's key. One that `waits` is never admitted, one that is `stuck` is admitted and some of its pods
/// get no node, and one that is `unqueued` has no Workload.
using Fates = std::map<std::string, std::string>;

std::string file_of(std::string_view name) { return source_path("tests/controller/verdicts") / name; }

std::vector<Value> job_manifests() {
  Sources sources;
  Diagnostics ignored;
  return read_yaml(sources, sources.add("jobs.yaml", contents_of(file_of("jobs.yaml"))), ignored);
}

Fates expected_fates() {
  Fates fates;
  for (const Value& job : job_manifests())
    fates[kube::key_of(job)] = job["metadata"]["annotations"]["fate"].text();
  return fates;
}

class Site : public ControlPlane {
 public:
  void create_cluster_objects() {
    start_scheduler();
    kubectl({"create", "--filename", file_of("cluster.yaml")});
    // The node controller would take away the taint that a new node gets.
    kubectl({"taint", "nodes", "--all", "node.kubernetes.io/not-ready-"});
    const auto has_node = [](const Value& pod) { return !pod["spec"]["nodeName"].is_null(); };
    REQUIRE(eventually(api_.loop(), [&] {
      const Value quotas = all({"", "v1", "resourcequotas", "ResourceQuota"});
      return std::ranges::count_if(all(api::pods).items(), has_node) == std::ssize(all(api::nodes).items()) &&
             !quotas.items().front()["status"]["used"].is_null();
    }));
  }

  void check_fates() {
    REQUIRE(eventually(api_.loop(), [&] {
      return std::ranges::all_of(all(api::local_queues).items(), [](const Value& queue) {
        return condition_of(queue, "Active") == "True/Ready";
      });
    }));
    kubectl({"create", "--filename", file_of("jobs.yaml")});
    const Fates expected = expected_fates();
    Fates seen;
    eventually(api_.loop(), [&] { return (seen = look()) == expected; });
    for (const auto& [job, fate] : expected) {
      CAPTURE(job);
      CHECK(seen[job] == fate);
    }

    const Finished explained = shell(folder(), "kueuec explain --job team/too-large --kubeconfig kubeconfig");
    INFO(explained.output << explained.messages);
    CHECK(explained.status == 1);
    CHECK(explained.output.contains("it needs 101 cpu, and the queue can never have more than 100"));
  }

 private:
  Value all(const kube::Resource& resource) {
    constexpr std::size_t page_size = 500;
    return api_.must(&Client::list, kube::Selection(resource), page_size, "")["items"];
  }

  /// A fate is empty until there is evidence of it.
  Fates look() {
    const Value workloads = all(api::workloads);
    const Value all_pods = all(api::pods);
    const Value all_jobs = all(jobs);
    const Value events = all({"", "v1", "events", "Event"});
    Fates fates;
    for (const Value& job : job_manifests()) {
      const std::string_view name = kube::name_of(job);
      const auto found = std::ranges::find(workloads.items(), name, [](const Value& workload) {
        return controller_of(workload)["name"].text();
      });
      const auto pods_with = [&](std::string_view scheduled) {
        return std::ranges::count_if(all_pods.items(), [&](const Value& pod) {
          return pod["metadata"]["labels"]["job"].text() == name &&
                 condition_of(pod, "PodScheduled").starts_with(scheduled);
        });
      };
      const bool is_refused = std::ranges::any_of(events.items(), [&](const Value& event) {
        return event["involvedObject"]["name"].text() == name && event["reason"] == "FailedCreate";
      });
      const bool has_nodes = pods_with("True") == job["spec"]["parallelism"].integer().value_or(1);
      const bool is_suspended = std::ranges::any_of(all_jobs.items(), [&](const Value& stored) {
        return kube::name_of(stored) == name && stored["spec"]["suspend"].is_true();
      });
      std::string& fate = fates[kube::key_of(job)];
      if (found == workloads.items().end()) {
        fate = has_nodes || is_suspended ? "unqueued" : "";
      } else if (condition_of(*found, "QuotaReserved").starts_with("False") && pods_with("") == 0) {
        fate = "waits";
      } else if (has_nodes) {
        fate = "runs";
      } else if (pods_with("False/Unschedulable") > 0 || is_refused ||
                 condition_of(*found, "Finished") == "True/FailedToStart") {
        fate = "stuck";
      }
    }
    return fates;
  }

  Api api_{access()};
};

TEST_CASE("verify foretells which jobs run, wait, are stuck or are never queued") {
  const Scratch scratch;
  scratch.write("config.yaml", configuration_file(managed_jobs));
  const Value report =
      parse_json(shell(scratch.path(), fmt::format("kueuec verify config.yaml {} --format json", file_of("")))
                     .output)
          .value();
  std::map<std::string, std::map<std::string, Value>> results;
  for (const Value& result : report["results"].items())
    results[std::string(result["subject"].text())][std::string(result["check"].text())] = result;
  for (const auto& [job, fate] : expected_fates()) {
    const Value& admission = results[job]["never-admitted"];
    const Value& placement = results[job]["unschedulable"];
    CAPTURE(job, admission["message"].text(), placement["message"].text());
    CHECK(admission["verdict"].text() == (fate == "runs" || fate == "stuck" ? "proved" : "violated"));
    CHECK(admission["message"].text().contains("is never queued") == (fate == "unqueued"));
    CHECK((placement["verdict"] == "proved") == (fate == "runs"));
    CHECK((placement["verdict"] == "violated") == (fate == "stuck"));
  }
}

TEST_CASE("jobs meet their foretold fates under our controller") {
  Site site;
  site.install(crds_under_test());
  site.create_cluster_objects();
  const Installation installation(site, "kueue-system", Installation::Webhooks::With, {}, managed_jobs);
  const Replica replica(installation, {.configuration = std::string(managed_jobs)});
  Api api(site.access());
  // The API server takes a moment to trust the webhooks' certificate.
  REQUIRE(eventually(api.loop(), [&] {
    return replica.is_ready() &&
           shell(site.folder(),
                 fmt::format("kubectl --kubeconfig kubeconfig create --dry-run=server --filename {}",
                             file_of("jobs.yaml")))
                   .status == 0;
  }));
  site.check_fates();
}

TEST_CASE("jobs meet their foretold fates under Kueue") {
  Kueue::require();
  Site site;
  const Kueue kueue(site, {"batch/job"}, std::string(managed_jobs));
  site.create_cluster_objects();
  site.check_fates();
}

}  // namespace
}  // namespace kueuec::testing
