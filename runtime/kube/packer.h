#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/base/value.h"

namespace kueuec::kube {

/// Packs objects of one kind into a small part of the memory that they take when parsed. Most of one is like
/// any other, so a few serve as a dictionary for the rest.
class Packer {
 public:
  Packer();
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  ~Packer();

  std::string pack(const Value& object);
  Value unpack(std::string_view packed) const;

 private:
  struct Dictionary;
  /// The first objects may be unlike the many that follow, so samples are added, ever more rarely. What is
  /// packed starts with the index of its dictionary.
  std::vector<Dictionary> dictionaries_;
  std::string samples_;
  std::uint64_t packed_ = 0;
  std::uint64_t next_sample_ = 0;
};

}  // namespace kueuec::kube
