#include "tests/controller/kueue.h"

#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <fmt/ranges.h>

#include "compiler/base/encodings.h"
#include "compiler/base/json.h"
#include "runtime/controller/webhooks/webhooks.h"

namespace kueuec::testing {
namespace {

namespace api = controller::api;

struct Registration {
  const kube::Resource* kind;
  std::string_view name;
  std::string_view verb;
};

constexpr std::array registrations{
    Registration{&api::mutating_webhooks, "kueue-mutating-webhook-configuration", "mutate"},
    Registration{&api::validating_webhooks, "kueue-validating-webhook-configuration", "validate"}};

/// The calls that Kueue's own manifests have the API server make, for some kinds of job and for its own
/// kinds.
struct Call {
  std::string_view verb;
  std::string_view kind;
  std::string_view rule;
  /// For a kind of job.
  std::string_view framework;
  std::string_view group = api::kueue_group;
  std::string_view version = "v1beta2";
};

constexpr auto calls = std::to_array<Call>({
    {"mutate", "job", "operations: [CREATE], resources: [jobs]", "batch/job", "batch", "v1"},
    {"mutate", "pod", "operations: [CREATE], resources: [pods]", "pod", "", "v1"},
    {"validate", "pod", "operations: [CREATE, UPDATE], resources: [pods]", "pod", "", "v1"},
    {"mutate", "statefulset", "operations: [CREATE, UPDATE], resources: [statefulsets]", "statefulset",
     "apps", "v1"},
    {"mutate", "workload", "operations: [CREATE], resources: [workloads]"},
    {"mutate", "clusterqueue", "operations: [CREATE], resources: [clusterqueues]"},
    {"mutate", "resourceflavor", "operations: [CREATE], resources: [resourceflavors]"},
    {"validate", "job", "operations: [CREATE, UPDATE], resources: [jobs]", "batch/job", "batch", "v1"},
    {"validate", "workload", "operations: [CREATE, UPDATE], resources: [workloads, workloads/status]"},
    {"validate", "clusterqueue", "operations: [CREATE, UPDATE], resources: [clusterqueues]"},
    {"validate", "cohort", "operations: [CREATE, UPDATE], resources: [cohorts]"},
    {"validate", "resourceflavor", "operations: [CREATE, UPDATE], resources: [resourceflavors]"},
});

}  // namespace

void Kueue::require() {
  if (!std::getenv("KUEUEC_KUEUE")) SKIP("KUEUEC_KUEUE does not name a Kueue program");
  if (!std::filesystem::exists("/etc/kueue/metrics/certs/tls.key"))
    SKIP(
        "Kueue needs a tls.crt and a tls.key in /etc/kueue/metrics/certs, even though it serves no metrics "
        "here");
  corpus_path("kueue/crds");
}

Kueue::Kueue(const ControlPlane& cluster, std::vector<std::string> frameworks, std::string settings)
    : cluster_(&cluster), frameworks_(std::move(frameworks)), settings_(std::move(settings)) {
  cluster.install(corpus_path("kueue/crds"));
  cluster.kubectl({"create", "namespace", "kueue-system"});
  scratch_.write("tls.crt", contents_of(cluster.folder() / "server.crt"));
  scratch_.write("tls.key", contents_of(cluster.folder() / "server.key"));
  Value change = yaml("spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1]}}}");
  change.at("spec").at("conversion").at("webhook").at("clientConfig") = endpoint("/convert");
  for (const std::string_view name : api::converted_crds)
    cluster.kubectl({"patch", "crd", std::string(name), "--type=merge", "--patch", to_json(change)});
  start();
}

std::string Kueue::configuration() const {
  return fmt::format(R"(
health: {{healthProbeBindAddress: '127.0.0.1:{}'}}
metrics: {{bindAddress: '0'}}
webhook: {{host: 127.0.0.1, port: {}, certDir: {}}}
internalCertManagement: {{enable: false}}
leaderElection: {{leaderElect: true, resourceNamespace: kueue-system}}
clientConnection: {{qps: 10000, burst: 10000}}
controller:
  groupKindConcurrency:
    {{Job.batch: 5, Workload.kueue.x-k8s.io: 10, LocalQueue.kueue.x-k8s.io: 5, ClusterQueue.kueue.x-k8s.io: 5}}
integrations: {{frameworks: [{}]}}
{}
)",
                     health_port_, webhook_port_, scratch_.path().string(), fmt::join(frameworks_, ", "),
                     settings_);
}

void Kueue::start() {
  const std::string file = scratch_.write(
      "config.yaml", "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n" + configuration());
  process_.emplace(
      std::vector<std::string>{std::getenv("KUEUEC_KUEUE"), "--kubeconfig", cluster_->kubeconfig(),
                               "--config", file, "--feature-gates=VisibilityOnDemand=false"},
      scratch_.path() / "kueue.log");
  Api api(cluster_->access());
  const auto is_ready = [&] {
    return fetch({.server = fmt::format("http://127.0.0.1:{}", health_port_)}, "/readyz").status == 200;
  };
  if (!eventually(api.loop(), is_ready)) FAIL(process_->output());

  for (const Registration& registration : registrations) {
    Value object = kube::new_object(*registration.kind, "", registration.name);
    for (const Call& call : calls) {
      if (call.verb != registration.verb ||
          (!call.framework.empty() && !std::ranges::contains(frameworks_, call.framework)))
        continue;
      Value webhook =
          yaml(fmt::format("{{name: {}.kueue.test, admissionReviewVersions: [v1], sideEffects: None, "
                           "rules: [{{apiGroups: ['{}'], apiVersions: [{}], {}}}]}}",
                           call.kind, call.group, call.version, call.rule));
      std::string path = fmt::format("/{}-{}-{}-{}", call.verb, call.group, call.version, call.kind);
      std::ranges::replace(path, '.', '-');
      webhook.at("clientConfig") = endpoint(path);
      object.at("webhooks").mutable_items().push_back(std::move(webhook));
    }
    api.must(&kube::Client::create, *registration.kind, object);
  }
}

void Kueue::remove_webhooks() const {
  for (const Registration& registration : registrations)
    cluster_->kubectl({"delete", std::string(registration.kind->plural), std::string(registration.name)});
}

Value Kueue::endpoint(std::string_view path) const {
  return Value::object({{"url", fmt::format("https://127.0.0.1:{}{}", webhook_port_, path)},
                        {"caBundle", to_base64(contents_of(cluster_->folder() / "server.crt"))}});
}

}  // namespace kueuec::testing
