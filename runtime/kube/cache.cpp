#include "runtime/kube/cache.h"

#include <iterator>
#include <utility>

namespace kueuec::kube {

using namespace std::chrono_literals;

Cache::Cache(Client& client, const Resource& resource, Listener listener, std::size_t page_size)
    : client_(&client),
      resource_(resource),
      listener_(std::move(listener)),
      page_size_(page_size),
      backoff_(100ms, 15s) {
  list("");
}

const Value* Cache::find(std::string_view key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : &found->second;
}

void Cache::learn(Value object) {
  // A reply that the watch has overtaken could bring back an object that has since been deleted.
  if (!is_later(version_of(object), version_)) return;
  if (is_listing_) learned_.insert(key_of(object));
  store_if_later(tidied(std::move(object)));
}

void Cache::list(std::string_view next) {
  if (next.empty()) {
    is_listing_ = true;
    listed_.clear();
    learned_.clear();
  }
  client_->list(resource_, page_size_, next, [this](Reply reply) { on_page(std::move(reply)); });
}

void Cache::on_page(Reply reply) {
  if (reply.ok() && version_of(reply.body).empty()) {
    reply = {.outcome = Outcome::Unknown, .message = "the reply is not a Kubernetes list"};
  }
  if (!reply.ok()) {
    if (reply.outcome != Outcome::Expired) listener_.failed(reply);
    client_->loop().after(backoff_.next(), [this] { list(""); });
    return;
  }
  for (Value& item : reply.body.at("items").mutable_items()) {
    std::string key = key_of(item);
    listed_.insert_or_assign(std::move(key), tidied(std::move(item)));
  }
  if (const std::string_view next = reply.body["metadata"]["continue"].text(); !next.empty()) {
    list(next);
    return;
  }
  adopt_list(std::string(version_of(reply.body)));
  watch();
}

void Cache::adopt_list(std::string version) {
  version_ = std::move(version);
  is_listing_ = false;
  // Otherwise the list wins even if it looks older, as it does after the server was restored from a backup.
  const auto is_ahead = [&](const std::string& key) {
    return learned_.contains(key) && objects_.contains(key) && is_later(version_of(*find(key)), version_);
  };
  for (auto next = objects_.begin(); next != objects_.end();) {
    const auto known = next++;
    if (!listed_.contains(known->first) && !is_ahead(known->first)) erase(known);
  }
  for (auto& [key, object] : std::exchange(listed_, {})) {
    const Value* known = find(key);
    if (!known || (version_of(*known) != version_of(object) && !is_ahead(key))) store(std::move(object));
  }
}

void Cache::watch() {
  client_->watch(
      resource_, version_, [this](std::string_view type, Value object) { on_event(type, std::move(object)); },
      [this](const Reply& reply) { on_watch_end(reply); });
}

void Cache::on_event(std::string_view type, Value object) {
  backoff_.reset();
  version_ = version_of(object);
  if (type == "ADDED" || type == "MODIFIED") {
    store_if_later(tidied(std::move(object)));
  } else if (type == "DELETED") {
    const auto known = objects_.find(key_of(object));
    if (known != objects_.end() && !is_later(version_of(known->second), version_)) erase(known);
  }
}

void Cache::on_watch_end(const Reply& reply) {
  if (!reply.ok() && reply.outcome != Outcome::Expired) listener_.failed(reply);
  // A broken connection or a busy server leaves our place in the history good. Any other error may not.
  const bool can_resume = reply.ok() || reply.body.is_null() || reply.outcome == Outcome::Refused;
  client_->loop().after(backoff_.next(), [this, can_resume] { can_resume ? watch() : list(""); });
}

Value Cache::tidied(Value object) const {
  object.at("metadata").erase("managedFields");
  // The items of a list of a built-in kind do not say what they are.
  object.at("apiVersion") = resource_.api_version();
  object.at("kind") = resource_.kind;
  return object;
}

void Cache::store(Value object) {
  std::string key = key_of(object);
  const auto known = objects_.find(key);
  if (known != objects_.end() && uid_of(known->second) != uid_of(object)) erase(known);
  const Value& stored = objects_.insert_or_assign(std::move(key), std::move(object)).first->second;
  listener_.changed(Change::Stored, stored);
}

void Cache::store_if_later(Value object) {
  const Value* known = find(key_of(object));
  if (!known || is_later(version_of(object), version_of(*known))) store(std::move(object));
}

void Cache::erase(Objects::iterator position) {
  listener_.changed(Change::Removed, objects_.extract(position).mapped());
}

}  // namespace kueuec::kube
