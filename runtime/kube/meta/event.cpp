#include "runtime/kube/meta/event.h"

#include "runtime/kube/meta/object.h"

namespace kueuec::kube {

Event Event::normal(const Value& object, std::string reason, std::string message) {
  return {std::string(object["apiVersion"].text()),
          std::string(object["kind"].text()),
          key_of(object),
          std::string(uid_of(object)),
          std::move(reason),
          std::move(message)};
}

Event Event::warning(const Value& object, std::string reason, std::string message) {
  Event event = normal(object, std::move(reason), std::move(message));
  event.is_warning = true;
  return event;
}

}  // namespace kueuec::kube
