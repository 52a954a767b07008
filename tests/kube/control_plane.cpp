#include "tests/kube/control_plane.h"

#include <catch2/catch_test_macros.hpp>
#include <unistd.h>

#include "compiler/base/diagnostic_text.h"
#include "compiler/base/yaml.h"
#include "tests/support/process.h"

namespace kueuec::testing {
namespace {

using namespace std::chrono_literals;

std::string script() { return source_path("scripts/control-plane.sh"); }

}  // namespace

Value yaml(std::string_view text) {
  Sources sources;
  Diagnostics diagnostics;
  std::vector<Value> documents = read_yaml(sources, sources.add("test", std::string(text)), diagnostics);
  if (documents.size() != 1) FAIL(first_error(diagnostics, sources) << " in\n" << text);
  return std::move(documents.front());
}

bool eventually(kube::EventLoop& loop, const std::function<bool()>& condition) {
  const kube::Clock::time_point deadline = kube::Clock::now() + 60s;
  while (!condition()) {
    if (kube::Clock::now() > deadline) return false;
    loop.turn(25ms);
  }
  return true;
}

Value Api::body_of(kube::Reply reply) {
  if (!reply.ok()) FAIL(reply.message);
  return std::move(reply.body);
}

ControlPlane::ControlPlane() { run({script(), "up", folder(), std::to_string(getpid())}); }

ControlPlane::~ControlPlane() { stop(); }

void ControlPlane::stop() const { Process({script(), "down", folder()}, folder() / "command.log").wait(); }

kube::ClusterAccess ControlPlane::access() const {
  auto access = kube::find_cluster(kubeconfig(), {});
  if (!access) FAIL(access.error());
  return std::move(*access);
}

void ControlPlane::kubectl(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(),
                   {"kubectl", "--kubeconfig", kubeconfig(), "--cache-dir", folder() / "kubectl-cache"});
  run(std::move(arguments));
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

void ControlPlane::run(std::vector<std::string> command) const {
  Process process(std::move(command), folder() / "command.log");
  if (process.wait() != 0) FAIL(process.output());
}

}  // namespace kueuec::testing
