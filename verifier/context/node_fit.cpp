#include "verifier/context/node_fit.h"

#include <expected>
#include <ranges>

#include <fmt/format.h>

#include "compiler/base/text.h"
#include "verifier/context/node_reach.h"

namespace kueuec::verifier {
namespace {

constexpr std::size_t max_misfit_causes = 3;

std::string find_shortage(const NodePool& pool, const Amounts& requests) {
  for (const auto& [resource, amount] : requests) {
    const auto quantity = pool.allocatable.find(resource);
    const Amount room = quantity == pool.allocatable.end() ? Amount() : quantity->second.as_request(resource);
    if (amount > room) {
      return fmt::format("{} {} {}, and a pod asks for {}",
                         pool.held.contains(resource) ? "has pods of its own that leave" : "allocates",
                         show_amount(room, resource), resource, show_amount(amount, resource));
    }
  }
  return "";
}

/// Admission gives a pod the labels and the tolerations of all its flavors. The error is a label on which
/// they disagree.
std::expected<Table::Flavor, std::string> merge_flavors(const Table& table,
                                                        std::span<const FlavorId> flavors) {
  Table::Flavor given;
  for (const FlavorId flavor : flavors) {
    for (const auto& [key, value] : table.flavors[flavor].labels) {
      if (given.labels.try_emplace(key, value).first->second != value) return std::unexpected(key);
    }
    given.tolerations.append_range(table.flavors[flavor].tolerations);
  }
  return given;
}

}  // namespace

std::vector<AdmittedPods> pods_of(const Admission& admission, const WorkloadSpec& spec, const Table& table) {
  std::vector<AdmittedPods> gang;
  for (std::size_t index = 0; index < admission.pod_sets.size(); ++index) {
    std::set<FlavorId> flavors;
    for (const auto& [resource, flavor] : admission.pod_sets[index].flavors)
      flavors.insert(table.find_flavor(flavor));
    gang.push_back(
        {&spec.pod_sets[index], admission.pod_sets[index].count, {flavors.begin(), flavors.end()}});
  }
  return gang;
}

NodeFit::NodeFit(const VerificationContext& context)
    : context_(context), table_(context.table()), pools_(context.given().nodes) {
  for (const NodePool& pool : pools_) {
    for (const auto& [key, value] : pool.meta.labels) label_keys_.insert(key);
  }
}

std::optional<FitFailure> NodeFit::find_failure(std::span<const AdmittedPods> gang) const {
  std::vector<PodGroup> groups;
  for (const AdmittedPods& pods : gang) {
    if (pods.count == 0) continue;
    const std::expected<Table::Flavor, std::string> given = merge_flavors(table_, pods.flavors);
    if (!given)
      return FitFailure{FitFailure::Kind::ConflictingFlavors,
                        fmt::format("the flavors disagree on the label `{}`", given.error())};
    if (pools_.empty()) continue;
    PodGroup& group = groups.emplace_back(pods.count, pods.pod_set->room_requests());
    group.requests.emplace(pods_resource, Amount(1));
    std::erase_if(group.requests,
                  [&](const Amounts::value_type& request) { return !is_advertised(pools_, request.first); });
    Amounts stated = group.requests;
    stated.erase(std::string(pods_resource));
    for (const NodePool& pool : pools_) {
      if (pool.count > 0 && may_run_on(pool, *given, pods.pod_set->nodes) &&
          find_shortage(pool, stated).empty())
        group.pools.push_back(&pool);
    }
    if (group.pools.empty()) return explain(pods.pod_set->nodes, stated, *given, pods.flavors);
  }
  return pack(groups);
}

std::optional<FitFailure> NodeFit::pack(std::span<const PodGroup> groups) const {
  const smt::Answer answer = can_pack(groups, context_.solver_cache());
  if (answer == smt::Answer::Possible) return std::nullopt;
  if (answer == smt::Answer::GaveUp)
    return FitFailure{FitFailure::Kind::Undecided, "there are too many ways to pack its pods"};
  FitFailure failure{FitFailure::Kind::NoRoomForAll, "its pod sets do not fit on the nodes together"};
  if (groups.size() == 1)
    failure.reason = fmt::format("the nodes hold only {} of its {} pods at once", room_for(groups.front()),
                                 groups.front().count);
  for (const NodePool* pool : groups.front().pools | std::views::take(max_misfit_causes))
    failure.causes.push_back({pool->meta.span, "its pods can run here"});
  return failure;
}

bool NodeFit::has_nodes_for(FlavorId flavor) const {
  return std::ranges::any_of(pools_, [&](const NodePool& pool) {
    return pool.count > 0 && has_all(pool.meta.labels, table_.flavors[flavor].labels);
  });
}

/// Nodes that are written by hand have only the labels that their author thought of.
bool NodeFit::tests_unknown_label(const NodeConstraints& pod) const {
  const auto is_unknown = [&](const std::string& key) { return !label_keys_.contains(key); };
  return std::ranges::any_of(pod.selector, is_unknown, &Labels::value_type::first) ||
         std::ranges::any_of(pod.affinity, [&](const NodeSelectorTerm& term) {
           return std::ranges::any_of(term.expressions, is_unknown, &Requirement::key);
         });
}

FitFailure NodeFit::explain(const NodeConstraints& pod, const Amounts& requests, const Table::Flavor& given,
                            std::span<const FlavorId> flavors) const {
  FitFailure misfit;
  bool has_labelled = false;
  for (const NodePool& pool : pools_) {
    if (pool.count == 0 || !has_all(pool.meta.labels, given.labels)) continue;
    has_labelled = true;
    if (!pod.selects_node(pool.meta.name, pool.meta.labels)) continue;
    std::string obstacle = pool.schedulable ? find_shortage(pool, requests) : "takes no pods";
    if (const Taint* taint = find_untolerated(pool.taints, pod.tolerations, given.tolerations))
      obstacle = fmt::format("has the taint `{}`, which the pod does not tolerate", taint->str());
    if (misfit.causes.empty()) misfit.reason = fmt::format("`{}` {}", pool.meta.name, obstacle);
    misfit.causes.push_back({pool.meta.span, "this " + obstacle});
    if (misfit.causes.size() == max_misfit_causes) break;
  }
  if (!misfit.causes.empty()) return misfit;
  misfit.may_be_unlisted =
      has_labelled ? tests_unknown_label(pod)
                   : !std::ranges::all_of(flavors, [&](FlavorId flavor) { return has_nodes_for(flavor); });
  if (has_labelled) {
    misfit.reason = flavors.empty() ? "none matches the pod's selector and affinity"
                                    : "none with those labels matches the pod's selector and affinity";
  } else {
    misfit.reason =
        flavors.size() > 1 ? "none has the labels of all those flavors" : "none has that flavor's labels";
  }
  return misfit;
}

}  // namespace kueuec::verifier
