#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

namespace kueuec::testing {

/// The queue `team`, for the namespace and the LocalQueue of that name.
inline constexpr std::string_view team_policy = R"(flavor f
  queue team { namespaces = ["team"]; quota f { cpu = 64; "nvidia.com/gpu" = 16 } }
)";

/// `more` goes on inside its `spec`.
inline std::string template_asking(std::string_view limits, std::string_view more = "") {
  return fmt::format("{{spec: {{containers: [{{name: c, resources: {{limits: {{{}}}}}}}], {}}}}}", limits,
                     more);
}

/// `type` is its `apiVersion` and `kind`. It is `team/train`, and names no queue if `queue` is empty.
inline std::string job_manifest(std::string_view type, std::string_view spec,
                                std::string_view queue = "team") {
  return fmt::format(
      "---\n{{{}, metadata: {{name: train, namespace: team, labels: {{{}{}}}}}, spec: {{{}}}}}\n", type,
      queue.empty() ? "" : "kueue.x-k8s.io/queue-name: ", queue, spec);
}

inline std::string batch_job(int pods, std::string_view limits, std::string_view queue = "team",
                             std::string_view more = "") {
  return job_manifest("apiVersion: batch/v1, kind: Job",
                      fmt::format("parallelism: {}, template: {}", pods, template_asking(limits, more)),
                      queue);
}

/// So many pods of each template.
inline std::string job_set_of(int leaders, std::string_view leader, int workers, std::string_view worker) {
  return job_manifest(
      "apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet",
      fmt::format("replicatedJobs: [{{name: a, replicas: {}, template: {{spec: {{template: {}}}}}}}, {{name: "
                  "b, replicas: {}, template: {{spec: {{template: {}}}}}}}]",
                  leaders, template_asking(leader), workers, template_asking(worker)));
}

}  // namespace kueuec::testing
