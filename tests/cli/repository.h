#pragma once

#include <fmt/format.h>

#include "tests/cli/folder.h"

namespace kueuec::testing {

/// A base whose queue has 8 CPUs, and the overlays `east` and `west`. Only `west` has a patch, to 16.
class Repository : public Folder {
 public:
  Repository() {
    REQUIRE(run("rm policy.kq nodes.kq").status == 0);
    write("base/kustomization.yaml", "resources: [queues.yaml]\n");
    write("base/queues.yaml", queues("8"));
    write("overlays/east/kustomization.yaml", "resources: [../../base]\n");
    write("overlays/west/kustomization.yaml", "resources: [../../base]\npatches: [{path: more.yaml}]\n");
    write("overlays/west/more.yaml", queue("16"));
    write("inventory/east.kq", "nodes n { allocatable = { cpu: 8 } }\n");
    write("inventory/west.kq", "nodes n { allocatable = { cpu: 16 } }\n");
  }

  static std::string queue(std::string_view cpus) {
    return fmt::format(R"(apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: team
spec:
  namespaceSelector: {{}}
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: f
      resources:
      - name: cpu
        nominalQuota: {}
      - name: memory
        nominalQuota: 1Gi
)",
                       cpus);
  }

  static std::string queues(std::string_view cpus) {
    return queue(cpus) +
           "---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: ResourceFlavor\nmetadata:\n  name: f\n";
  }

  /// Each error of a `verify`, as `cluster:check@file`.
  std::string errors_of(std::string_view command) const {
    std::string errors;
    const Value report = json_of(fmt::format("{} --format json", command));
    for (const Value& result : report["results"].items()) {
      if (result["verdict"] == "violated" && result["level"] == "error")
        errors += fmt::format("{}:{}@{}", result["cluster"].text(), result["check"].text(),
                              result["location"]["file"].text());
    }
    return errors;
  }
};

}  // namespace kueuec::testing
