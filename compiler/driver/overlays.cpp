#include "compiler/driver/overlays.h"

#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>
#include <llvm/ADT/SetOperations.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/driver/folders.h"
#include "compiler/driver/kustomization.h"
#include "compiler/driver/loader.h"
#include "compiler/driver/project.h"

namespace kueuec {
namespace {

namespace fs = std::filesystem;

/// What some paths hold by themselves.
struct Content {
  explicit Content(std::span<const std::string> paths) {
    Sources sources;
    Diagnostics ignored;
    Loader loader(sources, ignored);
    for (const std::string& path : paths) loader.add_path(path);
    const Policy policy = std::move(loader).finish().value_or(Policy());
    for (const Queue& queue : policy.queues) queues.insert(queue.meta.name);
    has_nodes = !policy.nodes.empty();
    if (queues.empty() && !policy.nodes.empty()) list = &ClusterInputs::nodes;
    if (queues.empty() && !policy.samples.empty()) list = &ClusterInputs::samples;
  }

  std::set<std::string> queues;
  bool has_nodes = false;
  /// Where a project file has such paths.
  std::vector<std::string> ClusterInputs::* list = &ClusterInputs::paths;
};

bool have_common(const std::set<std::string>& a, const std::set<std::string>& b) {
  return llvm::set_intersects(a, b);
}

bool is_among_overlays(const Kustomization& root) {
  return std::ranges::any_of(fs::path(root.folder).parent_path(), [](const fs::path& part) {
    return std::ranges::contains(spelled_as("overlays", "clusters", "envs", "environments"), part.string());
  });
}

/// `west` may be `east` with a few patches, and `east` is then deployed all the same.
bool is_overlay_of_its_own(const Kustomization& it, std::span<const Kustomization> all) {
  const fs::path folder = it.folder;
  const std::string name = folder.filename();
  const auto says_it_is_shared = [&](std::string_view word) { return name.contains(word); };
  return !it.is_component && is_among_overlays(it) && !name.starts_with('_') &&
         std::ranges::none_of(spelled_as("base", "common", "shared", "default"), says_it_is_shared) &&
         std::ranges::any_of(all, [&](const Kustomization& other) {
           return other.bases.contains(real_path(folder)) &&
                  fs::path(other.folder).parent_path() == folder.parent_path();
         });
}

/// As `east` is in `inventory/east.yaml`, `east/nodes.yaml` and `nodes-east.yaml`.
bool is_named_in(const std::string& name, const fs::path& path) {
  const auto in_words = [](std::string text) {
    std::ranges::replace_if(text, std::not_fn(llvm::isAlnum), ' ');
    return ' ' + text + ' ';
  };
  return in_words(path).contains(in_words(name));
}

class OverlaySearch {
 public:
  explicit OverlaySearch(const std::string& folder) : folder_(fs::path(folder).lexically_normal()) {
    Diagnostics reported_later;
    found_ = find_inputs(folder, reported_later);
    // A shell has made it, empty, by the time that it is printed.
    std::erase_if(
        found_, [](const FoundInput& input) { return fs::path(input.path).filename() == project_file_name; });
  }

  std::vector<ClusterInputs> find_clusters(LoneOverlay lone, Diagnostics& diagnostics) && {
    if (std::ranges::count(found_, InputKind::Kustomization, &FoundInput::kind) < 2) return {};
    read_roots();
    find_alternatives(lone);
    if (!clusters_.empty()) share_out_the_rest(diagnostics);
    return std::move(clusters_);
  }

  std::vector<std::string> find_unread(std::span<const ClusterInputs> clusters) && {
    read_roots();
    std::vector<std::string> paths;
    for (const ClusterInputs& cluster : clusters) {
      for (const std::vector<std::string>* list : {&cluster.paths, &cluster.context})
        paths.append_range(*list);
    }
    std::vector<std::string> unread;
    for (const Kustomization& root : roots_) {
      const auto holds_it = [&](const std::string& path) {
        return is_below(real_path(root.folder), real_path(path));
      };
      if (is_among_overlays(root) && defines_queues(root) && std::ranges::none_of(paths, holds_it))
        unread.push_back(root.folder);
    }
    return unread;
  }

 private:
  void read_roots() {
    KustomizationReader reader(view_, sources_);
    std::vector<Kustomization> all;
    for (const FoundInput& input : found_) {
      if (input.kind == InputKind::Kustomization) all.push_back(reader.read(input.path));
    }
    std::ranges::copy_if(all, std::back_inserter(roots_), [&](const Kustomization& it) {
      return it.stands_alone(all) || is_overlay_of_its_own(it, all);
    });
  }

  const std::set<std::string>& queues_of(const std::string& folder) {
    return contents_.try_emplace(folder, std::span(&folder, 1)).first->second.queues;
  }

  bool defines_queues(const Kustomization& root) const {
    return std::ranges::any_of(root.files,
                               [&](FileId file) { return sources_.text(file).contains("resourceGroups"); });
  }

  /// Teams can share a base too, but their queues then have names of their own.
  bool are_alternatives(const Kustomization& a, const Kustomization& b) {
    return (have_common(a.bases, b.bases) && is_among_overlays(a) && is_among_overlays(b)) ||
           have_common(queues_of(a.folder), queues_of(b.folder));
  }

  void find_alternatives(LoneOverlay lone) {
    std::vector<const Kustomization*> candidates;
    for (const Kustomization& root : roots_) {
      if (defines_queues(root)) candidates.push_back(&root);
    }
    std::multiset<fs::path> names;
    for (const Kustomization* root : candidates) {
      const auto is_alternative = [&](const Kustomization* other) {
        return other != root && are_alternatives(*root, *other);
      };
      const bool counts_alone = lone == LoneOverlay::IsACluster && is_among_overlays(*root);
      if (!counts_alone && std::ranges::none_of(candidates, is_alternative)) continue;
      clusters_.push_back({.name = fs::path(root->folder).filename(), .paths = {root->folder}});
      names.insert(clusters_.back().name);
    }
    for (ClusterInputs& cluster : clusters_) {
      if (names.count(cluster.name) > 1) cluster.name = inside(cluster.paths.front());
    }
  }

  fs::path inside(const std::string& path) const { return fs::path(path).lexically_proximate(folder_); }

  /// `prod-east` rather than `prod`.
  ClusterInputs* cluster_named_in(const std::string& path) {
    ClusterInputs* best = nullptr;
    for (ClusterInputs& cluster : clusters_) {
      if (is_named_in(cluster.name, inside(path)) &&
          (best == nullptr || cluster.name.size() > best->name.size()))
        best = &cluster;
    }
    return best;
  }

  /// An overlay of another application is for the cluster that it names, and so for none if it names none.
  bool is_overlay_for_elsewhere(const Kustomization& root) const {
    return is_among_overlays(root) && !defines_queues(root) &&
           std::ranges::any_of(roots_, [&](const Kustomization& other) {
             return &other != &root && have_common(root.bases, other.bases);
           });
  }

  void share_out_the_rest(Diagnostics& diagnostics) {
    // By the entry of the top folder that they are in.
    std::map<fs::path, std::vector<std::string>> unclaimed;
    std::set<fs::path> divided;
    for (const FoundInput& input : found_) {
      const fs::path top = *inside(input.path).begin();
      const auto root = std::ranges::find(roots_, input.path, &Kustomization::folder);
      if (input.kind != InputKind::File) divided.insert(top);
      const auto is_its_overlay = [&](const ClusterInputs& cluster) {
        return cluster.paths.front() == input.path;
      };
      if (input.kind == InputKind::Ingredient || std::ranges::any_of(clusters_, is_its_overlay) ||
          (input.kind == InputKind::Kustomization && root == roots_.end()))
        continue;
      if (ClusterInputs* cluster = cluster_named_in(input.path)) {
        divided.insert(top);
        (cluster->*Content({&input.path, 1}).list).push_back(input.path);
      } else if (root == roots_.end() || !is_overlay_for_elsewhere(*root)) {
        unclaimed[top].push_back(input.path);
      }
    }
    ClusterInputs shared;
    const std::string first_overlay = clusters_.front().paths.front();
    for (const auto& [top, files] : unclaimed) {
      const std::vector<std::string> paths =
          divided.contains(top) ? files : std::vector<std::string>{(folder_ / top).lexically_normal()};
      if (const Content content(paths);
          !content.queues.empty() && have_common(content.queues, queues_of(first_overlay))) {
        clusters_.push_back({.name = top, .paths = paths});
      } else if (content.has_nodes && clusters_.size() > 1) {
        share_all_but_nodes(files, shared, diagnostics);
      } else {
        (shared.*content.list).append_range(paths);
      }
    }
    for (ClusterInputs& cluster : clusters_) cluster.add(shared);
  }

  /// A node is in one cluster, and to count it in each would prove too much.
  static void share_all_but_nodes(std::span<const std::string> paths, ClusterInputs& shared,
                                  Diagnostics& diagnostics) {
    for (const std::string& path : paths) {
      if (const Content content({&path, 1}); !content.has_nodes) {
        (shared.*content.list).push_back(path);
      } else {
        diagnostics
            .warning(Code::UnrenderedKustomization, {},
                     fmt::format("`{}` was not read, since nothing says which cluster has its nodes", path))
            .with_help("list it under that cluster's `nodes` in a project file");
      }
    }
  }

  fs::path folder_;
  std::vector<FoundInput> found_;
  FileView view_;
  Sources sources_;
  std::vector<Kustomization> roots_;
  std::map<std::string, Content> contents_;
  std::vector<ClusterInputs> clusters_;
};

}  // namespace

std::vector<ClusterInputs> find_overlays(const std::string& folder, Diagnostics& diagnostics,
                                         LoneOverlay lone) {
  return OverlaySearch(folder).find_clusters(lone, diagnostics);
}

std::vector<std::string> find_unread_overlays(const std::string& folder,
                                              std::span<const ClusterInputs> clusters) {
  return OverlaySearch(folder).find_unread(clusters);
}

}  // namespace kueuec
