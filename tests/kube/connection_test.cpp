// How a client reaches its server, and what it does when the way there fails.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "compiler/base/encodings.h"
#include "runtime/kube/cache.h"
#include "runtime/kube/trust_store.h"
#include "tests/kube/control_plane.h"
#include "tests/kube/proxy.h"
#include "tests/kube/relay.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using kube::Client;
using Treatment = Proxy::Treatment;

constexpr kube::Resource spaces{"", "v1", "namespaces", "Namespace"};

const ControlPlane& plane() {
  static const ControlPlane shared(/*has_controllers=*/false);
  return shared;
}

std::string admin_token() { return kube::read_token(plane().folder() / "token").value(); }

std::string kubeconfig_of(std::string_view cluster, std::string_view user) {
  return fmt::format(
      "current-context: c\ncontexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n"
      "clusters: [{{name: c, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
      cluster, user);
}

/// As a MultiKueue manager would reach a worker.
kube::Reply list_as_manager(const std::string& cluster) {
  const std::string text = kubeconfig_of(
      fmt::format("certificate-authority-data: {}, {}", to_base64(plane().access().authority), cluster),
      "token: " + admin_token());
  return Api(kube::read_self_contained("worker", text).value()).call(&Client::list, spaces, 1U, "");
}

kube::Cache::Listener deaf() {
  return {[](kube::Change, const Value&) {}, [](const kube::Reply&) {}};
}

TEST_CASE("`tls-server-name` is what the certificate must be for") {
  const std::string by_name = fmt::format("server: 'https://localhost:{}'", port_of(plane().access().server));
  CHECK_THAT(list_as_manager(by_name).message, ContainsSubstring("localhost"));
  CHECK(list_as_manager(by_name + ", tls-server-name: 127.0.0.1").ok());
  CHECK_THAT(
      list_as_manager(fmt::format("server: '{}', tls-server-name: other.test", plane().access().server))
          .message,
      ContainsSubstring("other.test"));
}

TEST_CASE("a worker is reached through a SOCKS proxy") {
  const std::string server = plane().access().server;
  const Relay socks(port_of(server), Relay::Protocol::Socks5);
  CHECK(list_as_manager(fmt::format("server: '{}', proxy-url: 'socks5://127.0.0.1:{}'", server, socks.port()))
            .ok());
  CHECK(socks.connections() == 1);
}

TEST_CASE("without an authority of its own, a kubeconfig trusts the system's") {
  const Scratch scratch;
  scratch.write("config", kubeconfig_of(fmt::format("server: '{}'", plane().access().server),
                                        "token: " + admin_token()));
  const std::string status = "kueuec status --kubeconfig config";
  CHECK_THAT(shell(scratch.path(), "env -u SSL_CERT_FILE " + status).messages,
             ContainsSubstring("certificate"));
  CHECK_THAT(
      shell(scratch.path(), fmt::format("SSL_CERT_FILE={}/server.crt {}", plane().folder().string(), status))
          .messages,
      ContainsSubstring("does not serve"));
  if (std::getenv("SSL_CERT_FILE") == nullptr &&
      std::filesystem::exists("/etc/ssl/certs/ca-certificates.crt"))
    CHECK(kube::system_trust_store().file == "/etc/ssl/certs/ca-certificates.crt");
}

TEST_CASE("an authority and a client certificate are read again after a rotation") {
  const Scratch scratch;
  const auto mount = [&](std::string_view name, std::string_view source) {
    scratch.write(name, contents_of(plane().folder() / source));
  };
  mount("ca.crt", "proxy.crt");
  mount("own.crt", "server.crt");
  mount("own.key", "server.key");
  const std::string config = scratch.write(
      "config",
      kubeconfig_of(fmt::format("server: '{}', certificate-authority: ca.crt", plane().access().server),
                    "client-certificate: own.crt, client-key: own.key"));
  Api api(kube::find_cluster(config, {}).value());
  const auto outcome = [&] { return api.call(&Client::list, spaces, 1U, "").outcome; };

  CHECK(outcome() == kube::Outcome::Unknown);
  mount("ca.crt", "server.crt");
  CHECK(outcome() == kube::Outcome::Refused);
  mount("own.crt", "client.crt");
  mount("own.key", "client.key");
  CHECK(outcome() == kube::Outcome::Ok);
}

TEST_CASE("requests go on with the old token while a plugin is slow to give the next") {
  const Scratch scratch;
  kube::ClusterAccess access = plane().access_with("");
  access.plugin = {.command = {"sh", "-c",
                               fmt::format(R"(
    cd {}
    if [ -e asked ]; then touch slow; while [ ! -e go ]; do sleep 0.1; done; fi
    touch asked
    echo '{{"apiVersion": "v1", "kind": "ExecCredential",
            "status": {{"token": "{}", "expirationTimestamp": "2020-01-01T00:00:00Z"}}}}')",
                                           scratch.path().string(), admin_token())},
                   .api_version = "v1"};
  Api api(access);
  const auto is_answered = [&] { return api.call(&Client::list, spaces, 1U, "").ok(); };
  REQUIRE(eventually(api.loop(),
                     [&] { return !is_answered() || std::filesystem::exists(scratch.path() / "slow"); }));
  CHECK(is_answered());
  scratch.write("go", "");
}

TEST_CASE("a connection that has gone silent is given up, with the watches on it") {
  kube::ClusterAccess access = plane().access();
  Relay balancer(port_of(access.server));
  access.server = fmt::format("https://127.0.0.1:{}", balancer.port());
  Api api(access);
  const kube::Cache cache(api.client(), spaces, deaf());
  const auto sees_new = [&](std::string_view name) {
    Api(plane().access()).must(&Client::create, spaces, kube::new_object(spaces, "", name));
    return eventually(api.loop(), [&] { return cache.find(name) != nullptr; });
  };
  REQUIRE(eventually(api.loop(), [&] { return cache.is_filled(); }));
  REQUIRE(sees_new("before-silence"));
  balancer.go_silent();
  CHECK(sees_new("after-silence"));
}

TEST_CASE("a watch that is turned away waits as long as it was told") {
  Proxy proxy(plane().access_with(admin_token()));
  std::vector<kube::Clock::time_point> attempts;
  proxy.set_rule([&](const Proxy::Request& request) {
    if (!request.target.contains("watch=true")) return Treatment::Pass;
    if (attempts.size() < 2) attempts.push_back(kube::Clock::now());
    return Treatment::Throttle;
  });
  Api api(kube::find_cluster(proxy.kubeconfig(), {}).value());
  const kube::Cache cache(api.client(), spaces, deaf());
  REQUIRE(eventually(api.loop(), [&] { return proxy.count(Treatment::Throttle) >= 2; }));
  CHECK(attempts[1] - attempts[0] >= 1s);
}

TEST_CASE("a list whose pages always expire is read in one piece") {
  Proxy proxy(plane().access_with(admin_token()));
  proxy.set_rule([](const Proxy::Request& request) {
    return request.target.contains("continue=ey") ? Treatment::Gone : Treatment::Pass;
  });
  Api api(kube::find_cluster(proxy.kubeconfig(), {}).value());
  const kube::Cache cache(api.client(), spaces, deaf(), /*page_size=*/1);
  REQUIRE(eventually(api.loop(), [&] { return cache.is_filled(); }));
  CHECK(proxy.count(Treatment::Gone) == 1);
  CHECK(cache.find("kube-system") != nullptr);
}

TEST_CASE("clients that fail together come back at different times") {
  std::set<std::chrono::milliseconds> delays;
  for (int client = 0; client < 20; ++client) delays.insert(kube::Backoff(10s, 1min).next());
  CHECK(delays.size() > 1);
  CHECK(*delays.begin() >= 5s);
  CHECK(*delays.rbegin() <= 10s);
}

}  // namespace
}  // namespace kueuec::testing
