#include "runtime/kube/connections.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <sys/socket.h>
#include <unistd.h>

namespace kueuec::kube {
namespace {

/// An API server opens one for each review that it has under way.
constexpr std::size_t max_connections = 512;
/// Time enough for a handshake and a request.
constexpr std::chrono::milliseconds idle_grace{500};
constexpr std::chrono::milliseconds room_poll{50};

}  // namespace

void Connections::Connection::begin_answer() { enter(Stage::Answering); }
void Connections::Connection::end_answer() { enter(Stage::BetweenRequests); }

void Connections::Connection::enter(Stage stage) {
  const std::scoped_lock lock(owner_->mutex_);
  if (stage_ == Stage::Closing) return;
  stage_ = stage;
  since_ = Clock::now();
}

Connections::~Connections() {
  std::unique_lock lock(mutex_);
  for (const Connection& connection : open_) {
    if (connection.stage_ != Connection::Stage::Closed) shutdown(connection.socket_, SHUT_RD);
  }
  lock.unlock();
  open_.clear();
}

void Connections::add(int socket, std::function<void(Connection&)> serve) {
  std::unique_lock lock(mutex_);
  while (true) {
    open_.remove_if([](const Connection& each) { return each.stage_ == Connection::Stage::Closed; });
    if (open_.size() < max_connections) break;
    close_an_idle_one();
    has_closed_.wait_for(lock, room_poll);
  }

  Connection& connection = open_.emplace_back();
  connection.owner_ = this;
  connection.socket_ = socket;
  connection.thread_ = std::jthread([this, &connection, serve = std::move(serve)] {
    serve(connection);
    const std::scoped_lock closing(mutex_);
    close(connection.socket_);
    connection.stage_ = Connection::Stage::Closed;
    has_closed_.notify_one();
  });
}

/// A client that has made requests may be writing its next just now, so those that never have go first.
void Connections::close_an_idle_one() {
  auto idle = open_ | std::views::filter([limit = Clock::now() - idle_grace](const Connection& each) {
                return each.stage_ <= Connection::Stage::BetweenRequests && each.since_ < limit;
              });
  const auto idlest = std::ranges::min_element(
      idle, {}, [](const Connection& each) { return std::pair(each.stage_, each.since_); });
  if (idlest == idle.end()) return;
  // Under a flood of silent newcomers, theirs is the turn once they have had their grace.
  if (idlest->stage_ == Connection::Stage::BetweenRequests &&
      std::ranges::count(open_, Connection::Stage::BeforeFirstRequest, &Connection::stage_) >
          std::ssize(open_) / 2)
    return;
  idlest->stage_ = Connection::Stage::Closing;
  shutdown(idlest->socket_, SHUT_RDWR);
}

}  // namespace kueuec::kube
