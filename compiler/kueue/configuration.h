#pragma once

#include "compiler/base/diagnostic.h"
#include "compiler/base/value.h"
#include "compiler/policy/policy.h"

namespace kueuec {

inline constexpr std::string_view configuration_group = "config.kueue.x-k8s.io";

/// What `integrations.frameworks` may list.
inline constexpr auto kueue_frameworks = spelled_as(
    "batch/job", "deployment", "jobset.x-k8s.io/jobset", "kubeflow.org/jaxjob", "kubeflow.org/mpijob",
    "kubeflow.org/paddlejob", "kubeflow.org/pytorchjob", "kubeflow.org/tfjob", "kubeflow.org/xgboostjob",
    "leaderworkerset.x-k8s.io/leaderworkerset", "pod", "ray.io/raycluster", "ray.io/rayjob",
    "ray.io/rayservice", "sparkoperator.k8s.io/sparkapplication", "statefulset",
    "trainer.kubeflow.org/trainjob", "workload.codeflare.dev/appwrapper");

bool is_configuration(const Value& document);

/// Reads the controller's configuration file, of v1beta1 or v1beta2.
void read_configuration(const Value& document, Policy& policy, Diagnostics& diagnostics);

/// A v1beta2 Configuration with just the settings that change decisions.
Value write_configuration(const Configuration& configuration);

}  // namespace kueuec
