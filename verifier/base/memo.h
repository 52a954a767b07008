#pragma once

#include <map>
#include <mutex>
#include <optional>

namespace kueuec::verifier {

/// Values that are worked out once, by whichever thread first needs them.
template <class Key, class Value>
class Memo {
 public:
  Value& get(const Key& key, auto work_out) {
    Entry& entry = find(key);
    std::call_once(entry.once, [&] { entry.value.emplace(work_out()); });
    return *entry.value;
  }

 private:
  struct Entry {
    std::once_flag once;
    std::optional<Value> value;
  };

  Entry& find(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return entries_[key];
  }

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace kueuec::verifier
