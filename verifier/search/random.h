#pragma once

#include <cstdint>
#include <random>

namespace kueuec::verifier {

/// The same seed gives the same throws on every machine, which the standard's distributions do not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : generator_(seed) {}

  std::size_t below(std::size_t bound) { return generator_() % bound; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  decltype(auto) pick(auto&& choices) { return choices[below(std::size(choices))]; }

 private:
  std::mt19937_64 generator_;
};

}  // namespace kueuec::verifier
