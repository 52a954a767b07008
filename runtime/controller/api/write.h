#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/controller/api/names.h"
#include "runtime/kube/meta/event.h"

namespace kueuec::controller {

/// One request, which is conditional on the version of the object that it was made from.
struct Write {
  enum class Verb : std::uint8_t {
    Create,
    Update,
    UpdateStatus,
    ApplyAdmission,
    Delete,
    DeleteAfterDependents
  };
  /// The writes whose failure has consequences beyond trying again.
  enum class Purpose : std::uint8_t { Other, Reserve, Start };

  Verb verb = Verb::Update;
  const kube::Resource* resource = nullptr;
  Value object;
  /// For the log, as an order: "start the job".
  std::string description;
  /// To be raised once it has succeeded.
  std::vector<kube::Event> events;
  Purpose purpose = Purpose::Other;
  /// Writes to other objects, which need not wait for this one.
  std::vector<Write> beside;
};

/// The first of them, with the rest `beside` it.
std::optional<Write> all_at_once(std::vector<Write> writes);

/// `object` with or without a finalizer, unless it is so already.
std::optional<Write> set_finalizer(const kube::Resource& resource, const Value& object, bool is_wanted,
                                   std::string_view finalizer = api::in_use_finalizer);

}  // namespace kueuec::controller
