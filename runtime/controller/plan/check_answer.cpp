#include "runtime/controller/plan/check_answer.h"

#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/text.h"

namespace kueuec::controller {

std::optional<Write> answer_check(const ObservedState& observed, std::string_view name,
                                  const CheckAnswer& answer) {
  constexpr std::size_t max_message_bytes = 4096;
  const Value& before = entry_named((*observed.workload)["status"]["admissionChecks"], name);
  const std::string message = shortened(answer.message, max_message_bytes);
  const bool is_new_state = before["state"].text() != spell(answer.state);
  if (!is_new_state && (message.empty() || before["message"].text() == message)) return std::nullopt;

  Value workload = *observed.workload;
  entry_in(workload.at("status").at("admissionChecks"), "name", name) = Value::object(
      {{"name", name},
       {"state", spell(answer.state)},
       {"message", message},
       {"lastTransitionTime", is_new_state ? Value(observed.now.str()) : before["lastTransitionTime"]},
       {"retryCount", before["retryCount"]},
       {"requeueAfterSeconds", write_optional(answer.retry_after)},
       {"podSetUpdates", answer.pod_set_updates}});
  const std::string said =
      fmt::format("`{}` says {}{}{}", name, spell(answer.state), message.empty() ? "" : ": ", message);
  Write write{Write::Verb::UpdateStatus, &api::workloads, std::move(workload), "note that its check " + said};
  if (is_new_state)
    write.events.push_back(
        kube::Event::normal(write.object, "AdmissionCheckUpdated", "The admission check " + said));
  return write;
}

}  // namespace kueuec::controller
