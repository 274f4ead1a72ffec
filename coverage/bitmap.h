#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace dxp::inline coverage {

// Something that an input can be the first to do, as an index into the bitmap.
using Feature = uint32_t;

class Bitmap {
 public:
  Bitmap() = default;
  explicit Bitmap(size_t size) : words_((size + 63) / 64) {}

  bool Has(Feature feature) const { return ((words_[feature / 64] >> (feature % 64)) & 1) != 0; }

  // Returns whether the feature is new.
  bool Add(Feature feature) {
    if (Has(feature)) return false;
    words_[feature / 64] |= uint64_t{1} << (feature % 64);
    ++count_;
    return true;
  }

  // Returns how many of the features are new.
  size_t Add(const std::vector<Feature>& features) {
    const size_t before = count_;
    for (const Feature feature : features) Add(feature);
    return count_ - before;
  }

  // Adds all features of a bitmap of the same size, given as its words.
  void Unite(std::span<const uint64_t> words) {
    for (size_t i = 0; i < words_.size(); ++i) {
      count_ += std::popcount(words[i] & ~words_[i]);
      words_[i] |= words[i];
    }
  }

  const std::vector<uint64_t>& words() const { return words_; }
  size_t count() const { return count_; }

 private:
  std::vector<uint64_t> words_;
  size_t count_ = 0;
};

}  // namespace dxp::inline coverage
