#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/kube/client.h"
#include "runtime/kube/meta/lease_terms.h"

namespace kueuec::kube {

inline constexpr Resource leases{"coordination.k8s.io", "v1", "leases", "Lease"};

/// Leader election, by the rules that client-go follows, so that a Go program can be the rival.
///
/// It starts when it is made, and must last as long as its loop is turned.
class Lease {
 public:
  enum class State : std::uint8_t {
    Waiting,
    Held,
    /// We could not renew it in time. If we still can, nobody else has led, and it is `Held` again.
    InDoubt,
    /// Somebody else has had it, or we gave it up. This is final.
    Lost,
  };

  struct Listener {
    std::function<void(const Reply&)> failed;
    std::function<void(std::string_view holder)> held_by_another;
  };

  /// No other process may ever have had this `identity`.
  Lease(const Client& client, LeaseTerms terms, std::string identity, Listener listener);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() = default;

  State state() const;
  /// Whether it has been read, or written, at all.
  bool has_been_seen() const { return !object_.is_null(); }

  /// What a holder last left for its successor.
  std::string_view note() const;
  /// Calls `stored` once any later holder is sure to find this note or a later one. A second call before that
  /// replaces both.
  void leave_note(std::string note, std::function<void()> stored);

  /// Lets a rival take over at once. It is `Lost` when that is done.
  void release();

 private:
  struct Note {
    std::string text;
    std::function<void()> stored;
    bool is_on_its_way = false;
  };

  void tick();
  void read();
  void on_read(Reply reply);
  void write();
  void on_written(Reply reply, Clock::time_point sent);

  Client client_;
  LeaseTerms terms_;
  std::string identity_;
  Listener listener_;

  State state_ = State::Waiting;
  Value object_;
  /// When we first saw this version of it. Only our own clock is ever trusted.
  Clock::time_point seen_at_;
  Clock::time_point renewed_at_;
  bool has_request_in_flight_ = false;
  bool is_releasing_ = false;
  std::optional<Note> note_;
};

}  // namespace kueuec::kube
