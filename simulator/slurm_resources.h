#pragma once

// What a Slurm job holds, and the pods that would hold the same.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/policy/workload.h"

namespace kueuec::simulator {

/// Over all the nodes of a job.
struct SlurmResources {
  std::int64_t nodes = 0;
  std::int64_t cpus = 0;
  std::int64_t mebibytes = 0;
  std::int64_t gpus = 0;
  /// If all of them are of one.
  std::string gpu_type;

  auto operator<=>(const SlurmResources&) const = default;
};

/// `12`, or `2K` for 2048.
std::optional<std::int64_t> parse_slurm_count(std::string_view text);
/// In mebibytes, from `4000M` or `187.50G`.
std::optional<std::int64_t> parse_slurm_memory(std::string_view text);

/// A list of trackable resources, such as `cpu=8,gres/gpu:a100=2,gres/gpu=2,mem=64G,node=1`. Adds to `unread`
/// those that can keep a job waiting and have no counterpart here.
std::optional<SlurmResources> parse_tres(std::string_view text, std::set<std::string>& unread);

/// A pod for each node. Where the GPUs do not divide evenly, some pods have one more.
std::vector<PodSet> pods_for(const SlurmResources& resources);

}  // namespace kueuec::simulator
