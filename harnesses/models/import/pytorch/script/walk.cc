#include "harnesses/models/import/pytorch/script/walk.h"

#include <ATen/core/function.h>
#include <ATen/core/symbol.h>
#include <torch/csrc/jit/api/compilation_unit.h>
#include <torch/csrc/jit/api/function_impl.h>

#include <unordered_map>

#include "corpus/base/error.h"
#include "harnesses/models/import/pytorch/script/structure.h"

namespace dxp::pytorch {
namespace {

// A transformer that was traced under no_grad holds fused kernels, which have no gradient and hide
// their layers. They are recorded as the operators that they stand for.

// PyTorch fuses only self-attention with the batch first. A mask of type 1 has a row for each
// input.
constexpr const char* kSource = R"(
def _native_multi_head_attention(
        query, key, value, width: int, heads: int, in_weight, in_bias, out_weight, out_bias,
        mask: Optional[Tensor], need_weights: bool, average: bool, mask_type: Optional[int]):
    packed = torch.linear(query, in_weight, in_bias).unflatten(-1, [3, heads, -1])
    q, k, v = packed.permute(2, 0, 3, 1, 4).unbind(0)
    scores = torch.matmul(q, k.transpose(-1, -2)) * (width / heads) ** -0.5
    if mask is not None:
        hidden = mask != 0
        if mask_type is not None and mask_type == 1:
            hidden = hidden[:, None, None]
        scores = scores.masked_fill(hidden, float("-inf"))
    weights = scores.softmax(-1)
    mixed = torch.matmul(weights, v).transpose(1, 2).flatten(2)
    return torch.linear(mixed, out_weight, out_bias), weights.mean(1) if average else weights

def _transformer_encoder_layer_fwd(
        x, width: int, heads: int, in_weight, in_bias, out_weight, out_bias, gelu: bool,
        norm_first: bool, eps: float, gain_1, shift_1, gain_2, shift_2, weight_1, bias_1,
        weight_2, bias_2, mask: Optional[Tensor], mask_type: Optional[int]):
    y = torch.layer_norm(x, [width], gain_1, shift_1, eps) if norm_first else x
    x = x + _native_multi_head_attention(
        y, y, y, width, heads, in_weight, in_bias, out_weight, out_bias, mask, False, False,
        mask_type)[0]
    if not norm_first:
        x = torch.layer_norm(x, [width], gain_1, shift_1, eps)
    y = torch.layer_norm(x, [width], gain_2, shift_2, eps) if norm_first else x
    y = torch.linear(y, weight_1, bias_1)
    x = x + torch.linear(torch.gelu(y) if gelu else torch.relu(y), weight_2, bias_2)
    return x if norm_first else torch.layer_norm(x, [width], gain_2, shift_2, eps)
)";

// A TorchScript function with the operator's arguments and results, or null.
torch::jit::Function* FindUnfused(c10::Symbol op) {
  // Never destroyed, because LibTorch's registries may go first.
  static const auto* const kFunctions = new torch::jit::CompilationUnit(kSource);
  return op.is_aten() ? kFunctions->find_function(op.toUnqualString()) : nullptr;
}

namespace jit = torch::jit;
namespace prim = c10::prim;

constexpr int64_t kMaxSteps = 1'000'000;
constexpr int kMaxDepth = 200;

Operator OperatorOf(const jit::Node& node) {
  const std::string name = node.kind().toQualString();
  if (name.find("quantized::") != std::string::npos) {
    throw Unsupported(fmt::format("its quantised operator {} has no gradient", name));
  }
  if (!node.kind().is_aten() && !node.kind().is_prim()) {
    throw Unsupported(fmt::format("its operator {} has no gradient", name));
  }
  const jit::Operator* found = node.maybeOperator();
  if (found == nullptr) throw Unsupported("we lack the operator " + name);
  const c10::FunctionSchema& schema = found->schema();
  if (found->isC10Op()) return FindOperator(schema.name(), schema.overload_name()).value();
  // An operator with any number of arguments finds their count on top.
  const auto count = schema.is_vararg() ? std::optional(std::ssize(node.inputs())) : std::nullopt;
  return {name, &schema, [run = found->getOperation(&node), count](Stack& stack) mutable {
            if (count) stack.emplace_back(static_cast<int64_t>(*count));
            run(stack);
          }};
}

bool OnlyChecks(const jit::Node& branch) {
  const auto raises = [](const jit::Block* block) {
    return std::any_of(block->nodes().begin(), block->nodes().end(),
                       [](const jit::Node* node) { return node->kind() == prim::RaiseException; });
  };
  return std::ranges::any_of(branch.blocks(), raises);
}

class Walk {
 public:
  Walk(const jit::Module& root, Recorder& recorder) : recorder_(recorder) {
    for (const auto& [path, module] : root.named_modules()) {
      places_.emplace(module._ivalue().get(), Place{path, module.children().size() == 0});
    }
  }

  Stack Call(jit::Function& function, const Stack& arguments) {
    function.ensure_defined();
    const Place caller = place_;
    if (!arguments.empty() && arguments[0].isObject()) {
      const auto found = places_.find(arguments[0].internalToPointer());
      if (found != places_.end()) place_ = found->second;
    }
    Frame frame;
    Stack results = RunBlock(*jit::toGraphFunction(function).graph()->block(), frame, arguments);
    place_ = caller;
    return results;
  }

  // Where the walk is, for a message.
  std::string Where() const { return place_.path.empty() ? "" : " in " + place_.path; }

 private:
  using Frame = std::unordered_map<const jit::Value*, c10::IValue>;
  struct Place {
    std::string path;
    bool leaf = false;
  };

  static Stack Read(const Frame& frame, c10::ArrayRef<const jit::Value*> values) {
    Stack stack;
    for (const jit::Value* value : values) stack.push_back(frame.at(value));
    return stack;
  }

  static void Write(Frame& frame, c10::ArrayRef<const jit::Value*> values, const Stack& stack) {
    for (size_t i = 0; i < values.size(); ++i) frame[values[i]] = stack.at(i);
  }

  void Count() {
    if (++steps_ > kMaxSteps) {
      throw OverLimit(fmt::format("it takes more than {} steps for one input", kMaxSteps));
    }
  }

  Stack RunBlock(const jit::Block& block, Frame& frame, const Stack& arguments) {
    if (++depth_ > kMaxDepth) throw OverLimit("its calls are nested too deeply");
    Count();
    Write(frame, block.inputs(), arguments);
    for (const jit::Node* node : block.nodes()) {
      Count();
      Write(frame, node->outputs(), RunNode(*node, frame, Read(frame, node->inputs())));
    }
    --depth_;
    return Read(frame, block.outputs());
  }

  // The inputs are the most trips, the condition and the carried values.
  Stack RunLoop(const jit::Node& loop, Frame& frame, Stack stack) {
    const int64_t trips = Settle(stack[0]).toInt();
    stack.erase(stack.begin());
    for (int64_t trip = 0; trip < trips && Settle(stack[0]).toBool(); ++trip) {
      stack[0] = trip;
      stack = RunBlock(*loop.blocks()[0], frame, stack);
    }
    stack.erase(stack.begin());
    return stack;
  }

  Stack RunNode(const jit::Node& node, Frame& frame, Stack stack) {
    switch (node.kind()) {
      case prim::If: {
        // An input that fails a check fails in the runtime too, which has the last word.
        const bool taken = (OnlyChecks(node) ? Concrete(stack[0]) : Settle(stack[0])).toBool();
        return RunBlock(*node.blocks()[taken ? 0 : 1], frame, {});
      }
      case prim::Loop:
        return RunLoop(node, frame, std::move(stack));
      case prim::CallMethod:
        return Call(stack[0].toObjectRef().type()->getMethod(node.s(c10::attr::name)), stack);
      case prim::CallFunction:
        stack.erase(stack.begin());
        return Call(*node.input(0)->type()->expectRef<c10::FunctionType>().function(), stack);
      case prim::RaiseException:
        throw Unsupported("it raises an exception");
      default:
        if (RunStructure(node, recorder_, stack)) return stack;
        if (jit::Function* unfused = FindUnfused(node.kind())) {
          const Stack results = Call(*unfused, stack);
          return results[0].isTuple() ? results[0].toTupleRef().elements().vec() : results;
        }
        return recorder_.Apply(OperatorOf(node), stack, place_.path, place_.leaf);
    }
  }

  Recorder& recorder_;
  std::unordered_map<const void*, Place> places_;
  Place place_;
  int64_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace

c10::IValue RecordForward(const jit::Module& module, Recorder& recorder, Stack arguments) {
  Walk walk(module, recorder);
  arguments.insert(arguments.begin(), module._ivalue());
  try {
    return walk.Call(module.get_method("forward").function(), arguments).at(0);
  } catch (const Unsupported& error) {
    throw Unsupported(error.what() + walk.Where());
  }
}

}  // namespace dxp::pytorch
