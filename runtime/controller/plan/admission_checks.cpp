#include "runtime/controller/plan/admission_checks.h"

#include <fmt/format.h>

namespace kueuec::controller {

std::expected<Value, std::string> settings_named(std::string_view name, const kube::Lister& live,
                                                 const Policy& policy) {
  const std::string_view kind = live.resource().kind;
  if (const CheckSettings* own = policy.find_settings(kind, name); own != nullptr && !own->meta.is_context)
    return own->spec;
  if (const kube::Object object = live.find(name)) return (*object)["spec"];
  return std::unexpected(fmt::format("The {} `{}` does not exist", kind, name));
}

std::expected<Value, std::string> settings_of(const AdmissionCheck& check, const kube::Lister& live,
                                              const Policy& policy) {
  const std::string_view kind = live.resource().kind;
  if (check.parameters["kind"].text() != kind || check.parameters["apiGroup"].text() != api::kueue_group)
    return std::unexpected(fmt::format("Its `parameters` must name a {}", kind));
  return settings_named(check.parameters["name"].text(), live, policy);
}

std::optional<Write> show_activity(const kube::Resource& kind, const Value& object, bool is_active,
                                   std::string_view reason, std::string message, Instant now) {
  std::string description =
      fmt::format("say that it is {}: {}", is_active ? "active" : "not active", message);
  Value shown = object;
  set_condition(shown.at("status"), object, {"Active", is_active, reason, std::move(message)}, now);
  if (shown == object) return std::nullopt;
  return Write{Write::Verb::UpdateStatus, &kind, std::move(shown), std::move(description)};
}

}  // namespace kueuec::controller
