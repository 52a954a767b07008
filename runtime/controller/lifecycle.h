#pragma once

// The next step for one Workload and its job, as a pure function of how they stand.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/table/table.h"
#include "runtime/controller/bookkeeper.h"
#include "runtime/controller/job_kind.h"

namespace kueuec::controller {

struct Situation {
  /// Both are null if the Workload does not exist.
  const Value* workload = nullptr;
  const WorkloadObject* object = nullptr;
  /// Why the Workload cannot be understood, if it cannot.
  std::string defect;

  /// Null if the Workload is for no job of a kind that we run.
  const JobKind* kind = nullptr;
  /// With a `kind`, null if the job is gone.
  const Value* job = nullptr;
  /// Since when the namespace has been known to have a default LocalQueue, if it has one.
  std::optional<Instant> default_queue_since;
  /// The API server's reason, if it has just found the job invalid as it was to be started.
  std::string start_refusal;

  Verdict verdict;
  Instant now;
};

/// One request, which is conditional on the version of the object that it was made from.
struct Write {
  enum class Verb : std::uint8_t { Create, Update, UpdateStatus, Delete };
  /// The writes whose failure has consequences beyond trying again.
  enum class Purpose : std::uint8_t { Other, Reserve, Start };

  Verb verb = Verb::Update;
  const kube::Resource* resource = nullptr;
  Value object;
  /// For the log, as an order: "start the job".
  std::string description;
  Purpose purpose = Purpose::Other;
};

struct Step {
  std::optional<Write> write;
  /// When something will be due even if no object changes.
  std::optional<Instant> look_again;
  /// What the objects ask for and do not get.
  std::vector<std::string> warnings;
};

Step next_step(const Situation& situation, const Policy& policy, const Table& table);

/// How the bookkeeper must see the same situation.
Bookkeeper::Sighting sighting_of(const Situation& situation);

}  // namespace kueuec::controller
