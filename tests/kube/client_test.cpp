#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "runtime/kube/cache.h"
#include "tests/kube/control_plane.h"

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
