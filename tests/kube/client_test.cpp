#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "runtime/kube/cache.h"
#include "tests/kube/control_plane.h"
#include "tests/kube/proxy.h"

namespace kueuec::kube {
namespace {

using Catch::Matchers::ContainsSubstring;
using testing::Api;
using testing::eventually;
using testing::yaml;

constexpr Resource namespaces{"", "v1", "namespaces", "Namespace"};
constexpr Resource roles{"rbac.authorization.k8s.io", "v1", "clusterroles", "ClusterRole"};
constexpr Resource queues{"kueue.x-k8s.io", "v1beta2", "clusterqueues", "ClusterQueue"};
constexpr Resource cohorts{"kueue.x-k8s.io", "v1beta2", "cohorts", "Cohort"};
constexpr Resource flavors{"kueue.x-k8s.io", "v1beta2", "resourceflavors", "ResourceFlavor"};
constexpr Resource topologies{"kueue.x-k8s.io", "v1beta2", "topologies", "Topology"};

struct Cluster : testing::ControlPlane {
  Cluster() { install(testing::source_path("deploy/crds.yaml")); }
};

const Cluster& cluster() {
  static const Cluster shared;
  return shared;
}

Value object(const Resource& resource, std::string_view name) {
  return Value::object({{"apiVersion", resource.api_version()},
                        {"kind", resource.kind},
                        {"metadata", Value::object({{"name", name}})}});
}

Reply read_with(ClusterAccess access) {
  return Api(std::move(access)).call(&Client::list, namespaces, 1U, "");
}

/// A cache on a loop of its own, which therefore sees nothing until it is asked to catch up.
struct Observer {
  explicit Observer(const Resource& resource)
      : cache(api.client(), resource,
              {.changed =
                   [this](Change change, const Value& changed) {
                     history += fmt::format("{}{} ", change == Change::Stored ? '+' : '-', name_of(changed));
                   },
               .failed = [](const Reply&) {}},
              /*page_size=*/2) {
    REQUIRE(eventually(api.loop(), [&] { return cache.is_filled(); }));
  }

  void catch_up_to(std::string_view name) {
    REQUIRE(eventually(api.loop(), [&] { return cache.find(name) != nullptr; }));
  }

  Api api{cluster().access()};
  std::string history;
  Cache cache;
};

TEST_CASE("the server's certificate is verified unless the kubeconfig says otherwise") {
  ClusterAccess access = cluster().access();
  CHECK(read_with(access).ok());
  access.authority = access.client_certificate;
  CHECK_THAT(read_with(access).message, ContainsSubstring("certificate"));
  access.authority.clear();
  CHECK(read_with(access).outcome == Outcome::Unknown);
  access.skip_verification = true;
  CHECK(read_with(access).ok());
}

TEST_CASE("a token file is read again when its token is turned down") {
  const testing::Scratch scratch;
  const ClusterAccess admin = cluster().access();
  const std::string file = scratch.write("token", "expired");
  Api api({.server = admin.server, .authority = admin.authority, .token_file = file});
  CHECK(api.call(&Client::list, namespaces, 1U, "").outcome == Outcome::Refused);
  scratch.write("token", testing::contents_of(cluster().folder() / "token"));
  CHECK(api.call(&Client::list, namespaces, 1U, "").ok());
}

/// A kubeconfig whose plugin is this shell script, which finds the server's token in `$TOKEN`.
ClusterAccess with_plugin(const testing::Scratch& scratch, std::string_view script) {
  std::filesystem::permissions(scratch.write("login", fmt::format("#!/bin/sh\ncd \"$1\"\n{}", script)),
                               std::filesystem::perms::owner_all);
  const std::string text =
      fmt::format(R"(
    current-context: c
    contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
    clusters: [{{name: c, cluster: {{server: '{}', certificate-authority: {}/server.crt}}}}]
    users:
      - name: u
        user:
          exec:
            apiVersion: client.authentication.k8s.io/v1
            command: ./login
            args: [{}]
            env: [{{name: TOKEN, value: '{}'}}]
            provideClusterInfo: true)",
                  cluster().access().server, cluster().folder().string(), scratch.path().string(),
                  read_token(cluster().folder() / "token").value());
  return find_cluster(scratch.write("config", text), {}).value();
}

TEST_CASE("a plugin is asked for credentials once, and again when they are turned down") {
  const testing::Scratch scratch;
  Api api(with_plugin(scratch, R"(
    [ -e calls ] || TOKEN=stale
    echo "$KUBERNETES_EXEC_INFO" >>calls
    printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' $TOKEN)"));
  CHECK(api.call(&Client::list, namespaces, 1U, "").outcome == Outcome::Refused);
  CHECK(eventually(api.loop(), [&] { return api.call(&Client::list, namespaces, 1U, "").ok(); }));
  CHECK(api.call(&Client::list, namespaces, 1U, "").ok());
  const std::string calls = testing::contents_of(scratch.path() / "calls");
  CHECK(std::ranges::count(calls, '\n') == 2);
  CHECK_THAT(calls, ContainsSubstring(cluster().access().server));
}

TEST_CASE("a plugin that fails is named, and its output is not") {
  const testing::Scratch scratch;
  CHECK_THAT(read_with(with_plugin(scratch, "exit 3")).message, ContainsSubstring("login` failed"));
  const std::string message = read_with(with_plugin(scratch, "echo secret")).message;
  CHECK_THAT(message, ContainsSubstring("did not print an ExecCredential") && !ContainsSubstring("secret"));
  CHECK_THAT(read_with(with_plugin(scratch, "yes")).message, ContainsSubstring("more than 1 MiB"));
}

TEST_CASE("a request that the server sheds is sent again when it says") {
  using Treatment = testing::Proxy::Treatment;
  ClusterAccess upstream = cluster().access();
  upstream.token = read_token(cluster().folder() / "token").value();
  testing::Proxy proxy(upstream);
  proxy.set_rule([seen = 0U](const auto&) mutable {
    constexpr std::array treatments{Treatment::Throttle, Treatment::Drain, Treatment::Pass, Treatment::Fail};
    return seen < treatments.size() ? treatments[seen++] : Treatment::Pass;
  });
  Api api(find_cluster(proxy.kubeconfig(), {}).value());
  CHECK(api.call(&Client::create, roles, object(roles, "shed")).ok());
  // Without `Retry-After`, nobody has said that it had no effect.
  CHECK(api.call(&Client::create, roles, object(roles, "failed")).outcome == Outcome::Unknown);
}

TEST_CASE("a cache gives back whole the objects that it has had to pack") {
  constexpr Resource priorities{"kueue.x-k8s.io", "v1beta2", "workloadpriorityclasses",
                                "WorkloadPriorityClass"};
  Api api(cluster().access());
  Observer observer(priorities);
  std::vector<Value> made;
  for (int i = 0; i < 300; ++i) {
    Value priority = object(priorities, fmt::format("p{}", i));
    priority.at("description") = fmt::format("\"{}\"\n\u00e9{}", i, std::string(i, 'x'));
    made.push_back(api.must(&Client::create, priorities, priority));
  }
  observer.catch_up_to("p299");
  for (const Value& priority : made) REQUIRE(*observer.cache.find(name_of(priority)) == priority);
}

TEST_CASE("conflicts and absences are values") {
  Api api(cluster().access());
  Value first = api.must(&Client::create, queues, object(queues, "verbs"));
  CHECK(api.call(&Client::create, queues, object(queues, "verbs")).outcome == Outcome::Conflict);
  CHECK(api.call(&Client::create, queues, object(queues, "Not A Name")).outcome == Outcome::Invalid);

  first.at("spec") = yaml("{cohortName: a}");
  Value second = api.must(&Client::update, queues, first);
  CHECK(api.call(&Client::update, queues, first).outcome == Outcome::Conflict);
  CHECK(api.call(&Client::remove, queues, first).outcome == Outcome::Conflict);

  second.at("status") = yaml("{a: 1}");
  api.must(&Client::update_status, queues, second);
  api.must(&Client::patch_status, queues, yaml("{metadata: {name: verbs}, status: {b: 2}}"));
  api.must(&Client::patch, queues, yaml("{metadata: {name: verbs}, spec: {stopPolicy: Hold}}"));
  const Value last = api.must(&Client::get, queues, "", "verbs");
  CHECK(last["spec"] == yaml("{cohortName: a, stopPolicy: Hold}"));
  CHECK(last["status"] == yaml("{a: 1, b: 2}"));

  CHECK_FALSE(api.call(&Client::remove, queues, object(queues, "")).ok());
  api.must(&Client::remove, queues, last);
  CHECK(api.call(&Client::get, queues, "", "verbs").outcome == Outcome::NotFound);
}

TEST_CASE("names are escaped") {
  Api api(cluster().access());
  constexpr std::string_view name = "a b?watch=1#é";
  api.must(&Client::create, roles, object(roles, name));
  CHECK(name_of(api.must(&Client::get, roles, "", name)) == name);
}

TEST_CASE("a cache reads every page and then follows changes") {
  Api api(cluster().access());
  for (const char* name : {"a", "b", "c", "d", "e"})
    api.must(&Client::create, flavors, object(flavors, name));
  Observer observer(flavors);
  CHECK(observer.history == "+a +b +c +d +e ");

  api.must(&Client::patch, flavors, yaml("{metadata: {name: a}, spec: {topologyName: t}}"));
  api.must(&Client::remove, flavors, object(flavors, "b"));
  api.must(&Client::create, flavors, object(flavors, "f"));
  observer.catch_up_to("f");
  CHECK(observer.history == "+a +b +c +d +e +a -b +f ");
  CHECK((*observer.cache.find("a"))["spec"]["topologyName"].text() == "t");
}

TEST_CASE("a cache never goes back to an older version") {
  Api api(cluster().access());
  Observer observer(cohorts);
  const Value old = api.must(&Client::create, cohorts, object(cohorts, "a"));
  api.must(&Client::remove, cohorts, old);
  const Value renewed = api.must(&Client::create, cohorts, object(cohorts, "a"));
  observer.cache.learn(renewed);
  api.must(&Client::create, cohorts, object(cohorts, "b"));
  observer.catch_up_to("b");
  CHECK(observer.history == "+a +b ");

  api.must(&Client::remove, cohorts, renewed);
  api.must(&Client::create, cohorts, object(cohorts, "c"));
  observer.catch_up_to("c");
  observer.cache.learn(renewed);
  CHECK(observer.cache.find("a") == nullptr);
}

TEST_CASE("a cache lists again when its place in the history is gone") {
  Api api(cluster().access());
  api.must(&Client::create, topologies, object(topologies, "before"));
  Observer observer(topologies);
  const std::string version(version_of(*observer.cache.find("before")));

  // A kind that is defined anew has no history.
  cluster().kubectl({"delete", "crd", topologies.str()});
  cluster().kubectl({"apply", "--validate=false", "-f", testing::source_path("deploy/crds.yaml")});
  REQUIRE(eventually(
      api.loop(), [&] { return api.call(&Client::create, topologies, object(topologies, "after")).ok(); }));
  const Client::OnEvent ignore = [](std::string_view, const Value&) {};
  REQUIRE(eventually(api.loop(), [&] {
    return api.call(&Client::watch, topologies, version, ignore).outcome == Outcome::Expired;
  }));

  observer.catch_up_to("after");
  CHECK(observer.history == "+before -before +after ");
}

TEST_CASE("an object that is nested too deep does not hide the others") {
  Api api(cluster().access());
  Value deep = object(queues, "deep");
  Value* inner = &deep;
  for (std::size_t i = 0; i < 2 * max_document_depth; ++i) inner = &inner->at(R"(a"{\)");
  *inner = true;
  api.must(&Client::create, queues, deep);
  api.must(&Client::create, queues, object(queues, "plain"));
  CHECK(Observer(queues).history == "+deep +plain ");
}

}  // namespace
}  // namespace kueuec::kube
