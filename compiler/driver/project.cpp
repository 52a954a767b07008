#include "compiler/driver/project.h"

#include <filesystem>

#include <fmt/format.h>

#include "compiler/base/label_fields.h"
#include "compiler/base/yaml.h"
#include "compiler/kueue/version_needs.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view project_version_key = "kueuecProject";
constexpr std::size_t max_clusters = 256;

struct PathList {
  std::string_view key;
  std::vector<std::string> ClusterInputs::* member;
};
constexpr auto path_lists = std::to_array<PathList>({{"paths", &ClusterInputs::paths},
                                                     {"nodes", &ClusterInputs::nodes},
                                                     {"samples", &ClusterInputs::samples},
                                                     {"context", &ClusterInputs::context},
                                                     {"values", &ClusterInputs::values_files}});

class ProjectReader {
 public:
  ProjectReader(fs::path folder, const FileView& view) : folder_(std::move(folder)), view_(view) {}

  /// What the top level says of all clusters, or an entry of one. It may also have `own_keys`.
  ClusterInputs read(const Field& field, std::vector<std::string_view> own_keys) const {
    ClusterInputs cluster;
    for (const auto& [key, member] : path_lists) {
      own_keys.push_back(key);
      const Field list = field[key];
      for (const Field& item : list.value().type() == Value::Type::String ? std::vector{list} : list.items())
        (cluster.*member).push_back(read_path(item));
    }
    own_keys.append_range(spelled_as("set", "history", "baseline", "kueueVersion"));
    field.allow_only(own_keys,
                     std::to_array<Field::Retired>({{"version", "Kueue's version is `kueueVersion`"}}));
    for (const Field& setting : field["set"].entries()) {
      const Value& value = setting.value();
      if (value.type() == Value::Type::Array || value.type() == Value::Type::Object)
        setting.refuse("must be a string, as it would follow `--set`", Code::WrongType);
      const std::string_view flag = value.is_true() ? "true" : "false";
      cluster.settings.push_back(
          fmt::format("{}={}", setting.name(), value.type() == Value::Type::Boolean ? flag : value.text()));
    }
    if (field["history"]) cluster.history = read_path(field["history"]);
    if (field["baseline"]) cluster.baseline = read_path(field["baseline"], /*may_be_missing=*/true);
    cluster.kueue_version = read_kueue_version(field["kueueVersion"]);
    return cluster;
  }

 private:
  /// A change under review must not make CI print lines of any file on its machine.
  std::string read_path(const Field& field, bool may_be_missing = false) const {
    const fs::path normal = (folder_ / field.string(".")).lexically_normal();
    std::string path = normal.has_filename() ? normal : normal.parent_path();
    const fs::path inside = fs::path(real_path(path)).lexically_relative(real_path(folder_));
    if (std::error_code ignored; inside.empty() || *inside.begin() == "..") {
      field.refuse("leads out of the project's folder");
    } else if (!may_be_missing && !view_.is_file(path) && !fs::exists(path, ignored)) {
      field.diagnostics().error(Code::UnreadableFile, field.span(), fmt::format("`{}` does not exist", path));
    }
    return path == "-" ? "./-" : path;
  }

  fs::path folder_;
  const FileView& view_;
};

}  // namespace

std::string find_project(const std::string& path, const FileView& view) {
  const fs::path file =
      fs::path(path).filename() == project_file_name ? fs::path(path) : fs::path(path) / project_file_name;
  if (!view.is_file(file)) return "";
  Sources sources;
  Diagnostics problems;
  const FileId id = sources.add("", view.read(file).value_or(""));
  const std::vector<Value> documents = read_yaml(sources, id, problems);
  const bool is_project =
      documents.empty() ? problems.has_errors() : documents.front()["apiVersion"].is_null();
  return is_project && !sources.text(id).starts_with("kueuec-table") ? file.lexically_normal() : "";
}

std::string find_project_above(const std::string& folder, const FileView& view) {
  for (fs::path path = folder;; path = (path / "..").lexically_normal()) {
    std::string project = find_project(path, view);
    const fs::path real = real_path(path);
    if (std::error_code ignored;
        !project.empty() || fs::exists(real / ".git", ignored) || real == real.parent_path())
      return project;
  }
}

std::vector<ClusterInputs> read_project(const std::string& path, const FileView& view, Sources& sources,
                                        Diagnostics& diagnostics) {
  const std::size_t earlier_errors = diagnostics.error_count();
  const std::vector<Value> documents =
      read_yaml(sources, sources.add(path, view.read(path).value_or("")), diagnostics);
  if (documents.size() > 1)
    diagnostics.error(Code::Duplicate, documents[1].span(), "a project file has one document");
  if (diagnostics.error_count() > earlier_errors || documents.empty()) return {};
  const Field root(documents.front(), "project", diagnostics);
  if (root[project_version_key].int32().value_or(1) != 1) {
    root[project_version_key].refuse("is of a format that this release does not read", Code::UnknownVersion);
    return {};
  }
  const ProjectReader reader(fs::path(path).has_parent_path() ? fs::path(path).parent_path() : ".", view);
  const ClusterInputs shared = reader.read(root, {project_version_key, "clusters"});
  std::vector<ClusterInputs> clusters;
  const auto add = [&](const Field& field, std::string name) {
    ClusterInputs& cluster = clusters.emplace_back(shared);
    if (!name.empty()) cluster.add(reader.read(field, {"name"}));
    cluster.name = std::move(name);
    if (cluster.paths.empty())
      diagnostics.error(Code::MissingField, field.span(), "this cluster has no `paths`");
  };
  const std::vector<Field> entries = root["clusters"].items();
  if (entries.size() > max_clusters) {
    root["clusters"].refuse(fmt::format("can have at most {} entries", max_clusters), Code::LimitExceeded);
    return {};
  }
  for (const Field& entry : entries) {
    const Field name = entry.required("name");
    if (name && name.string("?").empty()) name.refuse("cannot be empty");
    if (std::ranges::contains(clusters, name.value().text(), &ClusterInputs::name))
      name.refuse("is that of an earlier cluster", Code::Duplicate);
    add(entry, name.value().text().empty() ? "?" : std::string(name.value().text()));
  }
  if (entries.empty() && diagnostics.error_count() == earlier_errors) add(root, "");
  if (diagnostics.error_count() > earlier_errors) clusters.clear();
  return clusters;
}

std::string write_project(std::span<const ClusterInputs> clusters, const std::string& folder) {
  const auto relative = [&](const std::string& path) {
    return fs::path(path).lexically_proximate(fs::path(folder).lexically_normal()).string();
  };
  Value document = Value::object({{std::string(project_version_key), 1}});
  for (const ClusterInputs& cluster : clusters) {
    Value& entry = cluster.name.empty() ? document : document.at("clusters").mutable_items().emplace_back();
    if (!cluster.name.empty()) entry.at("name") = cluster.name;
    for (const auto& [key, member] : path_lists) {
      if (!(cluster.*member).empty()) entry.at(key) = write_list(cluster.*member, relative);
    }
  }
  return "# A cluster can also have `nodes`, `samples`, `context`, `values`, `set`, `history`, `baseline` "
         "and `kueueVersion`.\n" +
         to_yaml({&document, 1});
}

}  // namespace kueuec
