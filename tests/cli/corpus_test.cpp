#include <algorithm>
#include <set>

#include <catch2/catch_test_macros.hpp>

#include "compiler/base/json.h"
#include "tests/support/shell.h"

namespace kueuec::testing {
namespace {

/// The sets are flattened, so their kustomizations and charts cannot be rendered.
Finished verify_files(const std::filesystem::path& set, std::string_view options = "") {
  return shell(set, std::string("kueuec verify *.y*ml ").append(options));
}

TEST_CASE("a real outage is named, and its fix passes") {
  const std::filesystem::path manifests = corpus_path("manifests");
  const Finished outage = verify_files(manifests / "konflux-stg-rh01-outage");
  CHECK(outage.status == 1);
  CHECK(outage.output.contains("it needs AdmissionCheck `static-admission`, which is not defined"));
  CHECK(verify_files(manifests / "konflux-stg-rh01-fixed").status == 0);
}

TEST_CASE("on real manifests, the only errors are the names that Kueue too found missing") {
  for (const std::filesystem::path& set : list_folder(corpus_path("manifests"))) {
    if (!std::filesystem::exists(set / "expected.json")) continue;
    const Value expected = parse_json(contents_of(set / "expected.json")).value();
    if (expected["verdict"] != "accepted" || expected["objects"].items().empty()) continue;
    INFO(set);
    std::set<std::string_view> dangling;
    for (const Member& queue : expected["inactive"].members()) {
      if (queue.value["reason"].text().ends_with("NotFound")) dangling.insert(queue.key);
    }

    const Finished verified = verify_files(set, "--format json");
    CHECK(verified.status == (dangling.empty() ? 0 : 1));
    const Value report = parse_json(verified.output).value();
    std::set<std::string_view> errors;
    for (const Value& result : report["results"].items()) {
      if (result["level"] == "error" && result["verdict"] != "proved" && result["subjectKind"] == "queue")
        errors.insert(result["subject"].text());
    }
    CHECK(errors == dangling);
    CHECK(std::ranges::count(verify_files(set).output, '\n') <= 40);
  }
}

TEST_CASE("real sets for provisioning, devices and MultiKueue verify with nothing unread or unmodelled") {
  for (const char* set : {"gke-multikueue-dws", "gke-dws-and-reservation", "kueue-dra-counter",
                          "vllm-tpu-ci-manager", "vllm-tpu-ci-multikueue", "vllm-tpu-ci-worker"}) {
    const Finished verified = shell(corpus_path("manifests") / set, "kueuec verify --format json *.yaml");
    INFO(set << verified.messages);
    CHECK(verified.messages.empty());
    CHECK(verified.output.contains("\"verdict\""));
    CHECK_FALSE(verified.output.contains("\"unknown\""));
  }
}

TEST_CASE("the real manifest sets are imported, in at most half their lines") {
  std::size_t imported_lines = 0;
  std::size_t manifest_lines = 0;
  for (const std::filesystem::path& set : list_folder(corpus_path("manifests"))) {
    if (!std::filesystem::is_directory(set)) continue;
    const Finished manifests = shell(set, "kueuec compile . --no-verify --emit kueue");
    if (manifests.status != 0) continue;
    const Finished imported = shell(set, "kueuec import .");
    INFO(set << imported.messages);
    CHECK(imported.status == 0);
    imported_lines += std::ranges::count(imported.output, '\n');
    manifest_lines += std::ranges::count(manifests.output, '\n');
  }
  CHECK(2 * imported_lines < manifest_lines);
}

}  // namespace
}  // namespace kueuec::testing
