#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): LeakSanitizer's names.
// Both are null in a program without it.
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace dxp::inline graph {

// While one lives, LeakSanitizer overlooks what this thread allocates. The prebuilt runtimes lose a
// few bytes on first use, such as ONNX Runtime's table of processors. In a user's sanitized program
// that would end the run, and blame whichever input came when the last stale pointer was gone.
class IgnoredLeaks {
 public:
  IgnoredLeaks() {
    if (__lsan_disable != nullptr) __lsan_disable();
  }
  IgnoredLeaks(const IgnoredLeaks&) = delete;
  IgnoredLeaks& operator=(const IgnoredLeaks&) = delete;
  ~IgnoredLeaks() {
    if (__lsan_enable != nullptr) __lsan_enable();
  }
};

}  // namespace dxp::inline graph
