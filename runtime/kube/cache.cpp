#include "runtime/kube/cache.h"

#include <utility>

namespace kueuec::kube {

using namespace std::chrono_literals;

Cache::Cache(Client& client, Selection selection, Listener listener, std::size_t page_size)
    : client_(&client),
      selection_(std::move(selection)),
      listener_(std::move(listener)),
      page_size_(page_size),
      backoff_(100ms, selection_.longest_backoff) {
  list("");
}

Object Cache::find(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : use(found->second);
}

std::string_view Cache::version_at(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::string_view() : found->second.version;
}

void Cache::learn(Value object) {
  // A reply that the watch has overtaken could bring back an object that has since been deleted.
  if (!is_later(version_of(object), version_)) return;
  if (is_listing_) learned_.insert(key_of(object));
  store_if_later(std::move(object));
}

void Cache::list(std::string_view next) {
  if (next.empty()) {
    is_listing_ = true;
    listed_.clear();
    learned_.clear();
  }
  client_->list(selection_, have_pages_expired_ ? 0 : page_size_, next,
                [this](Reply reply) { on_page(std::move(reply)); });
}

void Cache::on_page(Reply reply) {
  if (reply.ok() && version_of(reply.body).empty()) {
    reply = {.outcome = Outcome::Unknown, .message = "the reply is not a Kubernetes list"};
  }
  list_outcome_ = reply.outcome;
  if (!reply.ok()) {
    have_pages_expired_ |= reply.outcome == Outcome::Expired;
    if (reply.outcome != Outcome::Expired) listener_.failed(reply);
    client_->loop().after(reply.retry_after + backoff_.next(), [this] { list(""); });
    return;
  }
  for (Value& item : reply.body.at("items").mutable_items()) {
    const std::string key = key_of(item);
    Entry& entry = listed_[key] = entry_for(item);
    // One that we have already is left empty, so that listing again takes little memory.
    if (entry.version != version_at(key)) entry.packed = packer_.pack(item);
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
  is_listing_ = have_pages_expired_ = false;
  // Otherwise the list wins even if it looks older, as it does after the server was restored from a backup.
  const auto is_ahead = [&](const std::string& key) {
    return learned_.contains(key) && is_later(version_at(key), version_);
  };
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto known = next++;
    if (!listed_.contains(known->first) && !is_ahead(known->first)) erase(known);
  }
  while (!listed_.empty()) {
    auto node = listed_.extract(listed_.begin());
    const std::string& key = node.key();
    if (!node.mapped().packed.empty() && version_at(key) != node.mapped().version && !is_ahead(key))
      store(std::move(node.key()), std::move(node.mapped()));
  }
}

void Cache::watch() {
  client_->watch(
      selection_, version_,
      [this](std::string_view type, Value object) { on_event(type, std::move(object)); },
      [this, start = Clock::now()](const Reply& reply) { on_watch_end(reply, Clock::now() - start); });
}

void Cache::on_event(std::string_view type, Value object) {
  backoff_.reset();
  version_ = version_of(object);
  if (type == "ADDED" || type == "MODIFIED") {
    store_if_later(std::move(object));
  } else if (type == "DELETED") {
    const auto known = entries_.find(key_of(object));
    if (known != entries_.end() && !is_later(known->second.version, version_)) erase(known);
  }
}

void Cache::on_watch_end(const Reply& reply, Clock::duration lasted) {
  if (reply.ok() && lasted > 10s) {
    backoff_.reset();
    watch();
    return;
  }
  if (!reply.ok() && reply.outcome != Outcome::Expired) listener_.failed(reply);
  // A broken connection or a busy server leaves our place in the history good. Any other error may not.
  const bool can_resume = reply.ok() || reply.body.is_null() || reply.outcome == Outcome::Refused;
  client_->loop().after(reply.retry_after + backoff_.next(),
                        [this, can_resume] { can_resume ? watch() : list(""); });
}

Cache::Entry Cache::entry_for(Value& object) const {
  // The items of a list of a built-in kind do not say what they are.
  object.at("apiVersion") = resource().api_version();
  object.at("kind") = resource().kind;
  return {std::string(version_of(object)), std::hash<std::string_view>()(uid_of(object))};
}

Object Cache::use(Entry& entry) const {
  if (!entry.parsed) return keep_parsed(entry, packer_.unpack(entry.packed));
  recent_.splice(recent_.end(), recent_, *entry.parsed);
  return recent_.back().object;
}

Object Cache::keep_parsed(Entry& entry, Value object) const {
  if (constexpr std::size_t max_parsed = 160; recent_.size() == max_parsed) {
    const Parsed& oldest = recent_.front();
    if (oldest.entry->packed.empty()) oldest.entry->packed = packer_.pack(*oldest.object);
    oldest.entry->parsed.reset();
    recent_.pop_front();
  }
  entry.parsed = recent_.emplace(recent_.end(), &entry, std::make_shared<const Value>(std::move(object)));
  return recent_.back().object;
}

void Cache::store(std::string key, Entry entry, Value object) {
  if (const auto known = entries_.find(key);
      known != entries_.end() && known->second.uid_hash != entry.uid_hash)
    erase(known);
  Entry& stored = entries_[std::move(key)];
  if (stored.parsed) recent_.erase(*stored.parsed);
  // Assigning would keep the room of the old text.
  std::swap(stored, entry);
  listener_.changed(Change::Stored,
                    *(object.is_null() ? use(stored) : keep_parsed(stored, std::move(object))));
}

void Cache::store_if_later(Value object) {
  std::string key = key_of(object);
  if (!is_later(version_of(object), version_at(key))) return;
  Entry entry = entry_for(object);
  store(std::move(key), std::move(entry), std::move(object));
}

void Cache::erase(Entries::iterator position) {
  const Object object = use(position->second);
  recent_.erase(*position->second.parsed);
  entries_.erase(position);
  listener_.changed(Change::Removed, *object);
}

}  // namespace kueuec::kube
