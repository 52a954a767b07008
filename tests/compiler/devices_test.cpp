#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "compiler/base/yaml.h"
#include "compiler/cel/selector.h"
#include "compiler/jobs/requests.h"
#include "compiler/kueue/cluster_objects.h"
#include "compiler/kueue/configuration.h"
#include "tests/compiler/loaded.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view device_cluster = R"(
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  excludeResourcePrefixes: [example.com]
  deviceClassMappings:
    - {name: gpus, deviceClassNames: [whole, spare]}
    - name: gpu-memory
      deviceClassNames: [part]
      sources: [{counter: {name: memory, driver: gpu.test, deviceSelector: {cel: {expression: 'true'}}}}]
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: whole}, spec: {extendedResourceName: example.com/gpu}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: part}, spec: {extendedResourceName: example.com/mig}}
)";

std::string slice(std::string_view name, int generation, int count, std::string_view memory) {
  return fmt::format(R"(---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {{name: {}}}
spec:
  driver: gpu.test
  pool: {{name: node, generation: {}, resourceSliceCount: {}}}
  devices:
    - name: card
      attributes: {{model: {{string: A100}}, cores: {{int: 108}}, other.test/ecc: {{bool: true}}, firmware: {{version: 2.10.1}}}}
      capacity: {{memory: {{value: 40Gi}}}}
      consumesCounters: [{{counterSet: all, counters: {{memory: {{value: {}}}}}}}]
)",
                     name, generation, count, memory);
}

std::string claiming(std::string_view requests, std::string_view limits = "") {
  return fmt::format(R"(---
{{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {{name: t}}, spec: {{spec: {{devices: {{requests: [{}]}}}}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {{name: j, labels: {{kueue.x-k8s.io/queue-name: q}}}}
spec:
  template:
    spec:
      containers: [{{resources: {{limits: {{{}}}}}}}]
      resourceClaims: [{{name: c, resourceClaimTemplateName: t}}]
)",
                     requests, limits);
}

/// What one pod is charged, or why it is refused.
std::string price_of(const Policy& policy) {
  const WorkloadSpec spec = to_spec(policy.samples.at(0), policy);
  std::string text;
  for (const auto& [resource, amount] : spec.pod_sets.at(0).requests)
    text += fmt::format("{}={};", resource, to_string(amount.units()));
  return spec.invalid.empty() ? text : spec.invalid;
}

std::string price_of(const std::string& objects) {
  return price_of(load(std::string(device_cluster) + objects).policy());
}

TEST_CASE("devices are charged under their mapped name, after exclusions") {
  CHECK(price_of(
            claiming("{exactly: {deviceClassName: whole, count: 2}}, {exactly: {deviceClassName: spare}}")) ==
        "gpus=3;");
  CHECK(price_of(claiming("{deviceClassName: whole}", "example.com/gpu: 4, example.com/nic: 1")) ==
        "gpus=5;");
  CHECK(price_of(claiming("", "example.com/mig: 1")).contains("needs a ResourceClaimTemplate"));
  CHECK(price_of(claiming("{exactly: {deviceClassName: other}}")).contains("does not map"));
  CHECK(price_of(claiming("{firstAvailable: [{deviceClassName: whole}]}")).contains("`firstAvailable`"));
  CHECK(
      price_of(claiming("{exactly: {deviceClassName: whole, adminAccess: true}}")).contains("`adminAccess`"));
}

TEST_CASE("a counter is that of the largest device in the whole, latest pools") {
  const std::string two = claiming("{exactly: {deviceClassName: part, count: 2}}");
  CHECK(price_of(two + slice("a", 2, 2, "5") + slice("b", 2, 2, "10") + slice("c", 1, 1, "99")) ==
        "gpu-memory=20;");
  CHECK(price_of(two + slice("a", 2, 3, "5") + slice("b", 2, 3, "10")).contains("have 0 to match"));
  CHECK(price_of(two + slice("a", 1, 1, "5")).contains("have 1 to match"));
}

TEST_CASE("two requests of one claim cannot both have the one device that matches") {
  const std::string request = "{exactly: {deviceClassName: whole, selectors: [{cel: {expression: 'true'}}]}}";
  CHECK(price_of(claiming(request) + slice("a", 1, 1, "1")) == "gpus=1;");
  CHECK(price_of(claiming(request + ", " + request) + slice("a", 1, 1, "1")).contains("have 0 to match"));
}

TEST_CASE("what is written of devices reads back as the same") {
  const Loaded loaded = load(std::string(device_cluster) + claiming("{exactly: {deviceClassName: part}}") +
                             slice("a", 1, 1, "7"));
  std::vector<Value> objects = write_cluster_objects(loaded.policy());
  objects.push_back(write_configuration(loaded.policy().configuration()));
  Policy again = load(to_yaml(objects)).policy();
  again.samples = loaded.policy().samples;
  CHECK(price_of(again) == "gpu-memory=7;");
}

TEST_CASE("mistakes in mappings and claims are refused") {
  const auto messages = [](std::string_view mappings) {
    return load("", fmt::format("configuration {{ resources = {{ deviceClassMappings: [{}] }} }}", mappings))
        .messages();
  };
  CHECK(messages("{name: a, deviceClassNames: [x]}, {name: b, deviceClassNames: [x]}")
            .contains("mapped twice"));
  CHECK(
      messages("{name: a, deviceClassNames: [x]}, {name: a, deviceClassNames: [y]}").contains("already has"));
  CHECK(messages("{name: a, deviceClassNames: []}").contains("at least one"));
  CHECK(load(claiming("{exactly: {deviceClassName: a, cuont: 2}}")).messages().contains("count"));
  CHECK(load(claiming("{exactly: {deviceClassName: a, count: -1}}")).messages().contains("1 or more"));
}

TEST_CASE("selectors are evaluated as CEL, and what is not built is told from what fails") {
  const Loaded loaded = load(slice("a", 1, 1, "1"));
  const auto outcome = [&](const std::string& text) -> std::string {
    const auto selector = cel::Selector::parse(std::span(&text, 1));
    if (!selector) return "not built";
    const auto matches = selector->matches(loaded.policy().device_slices.at(0).devices.at(0), "gpu.test");
    if (!matches) return matches.error().is_ours ? "not built" : "fails";
    return *matches ? "true" : "false";
  };
  const auto expect = [&](std::string_view wanted, std::initializer_list<std::string> expressions) {
    for (const std::string& text : expressions) {
      INFO(text);
      CHECK(outcome(fmt::format("cel.bind(a, device.attributes['gpu.test'], {})", text)) == wanted);
    }
  };
  expect(
      "true",
      {"device.driver == \"gpu.test\" // its own\n", "a.model in ['H100', 'A100']", "a['cores'] > 2 + 3 * 35",
       "device.attributes['other.test'].ecc", "!has(a.absent) && 'model' in a", "a.absent == 1 || true",
       "device.capacity['gpu.test'].memory.compareTo(quantity('40960Mi')) == 0",
       "a.firmware.isGreaterThan(semver('2.9.0')) && a.firmware.minor() == 10", "a.?absent.orValue(-1) < 0",
       "a.model.lowerAscii().matches(r'^a[0-9]+$')", "a.cores == 1 ? a.absent : true", "a.model != 1"});
  expect("false", {"a.absent == 1 && false", "has(device.attributes['nobody.test'].x)",
                   "a.model.startsWith('H')", "!true || 1 >= 2"});
  expect("fails", {"a.absent == 1", "a.absent == 1 || false", "a.cores", "9223372036854775807 + 1 > 0"});
  expect("not built", {"[1].exists(x, x == 1)", "a.cores > 1.5", "a.model.matches('\\\\d')",
                       "a.cores / 2 == 54", "a.firmware == semver('2.10.1-rc1')", "'open", "a.",
                       std::string(5000, '('), std::string(5000, '!')});
}

}  // namespace
}  // namespace kueuec::testing
