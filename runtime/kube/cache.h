#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "runtime/kube/backoff.h"
#include "runtime/kube/client.h"

namespace kueuec::kube {

enum class Change : std::uint8_t { Stored, Removed };

/// Every object of one kind, kept up to date by a list and then a watch. It may lag behind the server, but it
/// never goes back to an older version of an object.
///
/// It starts when it is made, and must last as long as its loop is turned.
class Cache {
 public:
  using Objects = std::map<std::string, Value, std::less<>>;

  struct Listener {
    /// An object that gives way to another of the same name is first `Removed`.
    std::function<void(Change, const Value& object)> changed;
    /// A list or a watch failed, and will be tried again.
    std::function<void(const Reply&)> failed;
  };

  Cache(Client& client, const Resource& resource, Listener listener, std::size_t page_size = 500);
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() = default;

  const Resource& resource() const { return resource_; }
  /// Whether a whole list has been read.
  bool is_filled() const { return !version_.empty(); }
  /// By `key_of`. They have no `managedFields`, which an update then leaves as they are.
  const Objects& objects() const { return objects_; }
  const Value* find(std::string_view key) const;

  /// Takes in an object from the reply to a request, so that a writer sees its write before the watch does.
  void learn(Value object);

 private:
  void list(std::string_view next);
  void on_page(Reply reply);
  void adopt_list(std::string version);
  void watch();
  void on_event(std::string_view type, Value object);
  void on_watch_end(const Reply& reply);
  Value tidied(Value object) const;
  void store(Value object);
  void store_if_later(Value object);
  void erase(Objects::iterator position);

  Client* client_;
  Resource resource_;
  Listener listener_;
  std::size_t page_size_;

  Objects objects_;
  /// Every change up to this version has been seen.
  std::string version_;
  Backoff backoff_;

  bool is_listing_ = false;
  /// The pages so far. They take effect together, so that nobody acts on half a list.
  Objects listed_;
  /// What was learned while listing, which alone can be later than the list.
  std::set<std::string, std::less<>> learned_;
};

}  // namespace kueuec::kube
