#include <catch2/catch_test_macros.hpp>
#include <llvm/ADT/StringExtras.h>

#include "tests/support/test_files.h"
#include "tests/verifier/verified.h"

namespace kueuec::testing {
namespace {

/// One side of a diff.
std::string without(llvm::StringRef diff, char mark) {
  std::string source = "flavor f\nresource gpu = \"nvidia.com/gpu\"\n";
  for (const llvm::StringRef line : llvm::split(diff, '\n')) {
    if (!line.empty() && line.front() != mark) source.append(line.drop_front()).push_back('\n');
  }
  return source;
}

TEST_CASE("the manual has an example of each check, which is violated, and a fix, which is proved") {
  const std::string page = contents_of(source_path("docs/reference/checks.md"));
  for (const std::string_view name : spellings(Check())) {
    INFO(name);
    const llvm::StringRef section =
        llvm::StringRef(page).split("\n## " + std::string(name) + '\n').second.split("\n## ").first;
    const llvm::StringRef diff = section.split("```diff\n").second.split("```").first;
    std::vector<verifier::Worker> workers;
    if (const llvm::StringRef worker = section.split("```kq\n").second.split("```").first; !worker.empty())
      workers.push_back({"west", Verified("flavor f\n" + worker.str()).policy()});
    const auto count = [&](char mark, verifier::Verdict verdict) {
      const Verified verified(without(diff, mark), "",
                              {.checks = {parse_spelling<Check>(name).value()}, .workers = workers});
      return std::ranges::count_if(verified.report().results, [&](const verifier::Result& result) {
        return result.verdict() == verdict &&
               (result.check != Check::NeverAdmitted || result.subject_kind != SubjectKind::Resource);
      });
    };
    CHECK(count('+', verifier::Verdict::Violated) > 0);
    CHECK(count('-', verifier::Verdict::Violated) == 0);
    CHECK(count('-', verifier::Verdict::Unknown) == 0);
  }
}

}  // namespace
}  // namespace kueuec::testing
