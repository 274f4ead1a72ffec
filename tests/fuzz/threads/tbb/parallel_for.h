#pragma once

// Stands in for TBB under ThreadSanitizer, as parallel_pipeline.h does.

#include <array>
#include <future>

namespace tbb {

template <typename Body>
void parallel_for(size_t first, size_t end,
                  const Body& body) {  // NOLINT(readability-identifier-naming)
  std::array<std::future<void>, 3> threads;
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&, start = first++] {
      for (size_t i = start; i < end; i += threads.size()) body(i);
    });
  }
  for (auto& thread : threads) thread.get();
}

}  // namespace tbb
