#include "tests/kube/control_plane.h"

#include <random>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/yaml.h"
#include "tests/support/process.h"

namespace kueuec::testing {
namespace {

using namespace std::chrono_literals;

std::string script() { return source_path("scripts/control-plane.sh"); }

}  // namespace

bool eventually(kube::EventLoop& loop, const std::function<bool()>& condition) {
  const kube::Clock::time_point deadline = kube::Clock::now() + 60s;
  while (!condition()) {
    if (kube::Clock::now() > deadline) return false;
    loop.turn(25ms);
  }
  return true;
}

int free_port() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  // Below the range that outgoing connections take theirs from, and that of control-plane.sh.
  for (std::random_device dice;;) {
    const auto port = static_cast<std::uint16_t>(10'000 + dice() % 10'000);
    address.sin_port = htons(port);
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_free = bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    close(probe);
    if (is_free) return port;
  }
}

kube::HttpResponse send_and_wait(kube::EventLoop& loop, kube::HttpRequest request) {
  std::optional<kube::HttpResponse> answer;
  loop.send(std::move(request), [&](kube::HttpResponse response) { answer = std::move(response); });
  while (!answer) loop.turn(kube::request_timeout);
  return std::move(*answer);
}

kube::HttpResponse fetch(kube::ClusterAccess server, std::string target) {
  kube::EventLoop loop(std::move(server));
  return send_and_wait(
      loop, {.target = std::move(target), .accept = "text/plain", .timeout = kube::request_timeout});
}

Value Api::body_of(kube::Reply reply) {
  if (!reply.ok()) FAIL(reply.message);
  return std::move(reply.body);
}

ControlPlane::ControlPlane(bool has_controllers) {
  run({"env", has_controllers ? "WITHOUT_CONTROLLERS=" : "WITHOUT_CONTROLLERS=1", script(), "up", folder(),
       std::to_string(getpid())});
}

ControlPlane::~ControlPlane() { stop(); }

void ControlPlane::stop() const { Process({script(), "down", folder()}, folder() / "command.log").wait(); }

kube::ClusterAccess ControlPlane::access() const {
  auto access = kube::find_cluster(kubeconfig(), {});
  if (!access) FAIL(access.error());
  return std::move(*access);
}

std::string ControlPlane::token_for(std::string_view namespace_name, std::string_view account) const {
  const std::string where = fmt::format("--namespace={}", namespace_name);
  kubectl({"create", "serviceaccount", std::string(account), where});
  const std::string token = kubectl({"create", "token", std::string(account), where});
  return token.substr(0, token.find('\n'));
}

kube::ClusterAccess ControlPlane::access_with(std::string token) const {
  kube::ClusterAccess admin = access();
  return {
      .server = std::move(admin.server), .authority = std::move(admin.authority), .token = std::move(token)};
}

void ControlPlane::restart_api_server() const { run({script(), "restart", folder()}); }

void ControlPlane::start_scheduler() const { run({script(), "schedule", folder()}); }

std::string ControlPlane::kubectl(std::vector<std::string> arguments) const {
  return run(kubectl_command(std::move(arguments)));
}

std::string ControlPlane::kubectl_refusal(std::vector<std::string> arguments) const {
  return run(kubectl_command(std::move(arguments)), false);
}

std::vector<std::string> ControlPlane::kubectl_command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(),
                   {"kubectl", "--kubeconfig", kubeconfig(), "--cache-dir", folder() / "kubectl-cache"});
  return arguments;
}

void ControlPlane::install(const std::filesystem::path& definitions) const {
  static constexpr kube::Resource crds{"apiextensions.k8s.io", "v1", "customresourcedefinitions"};
  kubectl({"create", "--validate=false", "-f", definitions});
  Api api(access());
  const Value created = api.must(&kube::Client::list, crds, 0U, "");
  for (const Value& definition : created["items"].items()) {
    const Value& spec = definition["spec"];
    const kube::Resource resource{spec["group"].text(), spec["versions"].items().back()["name"].text(),
                                  spec["names"]["plural"].text()};
    REQUIRE(eventually(api.loop(), [&] { return api.call(&kube::Client::list, resource, 1U, "").ok(); }));
  }
}

std::string ControlPlane::run(std::vector<std::string> command, bool should_succeed) const {
  Process process(std::move(command), folder() / "command.log");
  if ((process.wait() == 0) != should_succeed) FAIL(process.output());
  return process.output();
}

}  // namespace kueuec::testing
