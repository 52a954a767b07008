#pragma once

#include <memory>

namespace kueuec::kube {

template <auto Free>
struct Deleter {
  void operator()(auto* handle) const { Free(handle); }
};

/// A C library's object, with the function that frees it.
template <class T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

}  // namespace kueuec::kube
