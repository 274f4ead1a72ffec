#include "harnesses/models/graph/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <future>

#include "corpus/base/error.h"
#include "corpus/base/process.h"
#include "harnesses/models/graph/ignored_leaks.h"

namespace dxp::inline graph {
namespace {

// LLVM's OpenMP marks its start with a file named after the process id, which only a normal exit
// removes. If a full disk left that file empty, the next process with the same id dies of SIGBUS.
void RemoveOpenMpMarks() {
  for (const char* folder : {"/dev/shm", "/tmp"}) {
    unlink(fmt::format("{}/__KMP_REGISTERED_LIB_{}_{}", folder, getpid(), getuid()).c_str());
  }
}

bool LimitThreads() {
  RemoveOpenMpMarks();
  at::set_num_threads(1);
  RemoveOpenMpMarks();
  return true;
}

}  // namespace

std::string ResolveDevice(const std::string& wanted) {
  if (wanted == "cpu") return wanted;
  int index = 0;
  if (wanted != "auto" && wanted != "cuda") {
    constexpr std::string_view kPrefix = "cuda:";
    const char* end = wanted.data() + wanted.size();
    if (!wanted.starts_with(kPrefix) || wanted == kPrefix ||
        std::from_chars(wanted.data() + kPrefix.size(), end, index).ptr != end || index < 0) {
      throw InputError("-device={} is not auto, cpu, cuda or cuda:N.", wanted);
    }
  }
  const int count = at::hasCUDA() ? at::detail::getCUDAHooks().deviceCount() : 0;
  if (index < count) {
    // TF32 keeps ten bits of mantissa, which is coarser than the differences that we look for.
    at::globalContext().setAllowTF32CuDNN(false);
    at::globalContext().setDeterministicCuDNN(true);
    return fmt::format("cuda:{}", index);
  }
  if (wanted == "auto") return "cpu";
  if (!at::detail::getCUDAHooks().isBuilt()) {
    throw InputError(
        "-device={}: LibTorch has no CUDA here. That takes NVIDIA's driver, and the wheel with a "
        "CUDA build of PyTorch or `scripts/build.sh --cuda`. Else use -device=cpu.",
        wanted);
  }
  throw InputError("-device={}: {} CUDA devices were found. Check the driver, or use -device=cpu.",
                   wanted, count);
}

void UseOwnStream(c10::Device device) try {
  thread_local c10::Device prepared = at::kCPU;
  if (device.is_cpu() || std::exchange(prepared, device) == device) return;
  const c10::impl::VirtualGuardImpl backend(device.type());
  backend.exchangeStream(backend.getStreamFromGlobalPool(device));
} catch (const c10::Error&) {
  return;  // The default stream is only slower.
}

void InParallel(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t kMostThreads = 4;  // Each holds the values of a model.
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    PrepareThread();
    const IgnoredLeaks ignored;
    const at::NoGradGuard no_gradients;
    for (size_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (...) {
        failures[i] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>({count, kMostThreads, static_cast<size_t>(Cores())}))
    helpers.push_back(std::async(std::launch::async, take_turns));
  take_turns();
  helpers.clear();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void PrepareThread() {
  thread_local bool prepared = false;
  if (std::exchange(prepared, true)) return;
  static const bool kLimited = LimitThreads();
  if (kLimited) at::internal::lazy_init_num_threads();
}

}  // namespace dxp::inline graph
