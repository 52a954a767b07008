// Quota for the devices of Dynamic Resource Allocation.

#include <fmt/format.h>

#include "compiler/base/quantity.h"
#include "tests/controller/lab.h"

namespace kueuec::testing {
namespace {

constexpr std::string_view mappings = R"(
resources:
  deviceClassMappings:
    - {name: gpus, deviceClassNames: [@-whole]}
    - name: gpu-memory
      deviceClassNames: [@-part]
      sources:
        - counter: {name: memory, driver: @.example.com, deviceSelector: {cel: {expression: 'true'}}})";

class DeviceLab : public Lab {
 public:
  DeviceLab() {
    add_queue("main", 0, R"(
      resourceGroups:
        - coveredResources: [cpu, gpus, gpu-memory]
          flavors:
            - name: @
              resources:
                - {name: cpu, nominalQuota: 100}
                - {name: gpus, nominalQuota: 3}
                - {name: gpu-memory, nominalQuota: 30Gi})");
    for (const char* name : {"@-whole", "@-part"})
      create(api::device_classes, name,
             R"(spec: {selectors: [{cel: {expression: 'device.driver == "@.example.com"'}}]})");
    start({.configuration = std::string(mappings)});
  }

  void add_template(std::string_view name, std::string_view request) {
    create(api::claim_templates, name,
           fmt::format("spec: {{spec: {{devices: {{requests: [{{name: a, exactly: {}}}]}}}}}}", request));
  }

  void claim(std::string job, int pods, std::string_view claim_template) {
    submit(
        {std::move(job), pods, "main",
         fmt::format(
             "spec: {{template: {{spec: {{resourceClaims: [{{name: a, resourceClaimTemplateName: {}}}]}}}}}}",
             claim_template)});
  }

  std::string charge(std::string_view job, std::string_view resource) const {
    const auto pod_sets = workload(job)["status"]["admission"]["podSetAssignments"].items();
    return pod_sets.empty() ? "" : std::string(pod_sets.front()["resourceUsage"][resource].text());
  }
};

TEST_CASE("claims are charged by their count, and wait for quota or for their template") {
  DeviceLab lab;
  lab.claim("first", 1, "two");
  AWAIT(lab, lab.why_waiting("first").contains("there is no ResourceClaimTemplate"));
  CHECK(lab.condition("first", "QuotaReserved") == "False/Inadmissible");
  lab.add_template("two", "{deviceClassName: @-whole, count: 2}");
  AWAIT(lab, lab.runs("first", 1));
  CHECK(lab.charge("first", "gpus") == "2");

  lab.claim("second", 1, "two");
  AWAIT(lab, lab.why_waiting("second").contains("gpus"));
  // What is held stays charged, whatever becomes of its template.
  lab.remove(api::claim_templates, "two");
  lab.add_template("two", "{deviceClassName: @-whole, count: 3}");
  AWAIT(lab,
        lab.workload("second")["status"]["resourceRequests"].items().front()["resources"]["gpus"].text() ==
            "3");
  CHECK(lab.waits("second"));
  lab.end_pods("first");
  AWAIT(lab, lab.runs("second", 1));

  lab.add_template("all", "{deviceClassName: @-whole, allocationMode: All}");
  lab.add_template("unmapped", "{deviceClassName: other}");
  lab.claim("greedy", 1, "all");
  lab.claim("strange", 1, "unmapped");
  AWAIT(lab,
        lab.why_waiting("greedy").contains("`All`") && lab.why_waiting("strange").contains("does not map"));
}

TEST_CASE("a partition is charged the counter of the largest device that it could be given") {
  DeviceLab lab;
  lab.add_template("small", R"({deviceClassName: @-part, selectors: [{cel: {expression:
      'device.attributes["@.example.com"].profile.startsWith("1g")'}}]})");
  lab.claim("serve", 2, "small");
  AWAIT(lab, lab.why_waiting("serve").contains("have 0 to match"));
  lab.create(api::device_slices, "@", R"(
    spec:
      driver: @.example.com
      allNodes: true
      pool: {name: all, generation: 1, resourceSliceCount: 1}
      sharedCounters: [{name: card, counters: {memory: {value: 40Gi}}}]
      devices:
        - {name: a, attributes: {profile: {string: 1g.5gb}}, consumesCounters: [{counterSet: card, counters: {memory: {value: 5Gi}}}]}
        - {name: b, attributes: {profile: {string: 1g.10gb}}, consumesCounters: [{counterSet: card, counters: {memory: {value: 10Gi}}}]}
        - {name: c, attributes: {profile: {string: 7g.40gb}}, consumesCounters: [{counterSet: card, counters: {memory: {value: 40Gi}}}]})");
  AWAIT(lab, lab.runs("serve", 2));
  CHECK(Quantity::parse(lab.charge("serve", "gpu-memory")) == Quantity::parse("20Gi"));
  CHECK(lab.charge("serve", "gpus").empty());
}

TEST_CASE("an extended resource that a DeviceClass backs is charged once, under its mapped name") {
  DeviceLab lab;
  lab.submit({"plain", 1, "main", R"(
    spec: {template: {spec: {containers: [{name: main, image: none, resources: {limits: {example.com/@: 2}}}]}}})"});
  AWAIT(lab, lab.waits("plain"));
  lab.patch(api::device_classes, "@-whole", "spec: {extendedResourceName: example.com/@}");
  AWAIT(lab, lab.runs("plain", 1));
  CHECK(lab.charge("plain", "gpus") == "2");
  CHECK(lab.charge("plain", lab.expand("example.com/@")).empty());
}

}  // namespace
}  // namespace kueuec::testing
