#include "runtime/controller/plan/remote_copies.h"

#include <fmt/format.h>

#include "compiler/jobs/job.h"
#include "runtime/controller/api/names.h"

namespace kueuec::controller {
namespace {

/// Owners, finalizers and identities mean something only on their own cluster.
Value bare_copy(const Value& object, std::string_view origin) {
  const Value& metadata = object["metadata"];
  Value copy = Value::object({{"apiVersion", object["apiVersion"]},
                              {"kind", object["kind"]},
                              {"metadata", Value::object({{"name", metadata["name"]},
                                                          {"namespace", metadata["namespace"]},
                                                          {"labels", metadata["labels"]},
                                                          {"annotations", metadata["annotations"]}})},
                              {"spec", object["spec"]}});
  copy.at("metadata").at("labels").at(api::origin_label) = origin;
  copy.at("metadata").at("annotations").erase(api::fence_annotation);
  return copy;
}

}  // namespace

std::string why_not_dispatched(const ObservedState& observed) {
  if (!observed.job) return "it is not for a job of a kind that this controller runs";
  return observed.kind->why_not_dispatched(*observed.job);
}

Value copy_of_workload(const Value& workload, std::string_view origin) {
  Value copy = bare_copy(workload, origin);
  copy.at("metadata").at("labels").erase(api::job_uid_label);
  return copy;
}

Value copy_of_job(const JobKind& kind, const Value& job, std::string_view workload_name,
                  std::string_view origin) {
  Value copy = bare_copy(job, origin);
  Value& metadata = copy.at("metadata");
  metadata.at("annotations").at(api::prebuilt_workload_key) = workload_name;
  // Older versions of Kueue look only at the label.
  if (constexpr std::size_t longest_label = 63; workload_name.size() <= longest_label)
    metadata.at("labels").at(api::prebuilt_workload_key) = workload_name;
  kind.adapt_for_worker(copy);
  return copy;
}

}  // namespace kueuec::controller
