#include "cli/checkout.h"

#include "compiler/base/program.h"

namespace kueuec::cli {
namespace {

namespace fs = std::filesystem;

std::expected<std::string, std::string> git(std::vector<std::string> arguments,
                                            std::vector<std::string> variables = {},
                                            std::string error_file = "") {
  arguments.insert(arguments.begin(), "git");
  return output_of({.command = std::move(arguments),
                    .variables = std::move(variables),
                    .error_file = std::move(error_file)})
      .transform([](const std::string& output) { return output.substr(0, output.find('\n')); })
      .transform_error([](const ProgramFailure& failure) { return "git " + failure.predicate; });
}

std::expected<std::string, std::string> tree_of(const std::string& revision) {
  return git({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{tree}"}, {}, "/dev/null");
}

}  // namespace

bool is_revision(const std::string& name) { return !name.empty() && tree_of(name).has_value(); }

Checkout::~Checkout() {
  std::error_code ignored;
  if (!home_.empty()) fs::current_path(home_, ignored);
}

std::expected<void, std::string> Checkout::enter(const std::string& revision) {
  const auto root = git({"rev-parse", "--show-toplevel"});
  const auto tree = root.and_then([&](const std::string&) { return tree_of(revision); });
  if (!tree) return std::unexpected(tree.error());
  auto scratch = TemporaryFolder::create();
  if (!scratch) return std::unexpected(scratch.error());
  scratch_.emplace(std::move(*scratch));
  root_ = *root;

  const fs::path copy = scratch_->path() / "files";
  const std::vector<std::string> variables = {"GIT_INDEX_FILE=" + (scratch_->path() / "index").string(),
                                              "GIT_LFS_SKIP_SMUDGE=1"};
  const auto written = git({"-C", *root, "read-tree", *tree}, variables).and_then([&](const std::string&) {
    return git({"-C", *root, "checkout-index", "--all", "--prefix=" + copy.string() + '/'}, variables);
  });
  if (!written) return std::unexpected(written.error());
  std::error_code error;
  home_ = fs::current_path(error);
  const fs::path here = (copy / home_.lexically_relative(root_)).lexically_normal();
  if (!error) fs::create_directories(here, error);
  if (!error) fs::current_path(here, error);
  if (error) return std::unexpected(error.message());
  return {};
}

std::string Checkout::outside(const std::string& path) const {
  return path == "-" ? path : (home_ / path).lexically_normal().string();
}

std::string Checkout::inside(const std::string& path) const {
  if (path == "-") return path;
  // Only the folder is resolved, since the file itself may be a link that the revision has too.
  std::error_code ignored;
  const fs::path whole = outside(path);
  const fs::path real =
      path.starts_with('/') ? fs::weakly_canonical(whole.parent_path(), ignored) / whole.filename() : whole;
  const fs::path from_top = real.lexically_relative(root_);
  return from_top.empty() || *from_top.begin() == ".." ? whole.string()
                                                       : real.lexically_relative(home_).string();
}

std::string Checkout::from_root(const std::string& path) const {
  return (root_ / path).lexically_relative(home_);
}

bool Checkout::has_submodules() const {
  std::error_code ignored;
  return fs::exists(scratch_->path() / "files" / ".gitmodules", ignored);
}

}  // namespace kueuec::cli
