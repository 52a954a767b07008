#include "runtime/kube/lease.h"

#include <algorithm>
#include <utility>

namespace kueuec::kube {
namespace {

constexpr std::string_view note_annotation = "kueuec/note-to-successor";

std::string_view holder_of(const Value& lease) { return lease["spec"]["holderIdentity"].text(); }

}  // namespace

Lease::Lease(const Client& client, LeaseTerms terms, std::string identity, Listener listener)
    // A request that hangs must leave time for another before the deadline.
    : client_(client.with_timeout(std::max(terms.renew_deadline / 3, std::chrono::milliseconds(1000)))),
      terms_(std::move(terms)),
      identity_(std::move(identity)),
      listener_(std::move(listener)) {
  tick();
}

Lease::State Lease::state() const {
  return state_ == State::Held && Clock::now() >= renewed_at_ + terms_.renew_deadline ? State::InDoubt
                                                                                      : state_;
}

std::string_view Lease::note() const { return annotation_of(object_, note_annotation); }

void Lease::leave_note(std::string note, std::function<void()> stored) {
  note_ = {std::move(note), std::move(stored)};
  if (state_ == State::Held && !has_request_in_flight_) write();
}

void Lease::release() {
  is_releasing_ = true;
  if (has_request_in_flight_) return;
  if (state_ == State::Held) {
    write();
  } else {
    state_ = State::Lost;
  }
}

void Lease::tick() {
  if (state_ == State::Lost) return;
  client_.loop().after(terms_.retry_period, [this] { tick(); });
  if (!has_request_in_flight_) state_ == State::Held ? write() : read();
}

void Lease::read() {
  has_request_in_flight_ = true;
  client_.get(leases, terms_.namespace_name, terms_.name, std::bind_front(&Lease::on_read, this));
}

void Lease::on_read(Reply reply) {
  has_request_in_flight_ = false;
  if (!reply.ok() && reply.outcome != Outcome::NotFound) {
    listener_.failed(reply);
    return;
  }
  const Value before = std::exchange(object_, reply.ok() ? std::move(reply.body) : Value());
  if (object_["spec"] != before["spec"]) seen_at_ = Clock::now();
  const std::string_view holder = holder_of(object_);
  const std::chrono::seconds duration(object_["spec"]["leaseDurationSeconds"].integer().value_or(0));
  // It can be ours without our knowing, if the reply to a write was lost.
  const bool is_ours = holder == identity_;
  if (!is_ours && (state_ == State::Held || is_releasing_)) {
    state_ = State::Lost;
  } else if (is_ours || holder.empty() || Clock::now() >= seen_at_ + duration) {
    write();
  } else if (holder != holder_of(before)) {
    listener_.held_by_another(holder);
  }
}

void Lease::write() {
  const std::string now = precise_time(std::chrono::system_clock::now());
  Value lease = object_.is_null() ? new_object(leases, terms_.namespace_name, terms_.name) : object_;
  if (note_) {
    lease.at("metadata").at("annotations").at(note_annotation) = note_->text;
    note_->is_on_its_way = true;
  }
  Value& spec = lease.at("spec");
  if (holder_of(object_) != identity_) {
    const std::int64_t transitions = spec["leaseTransitions"].integer().value_or(-1) + 1;
    spec.at("leaseTransitions") = transitions;
    spec.at("acquireTime") = now;
  }
  spec.at("holderIdentity") = is_releasing_ ? "" : identity_;
  spec.at("leaseDurationSeconds") = terms_.duration.count();
  spec.at("renewTime") = now;

  has_request_in_flight_ = true;
  const Client::Done done = std::bind_back(std::bind_front(&Lease::on_written, this), Clock::now());
  object_.is_null() ? client_.create(leases, lease, done) : client_.update(leases, lease, done);
}

void Lease::on_written(Reply reply, Clock::time_point sent) {
  has_request_in_flight_ = false;
  if (!reply.ok()) {
    const bool is_stale =
        reply.outcome == Outcome::Conflict || (reply.outcome == Outcome::NotFound && !object_.is_null());
    is_stale ? read() : listener_.failed(reply);
    return;
  }
  object_ = std::move(reply.body);
  renewed_at_ = sent;
  state_ = holder_of(object_) == identity_ ? State::Held : State::Lost;
  if (state_ == State::Lost) return;
  if (note_ && note_->is_on_its_way) std::exchange(note_, std::nullopt)->stored();
  if ((note_ || is_releasing_) && !has_request_in_flight_) write();
}

}  // namespace kueuec::kube
