#include "runtime/controller/jobs/pod_maker.h"

#include <fmt/format.h>

#include "compiler/jobs/job.h"
#include "compiler/jobs/requests.h"
#include "runtime/controller/api/names.h"

namespace kueuec::controller {
namespace {

std::vector<PodSetSpec> pods_asked_by(const JobKind& kind, const Value& job) {
  Diagnostics ignored;
  const Field root(job, "", ignored);
  return to_spec(read_job(kind.description(), root, kind.find_pod_sets(root, Value())), Policy()).pod_sets;
}

}  // namespace

void PodMaker::hold(Value& job) const {
  const Value labels = job["metadata"]["labels"];
  for (std::size_t position = 0; const FoundPodSet& pod_set : find_quietly(job, Value())) {
    Value& pod_template = pod_set.path.make_in(job);
    pod_template.at("metadata").at("annotations").at(api::parent_annotation) = description().name;
    mark(pod_template, position++, labels);
  }
}

void PodMaker::copy_queue_labels(const Value& labels, Value& pod_template) {
  for (const std::string_view key : {queue_name_label, priority_class_label}) {
    if (!labels[key].is_null()) pod_template.at("metadata").at("labels").at(key) = labels[key];
  }
}

/// The pods of a group would all be deleted at once, where its user expects them to be replaced one by one.
std::string PodMaker::objection_to_edit(const Value& job, const Value& old) const {
  if (!makes_pod_groups() || kube::label_of(old, queue_name_label).empty()) return "";
  // Its template stays marked, so its pods would be gated for good.
  if (kube::label_of(job, queue_name_label).empty())
    return fmt::format("`{}` cannot be removed", queue_name_label);
  const auto is_alike = [](PodSetSpec a, const PodSetSpec& b) {
    if (a.count == 0 || b.count == 0) a.count = b.count;
    return a == b;
  };
  if (std::ranges::equal(pods_asked_by(*this, job), pods_asked_by(*this, old), is_alike)) return "";
  return "its pods are admitted as one group, so what they ask for cannot change, nor their number except to "
         "and from zero";
}

}  // namespace kueuec::controller
