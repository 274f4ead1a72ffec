#pragma once

// Counts findings by bucket and seed, and decides which deserve a file.

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace dxp::state {

// 0 is no cap.
struct Caps {
  size_t per_bucket = 0;
  size_t total = 0;
};

class Buckets {
 public:
  explicit Buckets(Caps caps) : caps_(caps) {}

  struct Novelty {
    bool finding = false;  // The seed is new to the bucket.
    bool bucket = false;
    bool seed = false;
  };
  Novelty Count(uint64_t seed, const std::string& bucket);
  bool Has(uint64_t seed, const std::string& bucket) const;

  // Past a cap, a finding needs twice the best margin of its bucket's files, or of all files if
  // its bucket has none. So noise can fill a bucket, but not hide a fault.
  bool Admits(const std::string& bucket, float margin) const;
  void NoteFile(const std::string& bucket, float margin);

  // The buckets in which a seed has counted.
  // The names last as long as this object.
  std::vector<std::string_view> Of(uint64_t seed) const;

  size_t size() const { return buckets_.size(); }
  size_t findings() const { return findings_; }
  size_t seeds() const { return by_seed_.size(); }
  size_t files() const { return files_; }

 private:
  struct Bucket {
    size_t files = 0;
    float best = 0;
  };

  Caps caps_;
  std::map<std::string, Bucket> buckets_;
  std::unordered_map<uint64_t, std::vector<const std::string*>> by_seed_;
  size_t findings_ = 0;
  size_t files_ = 0;
  float best_finite_ = 0;
};

}  // namespace dxp::state
