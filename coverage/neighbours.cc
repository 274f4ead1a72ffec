#include "coverage/neighbours.h"

#include <nanoflann.hpp>

namespace dxp::inline coverage {

// NOLINTBEGIN(readability-identifier-naming): nanoflann chooses the names.
struct Neighbours::Index {
  explicit Index(size_t dimensions)
      : dimensions(dimensions), tree(static_cast<int>(dimensions), *this, {}, kMost) {}

  size_t kdtree_get_point_count() const { return values.size() / dimensions; }
  float kdtree_get_pt(size_t point, size_t axis) const {
    return values[(point * dimensions) + axis];
  }
  template <typename Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }

  // The search ends at the first point within the distance.
  struct AnyWithin {
    using DistanceType = float;
    using IndexType = uint32_t;
    float squared;
    bool found = false;

    bool addPoint(float /*distance*/, uint32_t /*point*/) { return !(found = true); }
    float worstDist() const { return found ? -1 : squared; }
    bool full() const { return found; }
    void sort() {}
  };

  size_t dimensions;
  std::vector<float> values;
  nanoflann::KDTreeSingleIndexDynamicAdaptor<nanoflann::L2_Adaptor<float, Index, float>, Index>
      tree;
};
// NOLINTEND(readability-identifier-naming)

Neighbours::Neighbours(size_t dimensions, float distance)
    : index_(std::make_unique<Index>(dimensions)), distance_(distance) {}
Neighbours::Neighbours(Neighbours&&) noexcept = default;
Neighbours::~Neighbours() = default;

size_t Neighbours::size() const { return index_->kdtree_get_point_count(); }

bool Neighbours::Add(std::span<const float> vector) {
  if (size() == kMost ||
      !std::ranges::all_of(vector, [](float value) { return std::isfinite(value); }))
    return false;
  Index::AnyWithin search{std::nextafter(distance_ * distance_, INFINITY)};
  index_->tree.findNeighbors(search, vector.data());
  if (search.found) return false;
  index_->values.insert(index_->values.end(), vector.begin(), vector.end());
  index_->tree.addPoints(size() - 1, size() - 1);
  return true;
}

}  // namespace dxp::inline coverage
