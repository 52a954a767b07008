#include "cli/sides.h"

#include <ranges>

#include <fmt/format.h>

#include "cli/checkout.h"
#include "cli/clusters.h"
#include "cli/console.h"
#include "compiler/base/text.h"
#include "compiler/driver/folders.h"
#include "compiler/driver/project.h"

namespace kueuec::cli {
namespace {

namespace fs = std::filesystem;

bool is_there(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::exists(path, ignored);
}

void note(const std::string& text) { print_message(fmt::format("note: {}\n", printable(text))); }

/// A folder is where the command runs, and a file has been rendered already.
void add_own_path(const std::string& path, PolicyArguments& arguments) {
  if (std::error_code ignored; !arguments.render.empty() && fs::is_directory(path, ignored)) {
    arguments.render_folder = path;
    return;
  }
  arguments.render.clear();
  arguments.paths.insert(arguments.paths.begin(), path);
}

void move_into(const Checkout& checkout, Side& side, PolicyArguments& arguments) {
  for (std::string& path : arguments.context)
    path = is_there(checkout.inside(path)) ? checkout.inside(path) : checkout.outside(path);
  for (std::string& path : arguments.paths) path = checkout.inside(path);
  if (!side.path.empty()) {
    // In git's own `REVISION:PATH`, a path starts from the root.
    const bool is_from_root = !is_there(checkout.inside(side.path)) && side.name != side.revision &&
                              is_there(checkout.from_root(side.path));
    add_own_path(is_from_root ? checkout.from_root(side.path) : checkout.inside(side.path), arguments);
  }
  std::erase_if(arguments.paths, [&](const std::string& path) {
    if (!is_there(path)) note(fmt::format("`{}` has no `{}`", side.revision, path));
    return !is_there(path);
  });
  if (checkout.has_submodules()) note(fmt::format("the submodules of `{}` are not read", side.revision));
}

struct Loaded {
  PolicyArguments cluster;
  Policy policy;
  std::vector<InputFile> inputs;
  /// For which it has no `param`.
  std::vector<std::string> idle_settings;
};

std::optional<Loaded> load_cluster(const PolicyArguments& cluster, Sources& sources, bool shows_warnings) {
  Loaded loaded{cluster};
  PolicyArguments arguments = cluster;
  Diagnostics diagnostics;
  std::optional<Policy> policy = read_objects(arguments, sources, diagnostics, &loaded.inputs);
  // Only one side may have the `param`, as when the other is a table.
  for (const Diagnostic& problem : diagnostics.all()) {
    const Span span = problem.labels.empty() ? Span() : problem.labels.front().span;
    if (problem.code == Code::UndefinedName && span.is_known() && span.column == 1 &&
        std::ranges::contains(loaded.inputs, std::pair(span.file, InputFile::Role::Setting),
                              [](const InputFile& input) { return std::pair(input.file, input.role); }) &&
        std::erase(arguments.settings, sources.text(span.file)) > 0)
      loaded.idle_settings.push_back(sources.text(span.file));
  }
  if (!loaded.idle_settings.empty()) {
    diagnostics = {};
    policy = read_objects(arguments, sources, diagnostics, &loaded.inputs);
  }
  if (!policy || shows_warnings) print_diagnostics(diagnostics, sources);
  if (!policy) return std::nullopt;
  loaded.policy = std::move(*policy);
  return loaded;
}

bool has_project(const PolicyArguments& arguments) {
  return std::ranges::any_of(arguments.paths,
                             [](const std::string& path) { return !find_project(path, {}).empty(); });
}

/// What a revision has of the clusters that a later one describes.
std::vector<PolicyArguments> as_far_as_there(std::vector<PolicyArguments> clusters,
                                             const Checkout& checkout) {
  for (PolicyArguments& cluster : clusters) {
    for (std::vector<std::string>* paths :
         {&cluster.paths, &cluster.nodes, &cluster.samples, &cluster.context, &cluster.values_files}) {
      for (std::string& path : *paths) path = checkout.inside(path);
      std::erase_if(*paths, std::not_fn(is_there));
    }
  }
  return clusters;
}

/// A cluster that has only been renamed gets its new name on the earlier side too.
void follow_renames(std::span<PolicyArguments> was, std::span<const Loaded> is) {
  const auto name_of = [](const Loaded& loaded) { return loaded.cluster.name; };
  for (PolicyArguments& earlier : was) {
    if (earlier.name.empty() || std::ranges::contains(is, earlier.name, name_of)) continue;
    const auto later = std::ranges::find_if(is, [&](const Loaded& loaded) {
      return !std::ranges::contains(was, loaded.cluster.name, &PolicyArguments::name) &&
             (loaded.cluster.paths == earlier.paths ||
              (!loaded.cluster.nodes.empty() && loaded.cluster.nodes == earlier.nodes));
    });
    if (later != is.end()) earlier.name = later->cluster.name;
  }
}

/// What loading one side needs to know of the other.
struct OtherSide {
  /// Those of the later side, if this is the earlier.
  std::span<const Loaded> clusters;
  /// Its clusters are for this side too, unless that has a project file.
  bool shares_project = false;
  bool has_named_clusters = false;
  /// That of the earlier side, if this is the later.
  std::string revision;
};

/// Starts Kustomize on these clusters, and on what `revision` has of them.
void render_ahead(std::vector<PolicyArguments> clusters, const std::string& revision) {
  const auto has_kustomization = [](const std::string& path) {
    return std::ranges::any_of(kustomization_names,
                               [&](std::string_view name) { return is_there(fs::path(path) / name); });
  };
  bool has_any = false;
  for (const PolicyArguments& cluster : clusters) {
    for (const std::string& path : cluster.paths | std::views::filter(has_kustomization)) {
      cluster.early_renderings->start(path);
      has_any = true;
    }
  }
  if (Checkout checkout; has_any && !revision.empty() && checkout.enter(revision))
    render_ahead(as_far_as_there(std::move(clusters), checkout), "");
}

std::optional<std::vector<Loaded>> load_side(Side side, PolicyArguments arguments, const OtherSide& other,
                                             Sources& sources) {
  const bool shows_warnings = other.clusters.empty() && !other.has_named_clusters;
  Checkout checkout;
  if (side.revision.empty()) {
    if (!side.path.empty()) add_own_path(side.path, arguments);
  } else if (const auto entered = checkout.enter(side.revision)) {
    move_into(checkout, side, arguments);
  } else {
    refuse(fmt::format("cannot read `{}`: {}", side.revision, entered.error()));
    return std::nullopt;
  }

  Diagnostics diagnostics;
  std::vector<PolicyArguments> clusters = {arguments};
  clusters.front().name.clear();
  if (other.shares_project && !side.revision.empty() && !has_project(arguments)) {
    clusters =
        as_far_as_there({std::from_range, std::views::transform(other.clusters, &Loaded::cluster)}, checkout);
  } else if (!arguments.paths.empty() || side.revision.empty()) {
    clusters = find_clusters(arguments, sources, diagnostics, LoneOverlay{other.has_named_clusters});
  }
  follow_renames(clusters, other.clusters);
  if (clusters.empty() || shows_warnings) print_diagnostics(diagnostics, sources);
  const auto is_wanted = [&](const PolicyArguments& cluster) {
    return arguments.name.empty() || cluster.name.empty() || cluster.name == arguments.name;
  };
  render_ahead({std::from_range, clusters | std::views::filter(is_wanted)},
               side.revision.empty() ? other.revision : "");
  std::vector<Loaded> loaded;
  bool is_good = !clusters.empty();
  for (const PolicyArguments& cluster : clusters) {
    std::optional<Loaded> one =
        is_wanted(cluster) ? load_cluster(cluster, sources, shows_warnings) : Loaded{cluster};
    is_good = one.has_value();
    if (!is_good) break;
    loaded.push_back(std::move(*one));
  }
  if (!is_good && !side.name.empty()) note(fmt::format("that is in `{}`", side.name));
  return is_good ? std::optional(std::move(loaded)) : std::nullopt;
}

bool has_named_clusters(std::span<const Loaded> side) { return !side.front().cluster.name.empty(); }

/// By name, unless each side has just one.
std::vector<Policies> pair_up(std::vector<Loaded> was, std::vector<Loaded> is, const std::string& wanted,
                              Diagnostics& diagnostics) {
  std::vector<std::string> names;
  for (std::vector<Loaded>* side : {&is, &was}) {
    for (const Loaded& loaded : *side) {
      if (!std::ranges::contains(names, loaded.cluster.name)) names.push_back(loaded.cluster.name);
    }
    std::erase_if(*side, [&](const Loaded& loaded) {
      return !wanted.empty() && !loaded.cluster.name.empty() && loaded.cluster.name != wanted;
    });
  }
  if (!wanted.empty() && !std::ranges::contains(names, wanted))
    report_no_such_cluster(wanted, names, diagnostics);
  if (was.size() == 1 && is.size() == 1) {
    was.front().cluster.name = is.front().cluster.name;
  } else if (std::ranges::contains(names, "") && wanted.empty()) {
    diagnostics.error(Code::Conflict, {}, "one side has several clusters, and the other has one")
        .with_help("give `--cluster`");
  }
  std::vector<Policies> pairs;
  for (Loaded& later : is) {
    Policies& pair =
        pairs.emplace_back(later.cluster, Policy(), std::move(later.policy), std::move(later.inputs));
    const auto earlier =
        std::ranges::find(was, later.cluster.name, [](const Loaded& loaded) { return loaded.cluster.name; });
    for (const std::string& setting : later.idle_settings) {
      if (earlier == was.end() || std::ranges::contains(earlier->idle_settings, setting))
        diagnostics.error(Code::UndefinedName, {},
                          fmt::format("neither policy has a `param` for `--set {}`", setting));
    }
    if (earlier == was.end()) continue;
    pair.before = std::move(earlier->policy);
    was.erase(earlier);
  }
  for (Loaded& removed : was)
    pairs.push_back({.cluster = removed.cluster, .before = std::move(removed.policy), .is_dropped = true});
  return pairs;
}

}  // namespace

std::optional<Side> parse_side(const std::string& text) {
  if (is_there(text)) return Side{.name = text, .path = text};
  const std::size_t colon = text.find(':');
  Side side{text, text.substr(0, colon), colon == std::string::npos ? "" : text.substr(colon + 1)};
  if (is_revision(side.revision)) return side;
  refuse(fmt::format("`{}` is not a file, a folder or a git revision", text));
  return std::nullopt;
}

std::vector<Policies> load_sides(Side before, Side after, PolicyArguments common, Sources& sources) {
  common.early_renderings = std::make_shared<EarlyRenderings>();
  for (const auto& [side, other] : {std::pair(&before, &after), std::pair(&after, &before)}) {
    if (side->revision.empty() || !side->path.empty()) continue;
    side->path = other->path == "-" ? "" : other->path;
    if (side->path.empty() && common.paths.empty()) side->path = default_folder(common);
  }
  std::optional<std::vector<Loaded>> is = load_side(after, common, {.revision = before.revision}, sources);
  if (!is) return {};
  // The change that adds a project file is compared by it.
  const bool shares_project = before.path == after.path && !is->front().cluster.project.empty();
  std::optional<std::vector<Loaded>> was =
      load_side(before, common, {*is, shares_project, has_named_clusters(*is)}, sources);
  // The change that removes all overlays but one.
  if (was && has_named_clusters(*was) && !has_named_clusters(*is) && after.path != "-")
    is = load_side(after, common, {.has_named_clusters = true}, sources);
  if (!was || !is) return {};

  Diagnostics diagnostics;
  std::vector<Policies> pairs = pair_up(std::move(*was), std::move(*is), common.name, diagnostics);
  const auto is_empty = [](const Policies& pair) {
    return !has_kueue_objects(pair.before) && !has_kueue_objects(pair.after);
  };
  if (const auto empty = std::ranges::find_if(pairs, is_empty);
      !diagnostics.has_errors() && empty != pairs.end())
    report_no_policy(empty->cluster.name, diagnostics);
  print_diagnostics(diagnostics, sources);
  if (diagnostics.has_errors()) pairs.clear();
  return pairs;
}

}  // namespace kueuec::cli
