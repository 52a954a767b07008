#include "runtime/kube/packer.h"

#include <algorithm>
#include <new>

#include <zstd.h>

#include "compiler/base/json.h"
#include "runtime/kube/owned.h"

namespace kueuec::kube {
namespace {

constexpr int level = 3;
constexpr std::size_t max_dictionary_bytes = 8192;

/// We only read what we have written, so only memory can be short.
std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw std::bad_alloc();
  return result;
}

}  // namespace

struct Packer::Dictionary {
  explicit Dictionary(std::string_view sample)
      : for_packing(ZSTD_createCDict(sample.data(), sample.size(), level)),
        for_unpacking(ZSTD_createDDict(sample.data(), sample.size())) {}

  Owned<ZSTD_CDict, ZSTD_freeCDict> for_packing;
  Owned<ZSTD_DDict, ZSTD_freeDDict> for_unpacking;
};

Packer::Packer() = default;
Packer::~Packer() = default;

std::string Packer::pack(const Value& object) {
  thread_local const Owned<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  const std::string json = to_json(object);
  if (packed_++ == next_sample_) {
    next_sample_ = 8 * packed_ + 100;
    samples_ += json;
    samples_.erase(0, samples_.size() - std::min(samples_.size(), max_dictionary_bytes));
    if (!dictionaries_.empty()) dictionaries_.back().for_packing.reset();
    dictionaries_.emplace_back(samples_);
  }
  std::string room(1 + ZSTD_compressBound(json.size()), static_cast<char>(dictionaries_.size() - 1));
  return room.substr(
      0, 1 + checked(ZSTD_compress_usingCDict(context.get(), &room[1], room.size() - 1, json.data(),
                                              json.size(), dictionaries_.back().for_packing.get())));
}

Value Packer::unpack(std::string_view packed) const {
  thread_local const Owned<ZSTD_DCtx, ZSTD_freeDCtx> context(ZSTD_createDCtx());
  const Dictionary& dictionary = dictionaries_[packed.front()];
  packed.remove_prefix(1);
  std::string json(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  checked(ZSTD_decompress_usingDDict(context.get(), json.data(), json.size(), packed.data(), packed.size(),
                                     dictionary.for_unpacking.get()));
  return parse_json(json).value();
}

}  // namespace kueuec::kube
