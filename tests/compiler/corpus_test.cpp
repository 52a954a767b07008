#include <catch2/catch_test_macros.hpp>

#include "compiler/base/json.h"
#include "compiler/kueue/writer.h"
#include "tests/compiler/loaded.h"
#include "tests/support/test_files.h"

namespace kueuec::testing {
namespace {

/// What an API server fills in, which output may state or leave out.
bool is_default(std::string_view key, const Value& value) {
  static const Value defaults = yaml(R"({queueingStrategy: BestEffortFIFO, stopPolicy: None, operator: Equal,
      whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor, reclaimWithinCohort: Never,
      withinClusterQueue: Never, policy: Never, weight: "1000000000"})");
  if (value == Value::object()) return key != "namespaceSelector";
  return value == Value("") || value == Value(Value::Array()) || value == defaults[key];
}

Value canonical(const Value& value) {
  if (!value.items().empty()) {
    Value items;
    for (const Value& item : value.items()) items.mutable_items().push_back(canonical(item));
    return items;
  }
  if (value.members().empty()) return value;
  constexpr auto quantities = spelled_as("nominalQuota", "borrowingLimit", "lendingLimit", "weight");
  Value::Object members;
  for (const Member& member : value.members()) {
    Value plain = std::ranges::contains(quantities, member.key)
                      ? Value(to_string(Quantity::parse(member.value.text()).value().nanos()))
                      : canonical(member.value);
    if (!is_default(member.key, plain)) members.push_back({member.key, std::move(plain)});
  }
  return Value::object(std::move(members));
}

/// Only the kinds that were sent to the server.
Value by_name(std::span<const Value> objects) {
  constexpr auto kinds = spelled_as("ClusterQueue", "Cohort", "ResourceFlavor", "LocalQueue",
                                    "WorkloadPriorityClass", "AdmissionCheck", "Topology");
  Value named = Value::object();
  for (const Value& object : objects) {
    if (!std::ranges::contains(kinds, object["kind"].text())) continue;
    const Value& meta = object["metadata"];
    named.at(to_json(Value::Array{object["kind"], meta["namespace"], meta["name"]})) =
        canonical(Value::object({{"spec", object["spec"]}, {"value", object["value"]}}));
  }
  return named;
}

void check_set(const std::filesystem::path& folder) {
  const Value expected = parse_json(contents_of(folder / "expected.json")).value();
  std::vector<std::string> files;
  for (const auto& file : list_folder(folder)) {
    if (file.extension() == ".yaml" || file.extension() == ".yml") files.push_back(file);
  }
  const Loaded loaded = load_paths(files);
  INFO(folder.string() << '\n' << loaded.messages());
  if (const std::string_view verdict = expected["verdict"].text(); verdict != "accepted") {
    // What only an older Kueue accepts is read, and is not written for this one.
    Diagnostics refusals;
    if (loaded.result) write_kueue_objects(*loaded.result, ContextObjects::Omit, refusals);
    CHECK((!loaded.result || refusals.has_errors()));
    CHECK(loaded.codes().contains("error[unrendered-template]") == (verdict == "template"));
    return;
  }
  const Value wanted = by_name(expected["objects"].items());
  // The server was not given the objects that are inside others.
  if (wanted.members().empty()) return;
  const Value emitted = by_name(loaded.emitted());
  CHECK(emitted.members().size() == wanted.members().size());
  for (const Member& object : wanted.members()) {
    INFO(object.key << "\nwanted " << to_json(object.value) << "\nemitted " << to_json(emitted[object.key]));
    CHECK(emitted[object.key] == object.value);
  }
}

}  // namespace

TEST_CASE("real manifests get the answer that a real API server gave") {
  int sets = 0;
  for (const auto& folder : list_folder(corpus_path("manifests"))) {
    if (!std::filesystem::exists(folder / "expected.json")) continue;
    check_set(folder);
    ++sets;
  }
  CHECK(sets > 0);
}

}  // namespace kueuec::testing
