#pragma once

#include <deque>
#include <string>
#include <unordered_set>

namespace kueuec::kube {

/// Keys in the order of their arrival, each at most once.
class WorkQueue {
 public:
  bool empty() const { return order_.empty(); }

  void push(const std::string& key) {
    if (const auto [stored, is_new] = keys_.insert(key); is_new) order_.push_back(&*stored);
  }

  std::string pop() {
    auto node = keys_.extract(*order_.front());
    order_.pop_front();
    return std::move(node.value());
  }

 private:
  std::unordered_set<std::string> keys_;
  std::deque<const std::string*> order_;
};

}  // namespace kueuec::kube
