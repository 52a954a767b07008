// The check that asks cluster-autoscaler for nodes.

#include "compiler/base/owners.h"
#include "runtime/controller/api/conditions.h"
#include "tests/controller/all_kinds_lab.h"
#include "tests/controller/autoscaler.h"

namespace kueuec::testing {
namespace {

Value check_of(const Lab& lab, std::string_view job) {
  return controller::entry_named(lab.workload(job)["status"]["admissionChecks"], lab.expand("@"));
}

TEST_CASE("a Job starts once its nodes are provisioned, is sent to them, and gives them back") {
  AllKindsLab lab(4);
  lab.define_other_kinds();
  const Autoscaler autoscaler(lab, R"(, parameters: {zone: a, hours: '1'},
      podSetUpdates: {nodeSelector: [{key: block, valueFromProvisioningClassDetail: Block}]})");
  lab.submit({"train", 3, "main", "metadata: {annotations: {provreq.kueue.x-k8s.io/hours: '8'}}"});
  AWAIT(lab, !autoscaler.request("train").is_null());
  const Value request = autoscaler.request("train");
  CHECK(request["spec"]["parameters"] == yaml("{zone: a, hours: '8'}"));
  REQUIRE(request["spec"]["podSets"].items().size() == 1);
  const Value& lot = request["spec"]["podSets"].items().front();
  CHECK(lot["count"].integer() == 3);
  const auto pod_template = [&] { return lab.get(api::pod_templates, lot["podTemplateRef"]["name"].text()); };
  AWAIT(lab, controller_of(pod_template())["uid"].text() == kube::uid_of(request));
  CHECK(pod_template()["template"]["spec"]["nodeSelector"]["pool"].text() == lab.expand("@"));
  CHECK(lab.job("train")["spec"]["suspend"].is_true());

  autoscaler.say("train", "Provisioned");
  AWAIT(lab, lab.runs("train", 3));
  const Value started = lab.job("train")["spec"]["template"];
  CHECK(started["spec"]["nodeSelector"]["block"].text() == "b1");
  CHECK(kube::annotation_of(started, "autoscaling.x-k8s.io/consume-provisioning-request") ==
        kube::name_of(request));

  // Its pods hold the nodes by now.
  autoscaler.say("train", "BookingExpired");
  lab.end_pods("train");
  AWAIT(lab, lab.condition("train", "Finished") == "True/Succeeded" && autoscaler.request("train").is_null());
  CHECK(lab.condition("train", "Evicted").empty());
}

TEST_CASE("a request that fails or expires is made again after a pause, up to the limit") {
  AllKindsLab lab(1);
  lab.define_other_kinds();
  const Autoscaler autoscaler(lab, ", retryStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 1}");
  lab.submit({"train"});
  autoscaler.say("train", "Failed");
  autoscaler.say("train", "BookingExpired", 2);
  CHECK(autoscaler.request("train").is_null());
  autoscaler.say("train", "Failed", 3);
  AWAIT(lab,
        lab.workload("train")["spec"]["active"] == Value(false) && autoscaler.request("train", 3).is_null());
  CHECK(lab.pods_named("train").empty());
  AWAIT(lab, lab.has_event(lab.workload_name("train"), "AdmissionCheckRejected"));
}

TEST_CASE("a Job whose nodes are revoked is deactivated, and one that was preempted asks again") {
  AllKindsLab lab(1);
  lab.define_other_kinds();
  const Autoscaler autoscaler(lab, "");
  lab.submit({"train"});
  autoscaler.say("train", "Provisioned");
  AWAIT(lab, lab.runs("train", 1));
  const Value first = autoscaler.request("train");
  // It names no image, so no PodTemplate can be made for it.
  lab.block("urgent", 1);
  AWAIT(lab, lab.workload("urgent")["spec"]["active"] == Value(false));
  lab.remove(api::workloads, "urgent");
  AWAIT(lab, !autoscaler.request("train").is_null() &&
                 lab.condition("train", "QuotaReserved").starts_with("True"));
  CHECK(check_of(lab, "train")["state"].text() == "Pending");
  CHECK(kube::uid_of(autoscaler.request("train")) != kube::uid_of(first));

  autoscaler.say("train", "Provisioned");
  AWAIT(lab, lab.runs("train", 1));
  autoscaler.say("train", "CapacityRevoked");
  AWAIT(lab, lab.workload("train")["spec"]["active"] == Value(false) &&
                 lab.job("train")["spec"]["suspend"].is_true());
}

TEST_CASE("only pod sets with a managed resource are asked for, and those that are alike as one") {
  AllKindsLab lab(9);
  lab.define_other_kinds();
  const Autoscaler autoscaler(lab, ", managedResources: [cpu], podSetMergePolicy: IdenticalPodTemplates");
  lab.create(api::workloads, "mixed", R"(
    spec:
      queueName: main
      podSets:
        - {name: a, count: 1, template: &small {spec: {containers: [{name: c, image: none, resources: {limits: {cpu: 1}}}]}}}
        - {name: b, count: 5, template: {spec: {containers: [{name: c, image: none}]}}}
        - {name: c, count: 2, template: *small})");
  lab.create(api::workloads, "idle", R"(
    spec: {queueName: main, podSets: [{name: a, count: 1, template: {spec: {containers: [{name: c, image: none}]}}}]})");
  AWAIT(lab, !autoscaler.request("mixed").is_null() && lab.condition("idle", "Admitted") == "True/Admitted");
  const Value lots = autoscaler.request("mixed")["spec"]["podSets"];
  REQUIRE(lots.items().size() == 1);
  CHECK(lots.items().front()["count"].integer() == 3);
  CHECK(autoscaler.request("idle").is_null());
}

}  // namespace
}  // namespace kueuec::testing
