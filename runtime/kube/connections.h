#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "runtime/kube/http.h"

namespace kueuec::kube {

/// The open connections of one server, each with a thread. There is a limit, and at the limit a newcomer
/// takes the place of one that keeps the server waiting.
class Connections {
 public:
  class Connection {
   public:
    int socket() const { return socket_; }
    /// In between, it is the server that keeps the client waiting.
    void begin_answer();
    void end_answer();

   private:
    friend Connections;

    /// From the first to be closed for a newcomer.
    enum class Stage : std::uint8_t { BeforeFirstRequest, BetweenRequests, Answering, Closing, Closed };

    void enter(Stage stage);

    Connections* owner_ = nullptr;
    int socket_ = -1;
    Stage stage_ = Stage::BeforeFirstRequest;
    Clock::time_point since_ = Clock::now();
    std::jthread thread_;
  };

  Connections() = default;
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  /// A request that has been read is still answered.
  ~Connections();

  /// Waits for room, and then has a new thread run `serve` and close the socket.
  void add(int socket, std::function<void(Connection&)> serve);

 private:
  void close_an_idle_one();

  std::mutex mutex_;
  std::condition_variable has_closed_;
  std::list<Connection> open_;
};

}  // namespace kueuec::kube
