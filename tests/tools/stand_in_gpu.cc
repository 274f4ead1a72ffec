// A CUDA device for a LibTorch without CUDA. With this library in LD_PRELOAD, -device=cuda runs.
//
// Its tensors carry CUDA's dispatch key and an address that cannot be read, so a read from the host
// crashes. Its operators refuse what CUDA's refuse, and then run the CPU's kernels. It knows
// nothing of timing, and of cuDNN only the flags. Each event that a test may count is a line in the
// file $STAND_IN_LOG. $STAND_IN_MEMORY limits the bytes of a result, and $STAND_IN_ERROR is the
// share by which convolutions are wrong.
#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <fcntl.h>
#include <torch/library.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

namespace {

using at::Tensor;

c10::Device Gpu() { return {c10::kCUDA, 0}; }

double Setting(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtod(text, nullptr);
}

void Note(const std::string& event) {
  static const char* const kPath = std::getenv("STAND_IN_LOG");
  static const int kLog =
      kPath == nullptr ? -1 : open(kPath, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const std::string line = event + '\n';
  if (kLog >= 0 && write(kLog, line.data(), line.size()) < 0) std::abort();
}

// A child of the process that first touched the driver cannot use it.
void TouchDriver() {
  static const pid_t kOwner = getpid();
  TORCH_CHECK(kOwner == getpid(), "Cannot re-initialize CUDA in forked subprocess");
}

thread_local c10::StreamId current_stream = 0;

struct Backend : c10::impl::NoOpDeviceGuardImpl<c10::kCUDA> {
  static c10::Stream Stream(c10::StreamId id) {
    return c10::Stream(c10::Stream::UNSAFE, Gpu(), id);
  }

  c10::Device getDevice() const override { return Gpu(); }
  c10::Device exchangeDevice(c10::Device /*device*/) const override { return Gpu(); }
  c10::Stream getStream(c10::Device /*device*/) const noexcept override {
    return Stream(current_stream);
  }
  c10::Stream getDefaultStream(c10::Device /*device*/) const override { return Stream(0); }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return Stream(std::exchange(current_stream, stream.id()));
  }
  c10::Stream getStreamFromGlobalPool(c10::Device /*device*/, bool /*urgent*/) const override {
    static std::atomic<c10::StreamId> last = 0;
    return Stream(++last);
  }
  // Every operator has ended when it returns, so events have nothing to wait for.
  void record(void** /*event*/, const c10::Stream& /*stream*/, c10::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
  bool queryEvent(void* /*event*/) const override { return true; }
};

// The device's memory owns the host's memory that holds its bytes.
c10::DataPtr Disguise(const c10::Storage& memory) {
  constexpr uintptr_t kUnmapped = uintptr_t{1} << 62;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is meant to be invalid.
  auto* address = reinterpret_cast<void*>(kUnmapped + reinterpret_cast<uintptr_t>(memory.data()));
  return {address, new c10::Storage(memory),
          [](void* owned) { delete static_cast<c10::Storage*>(owned); }, Gpu()};
}

Tensor Over(c10::Storage memory, const Tensor& layout) {
  const auto key = memory.device().is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::CUDA;
  Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(memory), c10::DispatchKeySet(key), layout.dtype());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(layout.sizes(), layout.strides(),
                                                      layout.storage_offset());
  return tensor;
}

template <typename Convert>
void ForTensors(c10::IValue& value, const Convert& convert) {
  if (value.isTensor() && value.toTensor().defined()) {
    value = convert(value.toTensor());
  } else if (value.isList() && !value.isIntList()) {
    c10::impl::GenericList list(value.toList().elementType());
    for (c10::IValue item : value.toListRef()) {
      ForTensors(item, convert);
      list.push_back(std::move(item));
    }
    value = list;
  }
}

// One call of an operator, with each of the device's tensors beside its view from the host.
class Launch {
 public:
  Launch(const c10::OperatorHandle& op, torch::jit::Stack& stack)
      : op_(op), schema_(op.schema()), stack_(stack) {}

  void Run() {
    TouchDriver();
    const size_t first = stack_.size() - schema_.arguments().size();
    const c10::IValue self = stack_[first];
    NoteWaits(first);
    for (size_t i = 0; i < schema_.arguments().size(); ++i)
      Admit(schema_.arguments()[i].name(), stack_[first + i]);
    {
      const at::AutoDispatchBelowADInplaceOrView below;
      op_.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack_);
      if (Is("_convolution")) stack_.back().toTensor().mul_(1 + Setting("STAND_IN_ERROR"));
    }
    if (schema_.is_mutable()) FollowResizes();
    for (size_t i = first; i < stack_.size(); ++i)
      ForTensors(stack_[i], [&](const Tensor& result) { return Return(result); });
    if (Is("copy_")) stack_.back() = self;
  }

 private:
  bool Is(std::string_view name) const {
    return std::string_view(schema_.name()).substr(6) == name;
  }

  void NoteWaits(size_t first) const {
    const auto note = [](const char* kind) {
      Note(c10::str("wait ", kind, " stream ", current_stream));
    };
    if (Is("_local_scalar_dense") || Is("equal") || Is("nonzero") || Is("masked_select"))
      note("read");
    if (Is("copy_") && stack_[first].toTensor().is_cpu()) note("download");
    if (Is("copy_") && stack_[first + 1].toTensor().is_cpu()) note("upload");
    if (Is("convolution_backward")) Note("convolution backward");
    if (!Is("_convolution")) return;
    const auto flag = [&](const char* name) {
      return stack_[first + *schema_.argumentIndexWithName(name)].toBool();
    };
    Note(flag("allow_tf32") || flag("benchmark") || !flag("deterministic") ? "convolution loose"
                                                                           : "convolution exact");
  }

  void Admit(const std::string& name, c10::IValue& argument) {
    if (argument.isDevice()) argument = c10::Device(c10::kCPU);
    const bool may_be_on_host = Is("copy_") || (name == "indices" && argument.isList());
    ForTensors(argument, [&](const Tensor& tensor) {
      if (tensor.is_cpu()) {
        TORCH_CHECK(may_be_on_host || tensor.dim() == 0,
                    "Expected all tensors to be on the same device, but ", name, " of ",
                    schema_.name(), " is on the CPU");
        return tensor;
      }
      const auto& memory = *static_cast<c10::Storage*>(tensor.storage().data_ptr().get_context());
      return views_.emplace_back(tensor, Over(memory, tensor)).second;
    });
  }

  void FollowResizes() const {
    for (const auto& [own, view] : views_) {
      if (own.sizes() == view.sizes() && own.strides() == view.strides()) continue;
      own.storage().set_data_ptr_noswap(Disguise(view.storage()));
      own.storage().set_nbytes(view.storage().nbytes());
      own.unsafeGetTensorImpl()->set_sizes_and_strides(view.sizes(), view.strides(),
                                                       view.storage_offset());
    }
  }

  Tensor Return(const Tensor& result) const {
    for (const auto& [own, view] : views_) {
      if (view.is_same(result)) return own;
    }
    for (const auto& [own, view] : views_) {
      if (view.is_alias_of(result)) return Over(own.storage(), result);
    }
    static const double kMost = Setting("STAND_IN_MEMORY");
    const size_t bytes = result.storage().nbytes();
    if (kMost > 0 && bytes > kMost && !Is("copy_")) {
      Note("out of memory");
      C10_THROW_ERROR(OutOfMemoryError, "CUDA out of memory.");
    }
    return Over({c10::Storage::use_byte_size_t(), bytes, Disguise(result.storage())}, result);
  }

  const c10::OperatorHandle& op_;
  const c10::FunctionSchema& schema_;
  torch::jit::Stack& stack_;
  std::vector<std::pair<Tensor, Tensor>> views_;
};

void RunOperator(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  Launch(op, *stack).Run();
}

// Without cuDNN, LibTorch asks CUDA for this kernel, which the CPU lacks.
std::tuple<Tensor, Tensor> GruCell(const Tensor& of_input, const Tensor& of_state,
                                   const Tensor& state, const std::optional<Tensor>& input_bias,
                                   const std::optional<Tensor>& state_bias) {
  const std::vector<Tensor> x = (input_bias ? of_input + *input_bias : of_input).chunk(3, 1);
  const std::vector<Tensor> h = (state_bias ? of_state + *state_bias : of_state).chunk(3, 1);
  const Tensor fresh = (x[2] + ((x[0] + h[0]).sigmoid() * h[2])).tanh();
  return {fresh + ((x[1] + h[1]).sigmoid() * (state - fresh)), state};
}

// Besides the CPU's own kernels, these choose a backend inside.
void RegisterOperators() {
  constexpr std::string_view kChoosers[] = {"aten::copy_", "aten::_convolution",
                                            "aten::convolution_backward", "aten::_trilinear"};
  static auto* const kLibrary =
      new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    const bool chooses = name.overload_name.empty() && std::ranges::count(kChoosers, name.name) > 0;
    if (op && name.name.starts_with("aten::") &&
        (chooses || op->hasKernelForDispatchKey(c10::DispatchKey::CPU)))
      kLibrary->impl(c10::toString(name).c_str(),
                     torch::CppFunction::makeFromBoxedFunction<RunOperator>());
  }
  static auto* const kComposed = new torch::Library(
      torch::Library::IMPL, "aten", c10::DispatchKey::AutogradCUDA, __FILE__, __LINE__);
  kComposed->impl("_thnn_fused_gru_cell", GruCell);
}

struct Hooks : at::CUDAHooksInterface {
  explicit Hooks(at::CUDAHooksArgs /*arguments*/) {}

  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return hasCUDA(); }
  bool hasCUDA() const override {
    static std::once_flag once;
    std::call_once(once, RegisterOperators);
    TouchDriver();
    return true;
  }
  bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex current_device() const override { return 0; }
};

}  // namespace

// NOLINTBEGIN: LibTorch's macros.
namespace at {
C10_REGISTER_CLASS(CUDAHooksRegistry, CUDAHooks, Hooks)
}
C10_REGISTER_GUARD_IMPL(CUDA, Backend)
// NOLINTEND
