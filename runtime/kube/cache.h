#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>

#include "runtime/kube/backoff.h"
#include "runtime/kube/client.h"
#include "runtime/kube/packer.h"

namespace kueuec::kube {

enum class Change : std::uint8_t { Stored, Removed };

/// The objects of a selection, kept up to date by a list and then a watch. It may lag behind the server, but
/// it never goes back to an older version of an object.
///
/// It starts when it is made, and must last as long as its loop is turned.
class Cache final : public Lister {
 public:
  struct Listener {
    /// An object that gives way to another of the same name is first `Removed`.
    std::function<void(Change, const Value& object)> changed;
    /// A list or a watch failed, and will be tried again.
    std::function<void(const Reply&)> failed;
  };

  Cache(Client& client, Selection selection, Listener listener, std::size_t page_size = 100);

  const Resource& resource() const override { return selection_.resource; }
  /// Whether a whole list has been read.
  bool is_filled() const { return !version_.empty(); }
  /// How the last attempt to list it ended.
  Outcome list_outcome() const { return list_outcome_; }
  /// By `key_of`.
  auto keys() const { return std::views::keys(entries_); }
  /// It has no `managedFields`, which an update then leaves as they are.
  Object find(std::string_view key) const override;
  /// Empty if there is no such object.
  std::string_view version_at(std::string_view key) const;

  /// Takes in an object from the reply to a request, so that a writer sees its write before the watch does.
  void learn(Value object);

 private:
  struct Entry;
  struct Parsed {
    Entry* entry;
    Object object;
  };
  /// Only objects in recent use stay parsed. It has one form or both.
  struct Entry {
    std::string version;
    std::size_t uid_hash = 0;
    std::string packed;
    std::optional<std::list<Parsed>::iterator> parsed;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  void list(std::string_view next);
  void on_page(Reply reply);
  void adopt_list(std::string version);
  void watch();
  void on_event(std::string_view type, Value object);
  void on_watch_end(const Reply& reply, Clock::duration lasted);
  Entry entry_for(Value& object) const;
  Object use(Entry& entry) const;
  Object keep_parsed(Entry& entry, Value object) const;
  /// `object` is null if the entry has it packed.
  void store(std::string key, Entry entry, Value object = {});
  void store_if_later(Value object);
  void erase(Entries::iterator position);

  Client* client_;
  Selection selection_;
  Listener listener_;
  std::size_t page_size_;

  // Reading an object changes only the form that it is kept in.
  mutable Entries entries_;
  mutable Packer packer_;
  /// From the least recently used.
  mutable std::list<Parsed> recent_;
  /// Every change up to this version has been seen.
  std::string version_;
  Backoff backoff_;

  Outcome list_outcome_ = Outcome::Unknown;
  bool is_listing_ = false;
  /// The history moved on before the last page was read, and would again, so the list is read in one piece.
  bool have_pages_expired_ = false;
  /// The pages so far. They take effect together, so that nobody acts on half a list.
  Entries listed_;
  /// What was learned while listing, which alone can be later than the list.
  std::set<std::string, std::less<>> learned_;
};

}  // namespace kueuec::kube
