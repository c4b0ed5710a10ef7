// Linked after the objects of an extension that registers operators. One that is for CUDA alone then takes CPU tensors too.
#include <ATen/core/dispatch/Dispatcher.h>

namespace {

constexpr auto KEY = c10::DispatchKey::TRANSPILE_TENSOR_DEVICE;

void call_device_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) { op.callBoxedForDispatchKey(KEY, *stack); }

[[maybe_unused]] const bool serves_cpu_tensors = [] {
    auto& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
        const auto op = dispatcher.findOp(name);
        if (name.getNamespace() == "aten" || !op->hasKernelForDispatchKey(KEY) || op->hasComputedKernelForDispatchKey(c10::DispatchKey::CPU)) continue;
        const auto kernel = c10::KernelFunction::makeFromBoxedFunction<call_device_kernel>();
        new c10::RegistrationHandleRAII(dispatcher.registerImpl(name, c10::DispatchKey::CPU, kernel, std::nullopt, nullptr, "transpile"));
    }
    return true;
}();

}  // namespace
