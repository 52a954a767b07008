#include "runtime/engine/candidate_index.h"

#include <algorithm>
#include <limits>

namespace kueuec::engine {
namespace {

constexpr std::int64_t most_pods = std::numeric_limits<std::int32_t>::max();

template <class Free>
std::int64_t copies_that_fit(const PodRoom& pod, Free free) {
  std::int64_t copies = most_pods;
  for (const auto& [resource, amount] : pod) {
    const auto room =
        static_cast<std::int64_t>(std::clamp(free(resource), Amount(), Amount::largest_request()).units());
    copies = std::min(copies,
                      room / static_cast<std::int64_t>(std::min(amount, Amount::largest_request()).units()));
  }
  return copies;
}

Amount amount_in(const PodRoom& pod, NodeResourceId resource) {
  const auto* entry = std::ranges::find(pod, resource, &PodRoom::value_type::first);
  return entry == pod.end() ? Amount() : entry->second;
}

CandidateIndex::Index::value_type index_key(const CandidateIndex::Count& count, DomainId domain) {
  return {count.beside_leader.slices, count.beside_leader.pods, domain};
}

}  // namespace

std::int64_t CandidateIndex::Question::unit_at(std::uint32_t level) const {
  const auto layer =
      std::ranges::find_if(layers, [&](const Layer& candidate) { return candidate.level >= level; });
  return layer == layers.end() ? 1 : layer->size;
}

CandidateIndex::CandidateIndex(Question question, const Table& table, Nodes& nodes)
    : question_(std::move(question)),
      layout_(&nodes.layout(table, question_.flavor)),
      counts_(layout_->domains.size()),
      is_stale_(layout_->domains.size()),
      indexes_(layout_->levels.size()),
      journal_position_(nodes.journal(question_.view).size()) {
  const NodeConstraints& constraints = question_.constraints;
  for (const Layout::Domain& domain : layout_->domains) {
    const NodeSpec* host = domain.host;
    is_barred_.add(static_cast<char>(
        host != nullptr && (find_untolerated(host->taints, constraints.tolerations,
                                             table.flavors[question_.flavor].tolerations) != nullptr ||
                            !constraints.selects_node(host->name, host->labels))));
  }
  for (std::size_t index = counts_.size(); index-- > 0;) recount(static_cast<DomainId>(index), nodes);
}

void CandidateIndex::catch_up(const Nodes& nodes) {
  const std::span<const RoomId> journal = nodes.journal(question_.view);
  // A heap. Children have larger ids than their parents, and so come first.
  llvm::SmallVector<DomainId, 32> stale;
  const auto mark = [&](DomainId domain) {
    if (!is_set(domain) || std::exchange(is_stale_[domain], 1) != 0) return;
    stale.push_back(domain);
    std::ranges::push_heap(stale);
  };
  for (const RoomId room : journal.subspan(std::exchange(journal_position_, journal.size())))
    mark(layout_->leaf_of(room));
  while (!stale.empty()) {
    std::ranges::pop_heap(stale);
    const DomainId domain = stale.pop_back_val();
    is_stale_[domain] = 0;
    if (recount(domain, nodes)) mark(layout_->domains[domain].parent);
  }
}

const CandidateIndex::Index& CandidateIndex::index(std::uint32_t level) {
  std::optional<Index>& index = indexes_[level];
  if (index) return *index;
  index.emplace();
  for (const DomainId domain : layout_->levels[level]) {
    if (counts_[domain].fits_leader) index->insert(index_key(counts_[domain], domain));
  }
  return *index;
}

CandidateIndex::Count CandidateIndex::count_leaf(const Layout::Domain& leaf, const Nodes& nodes) const {
  const auto free = [&](NodeResourceId resource) { return nodes.free(leaf.room, resource, question_.view); };
  const Room plain{copies_that_fit(question_.worker, free)};
  if (!question_.leader) return {plain, plain, true};
  if (copies_that_fit(*question_.leader, free) == 0) return {plain, plain, false};
  const auto left = [&](NodeResourceId resource) {
    return free(resource) - amount_in(*question_.leader, resource);
  };
  return {plain, {copies_that_fit(question_.worker, left)}, true};
}

CandidateIndex::Count CandidateIndex::count_children(const Layout::Domain& domain) const {
  // Below the slices, a child's room counts only in whole units of the next layer.
  const std::int64_t unit =
      domain.level >= question_.layers.front().level ? question_.unit_at(domain.level + 1) : 1;
  const auto usable = [&](const Room& room) { return room.pods / unit * unit; };
  Count count;
  Room least_cost{std::numeric_limits<std::int64_t>::max(), std::numeric_limits<std::int64_t>::max()};
  for (const DomainId id : domain.children) {
    const Count& child = counts_[id];
    count.plain.pods += usable(child.plain);
    count.plain.slices += child.plain.slices;
    if (!child.fits_leader) continue;
    count.fits_leader = true;
    least_cost.pods = std::min(least_cost.pods, usable(child.plain) - usable(child.beside_leader));
    least_cost.slices = std::min(least_cost.slices, child.plain.slices - child.beside_leader.slices);
  }
  if (count.fits_leader)
    count.beside_leader = {count.plain.pods - least_cost.pods, count.plain.slices - least_cost.slices};
  return count;
}

bool CandidateIndex::recount(DomainId domain, const Nodes& nodes) {
  const Layout::Domain& place = layout_->domains[domain];
  Count count{.fits_leader = !question_.leader};
  if (is_barred_[domain] == 0)
    count = place.children.empty() ? count_leaf(place, nodes) : count_children(place);
  if (const Layer& slices = question_.layers.front(); place.level == slices.level) {
    count.plain.slices = count.plain.pods / slices.size;
    count.beside_leader.slices = count.beside_leader.pods / slices.size;
  }
  if (count == counts_[domain]) return false;
  if (std::optional<Index>& index = indexes_[place.level];
      index && (index_key(count, domain) != index_key(counts_[domain], domain) ||
                count.fits_leader != counts_[domain].fits_leader)) {
    index->erase(index_key(counts_[domain], domain));
    if (count.fits_leader) index->insert(index_key(count, domain));
  }
  counts_[domain] = count;
  ++version_;
  return true;
}

}  // namespace kueuec::engine
