#include "runtime/kube/event_recorder.h"

#include <algorithm>
#include <utility>

#include <llvm/ADT/StringRef.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/text.h"
#include "runtime/log/log.h"

namespace kueuec::kube {
namespace {

constexpr std::size_t max_waiting = 500;
constexpr std::size_t max_requests = 4;
constexpr std::size_t max_note_bytes = 1024;
/// Leaves room for a dot and a time within the longest name.
constexpr std::size_t max_stem_length = 230;

}  // namespace

void EventRecorder::raise(Event event) {
  waiting_.emplace_back(std::move(event), std::chrono::system_clock::now());
  if (waiting_.size() <= max_waiting) return;
  const auto shed =
      std::ranges::find(waiting_, false, [](const Raised& each) { return each.event.is_warning; });
  waiting_.erase(shed == waiting_.end() ? waiting_.begin() : shed);
  ++lost_;
}

Clock::duration EventRecorder::advance() {
  for (; !waiting_.empty() && requests_in_flight_ < max_requests; waiting_.pop_front()) {
    if (const Clock::duration delay = rate_limiter_.delay(); delay.count() > 0) return delay;
    rate_limiter_.note_write();
    ++requests_in_flight_;
    client_->create(events.metadata_only(), to_object(waiting_.front()), [this](const Reply& reply) {
      --requests_in_flight_;
      if (!reply.ok()) ++lost_;
      if (!std::exchange(is_failing_, !reply.ok()) && is_failing_)
        log::warning("cannot record events: {}", reply.message);
    });
  }
  return until_woken;
}

Value EventRecorder::to_object(const Raised& raised) const {
  const Event& event = raised.event;
  const std::string_view space = namespace_in(event.key);
  const std::string_view name = name_in(event.key);
  const std::string_view stem = llvm::StringRef(name).take_front(max_stem_length).rtrim(".-");
  Value object = new_object(events, space.empty() ? "default" : space,
                            fmt::format("{}.{:x}", stem, raised.time.time_since_epoch().count()));
  object.at("regarding") = Value::object({{"apiVersion", event.api_version},
                                          {"kind", event.kind},
                                          {"namespace", unless_empty(space)},
                                          {"name", name},
                                          {"uid", event.uid}});
  object.at("eventTime") = precise_time(raised.time);
  object.at("reportingController") = controller_;
  object.at("reportingInstance") = identity_;
  object.at("type") = event.is_warning ? "Warning" : "Normal";
  object.at("reason") = event.reason;
  object.at("action") = event.reason;
  object.at("note") = shortened(event.message, max_note_bytes);
  return object;
}

}  // namespace kueuec::kube
