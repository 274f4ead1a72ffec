#pragma once

#include <functional>
#include <string>

namespace c10 {
struct Device;
}

namespace dxp::inline graph {

// Turns `auto`, `cpu`, `cuda` or `cuda:N` into a device that exists: "cpu" or "cuda:N".
// Throws an InputError if the one asked for does not.
std::string ResolveDevice(const std::string& wanted);

// Makes LibTorch use the calling thread alone. N workers with a thread each beat one with N.
void PrepareThread();

// Calls `work` with each number below `count`, on a few prepared threads that record no gradients.
// It is for loading, when TBB must not start yet. Of several exceptions, the first is thrown.
void InParallel(size_t count, const std::function<void(size_t)>& work);

// Gives the calling thread a stream of its own on a GPU, so that it waits for its own work alone.
void UseOwnStream(c10::Device device);

}  // namespace dxp::inline graph
