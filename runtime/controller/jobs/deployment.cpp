#include "runtime/controller/api/names.h"
#include "runtime/controller/jobs/kinds.h"
#include "runtime/controller/jobs/pod_maker.h"

namespace kueuec::controller {
namespace {

class Deployment final : public PodMaker {
 public:
  using PodMaker::PodMaker;

  bool has_workloads() const override { return false; }

 protected:
  void mark(Value& pod_template, std::size_t /*position*/, const Value& labels) const override {
    copy_queue_labels(labels, pod_template);
    pod_template.at("metadata").at("labels").at(api::managed_key) = "true";
  }
};

}  // namespace

SharedKind make_deployment(KindDescription description) {
  return std::make_shared<const Deployment>(std::move(description));
}

}  // namespace kueuec::controller
