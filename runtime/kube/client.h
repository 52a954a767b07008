#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/base/value.h"
#include "runtime/kube/event_loop.h"
#include "runtime/kube/meta/object.h"

namespace kueuec::kube {

enum class Outcome : std::uint8_t {
  Ok,
  NotFound,
  /// The object has changed since it was read, or one of that name exists already.
  Conflict,
  /// The history that a watch or a further page needs is no longer kept.
  Expired,
  /// The object breaks a rule of its kind.
  Invalid,
  /// Turned down for another reason, such as a missing permission.
  Refused,
  /// No answer, or a failure in the server. Only after this may a write have happened, or happen yet.
  Unknown,
};

struct Reply {
  Outcome outcome = Outcome::Ok;
  Value body;
  /// What went wrong. It can hold anybody's text.
  std::string message;
  /// How long the server has asked to be left alone.
  std::chrono::seconds retry_after{};

  bool ok() const { return outcome == Outcome::Ok; }
};

/// The server is told to give up on a request after this long. Watches last longer.
inline constexpr std::chrono::seconds request_timeout{30};

/// All objects of a kind, or just one.
struct Selection {
  Selection(const Resource& all_of) : resource(all_of) {}
  Selection(const Resource& one_of, std::string_view in_namespace, std::string_view named)
      : resource(one_of), namespace_name(in_namespace), name(named) {}

  Resource resource;
  std::string namespace_name;
  std::string name;
  /// A label selector, as `kubectl -l` takes one.
  std::string labels;
  /// A hint that only affects how much CPU its watch costs.
  bool changes_often = false;
  /// Between attempts to list or watch it.
  std::chrono::seconds longest_backoff{8};
};

/// The verbs of the Kubernetes API. Each returns at once, and its callback runs in a later turn of the loop.
class Client {
 public:
  using Done = std::function<void(Reply)>;
  using OnEvent = std::function<void(std::string_view type, Value object)>;

  explicit Client(EventLoop& loop) : loop_(&loop) {}

  /// For requests that are better made again than waited for. They queue behind no others.
  Client with_timeout(std::chrono::milliseconds timeout) const;

  EventLoop& loop() const { return *loop_; }

  void get(const Resource& resource, std::string_view namespace_name, std::string_view name, Done done);
  /// One page. `next` is the `continue` of the page before, if any.
  void list(const Selection& selection, std::size_t limit, std::string_view next, Done done);
  /// The changes after a version, and bookmarks. The server ends a watch within a minute, with `Ok`.
  void watch(const Selection& selection, std::string_view version, OnEvent on_event, Done done);

  void create(const Resource& resource, const Value& object, Done done);
  // These three conflict unless the server's object is still at the `resourceVersion` of this one.
  void update(const Resource& resource, const Value& object, Done done);
  void update_status(const Resource& resource, const Value& object, Done done);
  /// What the object owns is deleted afterwards, by the garbage collector.
  void remove(const Resource& resource, const Value& object, Done done);
  /// The same, but the object stays until what it owns has gone.
  void remove_after_dependents(const Resource& resource, const Value& object, Done done);
  /// A JSON merge patch, which names its object in its `metadata`.
  void patch(const Resource& resource, const Value& changes, Done done);
  void patch_status(const Resource& resource, const Value& changes, Done done);
  /// Server-side apply: `manager` takes the fields that `object` has, and gives up those that it lacks.
  void apply_status(const Resource& resource, const Value& object, std::string_view manager, Done done);

 private:
  HttpRequest request_for(std::string method, const Resource& resource, std::string_view path,
                          const Value& body = {}, std::string_view content_type = "application/json") const;
  void send_deletion(const Resource& resource, const Value& object, std::string_view propagation, Done done);
  void send(HttpRequest request, Done done, int attempt = 1);

  EventLoop* loop_;
  std::chrono::milliseconds timeout_ = request_timeout;
};

/// Turns the loop until a call has its reply: `wait_for(client, &Client::create, resource, object)`.
template <class Verb, class... Arguments>
Reply wait_for(Client& client, Verb verb, const Arguments&... arguments) {
  std::optional<Reply> answer;
  (client.*verb)(arguments..., [&](Reply reply) { answer = std::move(reply); });
  while (!answer) client.loop().turn(request_timeout);
  return std::move(*answer);
}

/// For a thread other than the loop's. It has the loop make a call, and waits a few seconds for the reply.
Reply call_from_thread(Client& client, std::function<void(Client&, Client::Done)> call);

}  // namespace kueuec::kube
