#include "runtime/controller/webhooks/verifier_gate.h"

#include <thread>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "compiler/policy/normalize.h"
#include "runtime/controller/api/names.h"
#include "runtime/log/log.h"

namespace kueuec::controller {

using namespace std::chrono_literals;

void VerifierGate::set_inputs(PolicyInputs inputs) {
  const std::scoped_lock lock(inputs_mutex_);
  inputs_ = std::make_shared<const PolicyInputs>(std::move(inputs));
}

std::string VerifierGate::objection_to(const Value& object, const Value& old) {
  if (!old.is_null() && differ_at_most_in_stop(object, old)) return "";
  // A reason counts once, so that one which is left on an object does not open the gate for good.
  const std::string_view reason = kube::annotation_of(object, api::override_annotation);
  if (!reason.empty() && reason != kube::annotation_of(old, api::override_annotation)) {
    log::warning({object["kind"].text(), kube::key_of(object)}, "the verifier is overridden: {}", reason);
    return "";
  }

  const Inputs inputs = latest_inputs();
  std::string objection = inputs ? find_new_violations(*inputs, object) : "";
  if (objection.empty()) return "";

  // What was applied just before, such as a queue's flavor, may not have reached us yet.
  std::this_thread::sleep_for(1s);
  const Inputs later = latest_inputs();
  return later == inputs ? objection : find_new_violations(*later, object);
}

VerifierGate::Inputs VerifierGate::latest_inputs() {
  const std::scoped_lock lock(inputs_mutex_);
  return inputs_;
}

std::string VerifierGate::find_new_violations(const PolicyInputs& inputs, const Value& object) {
  const std::scoped_lock lock(verifying_);
  PolicyInputs changed = inputs;
  overlay(changed.live, read_live_object(object).value());
  std::map<std::string, std::string> violations = find_violations_(assemble(std::move(changed)));
  if (violations.empty()) return "";
  for (const auto& [name, message] : find_violations_(assemble(inputs))) violations.erase(name);
  if (violations.empty()) return "";

  const auto& [name, message] = *violations.begin();
  return fmt::format("the change brings {}. {}: {}. To make it anyway, give the annotation `{}` a new reason",
                     count_of(violations.size(), "new error"), name, message, api::override_annotation);
}

}  // namespace kueuec::controller
