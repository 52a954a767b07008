#include "runtime/controller/informers/pod_informer.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/owners.h"
#include "compiler/jobs/pod_group.h"
#include "runtime/controller/plan/compose.h"

namespace kueuec::controller {
namespace {

/// Empty for a pod that has none. A single pod is found as its Workload's job.
std::string home_of(const Value& pod, Ownership ownership, const JobKind* maker) {
  const std::string_view space = kube::namespace_of(pod);
  switch (ownership) {
    case Ownership::Group: return kube::key_of(space, pod_group_of(pod));
    case Ownership::Replica: {
      Diagnostics ignored;
      const JobKind::Replica replica =
          maker->replica_of(Field(pod, "Pod", ignored)["metadata"]["labels"].labels());
      return replica_home(space, replica.job_name, replica.index);
    }
    case Ownership::Maker: {
      const Value& owner = controller_of(pod);
      return kube::key_of(space, workload_name(maker->resource(), owner["name"].text(), owner["uid"].text()));
    }
    case Ownership::Marked: {
      const std::string_view first_slice = kube::annotation_of(pod, api::slice_name_annotation);
      return kube::key_of(
          space, first_slice.empty() ? kube::annotation_of(pod, api::workload_annotation) : first_slice);
    }
    default: return "";
  }
}

}  // namespace

kube::Cache& PodInformer::start() {
  if (!cache_) {
    kube::Selection all(api::pods);
    all.changes_often = true;
    cache_ = &watches_->add(all, kube::Need::Required, std::bind_front(&PodInformer::on_pod, this));
  }
  return *cache_;
}

std::vector<SharedPod> PodInformer::at(const std::string& home) const {
  const auto known = pods_.find(home);
  if (known == pods_.end()) return {};
  std::vector<SharedPod> pods(std::from_range, std::views::values(known->second));
  std::ranges::stable_sort(pods, {}, &Pod::created);
  return pods;
}

void PodInformer::on_pod(kube::Change change, const Value& object) {
  const std::string key = kube::key_of(object);
  if (const auto former = homes_.extract(key)) {
    const auto home = pods_.find(former.mapped());
    const SharedPod pod = home->second.extract(key).mapped();
    if (home->second.empty()) pods_.erase(home);
    listener_.member_changed(former.mapped(), *pod);
  }
  const Ownership ownership =
      change == kube::Change::Stored ? ownership_of(object, *settings_) : Ownership::None;
  const JobKind* maker = maker_of(object, *settings_);
  if (const std::string home = home_of(object, ownership, maker); !home.empty()) {
    homes_[key] = home;
    const SharedPod& pod = pods_[home][key] = std::make_shared<const Pod>(read_pod(object, ownership, maker));
    listener_.member_changed(home, *pod);
  }
  listener_.changed(change, object);
}

std::string replica_home(std::string_view namespace_name, std::string_view set_name, std::string_view index) {
  return fmt::format("{}/{}/{}", namespace_name, set_name, index);
}

}  // namespace kueuec::controller
