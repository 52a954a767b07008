#include "simulator/slurm_resources.h"

#include <cmath>

#include <llvm/ADT/StringExtras.h>

namespace kueuec::simulator {
namespace {

/// Slurm's units are powers of 1024. The result is in `base`, as is a number without a letter.
std::optional<std::int64_t> parse_scaled(llvm::StringRef text, char base, double most) {
  double scale = 1;
  if (!text.empty() && llvm::isAlpha(text.back())) {
    constexpr std::string_view all_units = " KMGTP";
    const std::size_t unit = all_units.find(llvm::toUpper(text.back()));
    if (unit == std::string_view::npos) return std::nullopt;
    scale = std::pow(1024, static_cast<double>(unit) - static_cast<double>(all_units.find(base)));
    text = text.drop_back();
  }
  double number = 0;
  if (text.empty() || text.find_first_not_of("0123456789.") != llvm::StringRef::npos ||
      !llvm::to_float(text, number) || number * scale > most)
    return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(number * scale));
}

}  // namespace

std::optional<std::int64_t> parse_slurm_count(std::string_view text) {
  return parse_scaled(text, ' ', INT32_MAX);
}

std::optional<std::int64_t> parse_slurm_memory(std::string_view text) {
  return parse_scaled(text, 'M', 1e12);
}

std::optional<SlurmResources> parse_tres(std::string_view text, std::set<std::string>& unread) {
  SlurmResources resources;
  std::int64_t typed_gpus = 0;
  std::size_t types = 0;
  for (const llvm::StringRef entry : llvm::split(text, ',')) {
    if (entry.empty()) continue;
    const auto [written, amount] = entry.split('=');
    const std::string name = written.lower();
    std::optional<std::int64_t> number =
        name == "mem" ? parse_slurm_memory(amount) : parse_slurm_count(amount);
    if (name == "node") {
      resources.nodes = number.value_or(0);
    } else if (name == "cpu") {
      resources.cpus = number.value_or(0);
    } else if (name == "mem") {
      resources.mebibytes = number.value_or(0);
    } else if (name == "gres/gpu") {
      resources.gpus = number.value_or(0);
    } else if (constexpr std::string_view typed = "gres/gpu:"; name.starts_with(typed)) {
      typed_gpus += number.value_or(0);
      resources.gpu_type = ++types == 1 ? name.substr(typed.size()) : "";
    } else if (!amount.empty()) {
      if ((name.starts_with("gres/") && !name.starts_with("gres/gpu")) || name.starts_with("license/"))
        unread.insert(name);
      continue;
    }
    if (!number) return std::nullopt;
  }
  // A site may track the total, the types or both.
  resources.gpus = std::max(resources.gpus, typed_gpus);
  return resources;
}

std::vector<PodSet> pods_for(const SlurmResources& resources) {
  const std::int64_t nodes = std::max<std::int64_t>(resources.nodes, 1);
  std::vector<PodSet> pod_sets;
  const auto add = [&](std::int64_t count, std::int64_t gpus) {
    if (count == 0) return;
    // Rounded down, so that a job which filled its quota still fits it.
    ResourceList requests = {
        {"cpu", Quantity::from_amount(Amount(resources.cpus * 1000 / nodes), cpu_resource)},
        {"memory", Quantity::from_amount(Amount(Int128{resources.mebibytes / nodes} << 20U), "memory")},
        {"nvidia.com/gpu", Quantity::whole(gpus)}};
    std::erase_if(requests, [](const auto& request) { return request.second.is_zero(); });
    PodSet& pods = pod_sets.emplace_back();
    pods.count = static_cast<std::int32_t>(count);
    pods.pod.containers = {{.requests = std::move(requests)}};
    // Slurm has no taints.
    pods.pod.nodes.tolerations = {Toleration{.op = TolerationOperator::Exists}};
  };
  add(resources.gpus % nodes, resources.gpus / nodes + 1);
  add(nodes - resources.gpus % nodes, resources.gpus / nodes);
  return pod_sets;
}

}  // namespace kueuec::simulator
