#pragma once

#include <array>
#include <string_view>

#include "compiler/base/field.h"
#include "compiler/policy/workload.h"

namespace kueuec {

struct TemplatePart {
  std::string_view section;
  std::string_view key;
};

inline constexpr TemplatePart template_labels{"metadata", "labels"};
inline constexpr TemplatePart template_annotations{"metadata", "annotations"};
inline constexpr TemplatePart template_selector{"spec", "nodeSelector"};
inline constexpr TemplatePart template_tolerations{"spec", "tolerations"};
inline constexpr TemplatePart template_gates{"spec", "schedulingGates"};
/// What admission may add to.
inline constexpr std::array adjustable_parts{template_labels, template_annotations, template_selector,
                                             template_tolerations, template_gates};

/// Makes two templates agree on those.
void copy_adjustable_parts(const Value& from, Value& to);

/// A template with the labels, the annotations and the `spec` of a pod.
Value template_of(const Value& pod);

/// Reads the `spec` of a pod, or of a pod template.
PodTemplate read_pod_spec(const Field& spec);

Value write_pod_spec(const PodTemplate& pod);

}  // namespace kueuec
