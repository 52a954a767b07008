#pragma once

#include <string>

namespace kueuec::bench {

enum class Shape : bool { Flat, Tree };
enum class Health : bool { Healthy, Violated };

/// Queues of 4 flavors and 3 resources, no two with the same quota, in one cohort or in five divisions of
/// cohorts of ten.
///
/// In a healthy policy, four in five own quota and reclaim it, and the rest only borrow. In the other, every
/// queue borrows, lends, and preempts only lower priorities.
std::string wide_policy(int queues, Shape shape, Health health);

/// Queues of 3 resources in cohorts of a hundred, written as loops.
std::string looped_policy(int queues, int flavor_count);

struct Reclaimers {
  int queues = 0;
  /// Of a chain of cohorts, among which the queues are dealt out.
  int depth = 1;
  int samples = 0;
};
/// Every queue borrows, and reclaims from any borrower.
std::string reclaiming_policy(Reclaimers size);
/// Four queues in five reclaim and never borrow, and the rest only borrow. Every guarantee is proved.
std::string owners_policy(int queues);

}  // namespace kueuec::bench
