#include "runtime/controller/reconcilers/fence.h"

#include <utility>

#include "compiler/base/json.h"
#include "runtime/controller/api/names.h"
#include "runtime/log/log.h"

namespace kueuec::controller {
namespace {

using namespace std::chrono_literals;

/// Several times the writes that can be under way, and far below what an annotation can hold.
constexpr std::size_t max_intents = 128;

}  // namespace

Fence::Fence(kube::Client& client, kube::Lease& lease) : client_(&client), lease_(&lease) {
  const Value note = parse_json(lease.note()).value_or(Value());
  unsettled_ = note.members().size();
  for (const Member& intent : note.members())
    settle(intent.key, std::string(intent.value.text()), {100ms, 5s});
}

void Fence::settle(const std::string& key, const std::string& version, kube::Backoff backoff) {
  Value change = kube::new_object(api::workloads, kube::namespace_in(key), kube::name_in(key));
  change.at("metadata").at("resourceVersion") = version;
  change.at("metadata").at("annotations").at(api::fence_annotation) = version;
  client_->patch(
      api::workloads.metadata_only(), change,
      [this, key, version, backoff](const kube::Reply& reply) mutable {
        using kube::Outcome;
        if (reply.ok() || reply.outcome == Outcome::Conflict || reply.outcome == Outcome::NotFound) {
          --unsettled_;
          return;
        }
        log::warning({api::workloads.kind, key},
                     "nothing is admitted until the last leader's write to it is ruled out: {}",
                     reply.message);
        const std::chrono::milliseconds delay = backoff.next();
        client_->loop().after(delay, [this, key, version, backoff] { settle(key, version, backoff); });
      });
}

bool Fence::clears(const std::string& key, std::string_view version) {
  if (const auto known = intents_.find(key); known != intents_.end() && known->second.version == version)
    return known->second.stage == Intent::Stage::Noted;
  if (intents_.size() >= max_intents && !intents_.contains(key)) {
    turned_away_.push(key);
    return false;
  }
  intents_[key] = {std::string(version)};
  has_news_ = true;
  return false;
}

void Fence::forget(const std::string& key) { intents_.erase(key); }

void Fence::flush() {
  // Waiting until half is free makes for fewer notes.
  if (intents_.size() <= max_intents / 2) {
    for (std::size_t room = max_intents - intents_.size(); room > 0 && !turned_away_.empty(); --room)
      to_ask_again_.push(turned_away_.pop());
  }
  if (is_writing_ || !std::exchange(has_news_, false)) return;
  Value::Object note;
  note.reserve(intents_.size());
  for (auto& [key, intent] : intents_) {
    note.emplace_back(key, intent.version);
    intent.stage = std::max(intent.stage, Intent::Stage::OnItsWay);
  }
  is_writing_ = true;
  lease_->leave_note(to_json(std::move(note)), [this] { on_noted(); });
}

void Fence::on_noted() {
  is_writing_ = false;
  for (auto& [key, intent] : intents_) {
    if (intent.stage != Intent::Stage::OnItsWay) continue;
    intent.stage = Intent::Stage::Noted;
    to_ask_again_.push(key);
  }
}

}  // namespace kueuec::controller
