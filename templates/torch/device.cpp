// A PyTorch device that stands for `cuda` where there is no other. Its memory is the host's, and its operators are
// the CPU's, run on aliases of that memory. Being a device of its own, it keeps `cuda()` and `cpu()` copies.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/autocast_mode.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <torch/library.h>

#include <atomic>
#include <unordered_set>

namespace {

using at::Tensor;
using c10::Storage;

constexpr auto TYPE = c10::DeviceType::PrivateUse1;
const c10::Device DEVICE(TYPE, 0), HOST(c10::kCPU);

std::atomic<int64_t> allocated_bytes, most_bytes;

// The host's memory as the device's, which counts it for as long as it is held.
template <class Owner> c10::DataPtr on_device(void* data, Owner owner, int64_t size) {
    using Held = std::pair<Owner, int64_t>;
    most_bytes = std::max(most_bytes.load(), allocated_bytes += size);
    const auto release = [](void* held) {
        allocated_bytes -= static_cast<Held*>(held)->second;
        delete static_cast<Held*>(held);
    };
    return {data, new Held(std::move(owner), size), release, DEVICE};
}

struct Allocator : c10::Allocator {
    c10::DataPtr allocate(size_t size) override {
        c10::DataPtr memory = c10::GetCPUAllocator()->allocate(size);
        void* const data = memory.get();
        return on_device(data, std::move(memory), size);
    }
    void copy_data(void* to, const void* from, size_t size) const override { default_copy_data(to, from, size); }
} allocator;

// Every operator has ended when it returns, so there is one stream and events have nothing to wait for.
struct Guard : c10::impl::NoOpDeviceGuardImpl<TYPE> {
    c10::Device getDevice() const override { return DEVICE; }
    c10::Device exchangeDevice(c10::Device) const override { return DEVICE; }
    c10::Stream getStream(c10::Device) const noexcept override { return c10::Stream(c10::Stream::DEFAULT, DEVICE); }
    c10::Stream getDefaultStream(c10::Device) const override { return getStream(DEVICE); }
    c10::Stream exchangeStream(c10::Stream) const noexcept override { return getStream(DEVICE); }
    void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
    void block(void*, const c10::Stream&) const override {}
    bool queryEvent(void*) const override { return true; }
    void synchronizeDevice(c10::DeviceIndex) const override {}
};

struct Hooks : at::PrivateUse1HooksInterface {
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
    c10::Device getDeviceFromPtr(void*) const override { return DEVICE; }
    c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
    void resizePrivateUse1Bytes(const Storage& storage, size_t size) const override {
        c10::DataPtr memory = allocator.allocate(size);
        if (const size_t kept = std::min(size, storage.nbytes())) allocator.copy_data(memory.get(), storage.data(), kept);
        storage.set_data_ptr_noswap(std::move(memory));
        storage.set_nbytes(size);
    }
};

// The same bytes as a storage of another device, which keeps their owner alive.
Storage alias_of(const Storage& owner, c10::Device device) {
    void* const data = owner.mutable_data();
    const size_t size = owner.nbytes();
    if (device == DEVICE) return Storage({}, size, on_device(data, owner, size), &allocator, owner.resizable());
    c10::DataPtr memory(data, new Storage(owner), [](void* held) { delete static_cast<Storage*>(held); }, HOST);
    return Storage({}, size, std::move(memory), c10::GetCPUAllocator(), owner.resizable());
}

void shape_like(const Tensor& tensor, const Tensor& model) {
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(model.sizes(), model.strides(), model.storage_offset());
}

Tensor view_like(const Tensor& model, Storage storage) {
    const auto key = storage.device() == HOST ? c10::DispatchKey::CPU : c10::DispatchKey::PrivateUse1;
    Tensor view = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKeySet(key), model.dtype());
    shape_like(view, model);
    view._set_conj(model.is_conj());
    view._set_neg(model.is_neg());
    return view;
}

// One operator's tensors and storages, each paired with its alias on the other side.
class Aliases {
public:
    c10::IValue moved(const c10::IValue& value, c10::Device to) {
        if (value.isTensor()) return moved(value.toTensor(), to);
        if (value.isStorage()) return moved(value.toStorage(), to);
        if (value.isDevice() && value.toDevice().type() == TYPE) return HOST;
        if (!value.isTensorList() && !value.isOptionalTensorList()) return value;
        c10::impl::GenericList items = value.toList().copy();
        for (size_t i = 0; i < items.size(); ++i) items.set(i, moved(items.get(i), to));
        return items;
    }

    // An operator may resize its arguments, or give them other storage.
    void write_back() {
        for (const auto& [ours, alias] : storages) {
            if (void* const data = alias.mutable_data(); ours.data() != data)
                ours.set_data_ptr_noswap(on_device(data, alias.set_data_ptr({data, HOST}), alias.nbytes()));
            if (ours.nbytes() != alias.nbytes()) ours.set_nbytes(alias.nbytes());
        }
        for (const auto& [ours, alias] : tensors) {
            if (ours.is_same(alias)) continue;
            const Storage storage = moved(alias.storage(), DEVICE);
            if (!storage.is_alias_of(ours.storage())) ours.unsafeGetTensorImpl()->set_storage_keep_dtype(storage);
            if (ours.sizes() != alias.sizes() || ours.strides() != alias.strides() || ours.storage_offset() != alias.storage_offset())
                shape_like(ours, alias);
        }
    }

private:
    Storage moved(const Storage& storage, c10::Device to) {
        if (storage.device().type() == to.type()) return storage;
        for (const auto& [ours, alias] : storages)
            if (storage.is_alias_of(to == HOST ? ours : alias)) return to == HOST ? alias : ours;
        const Storage other = alias_of(storage, to);
        storages.emplace_back(to == HOST ? storage : other, to == HOST ? other : storage);
        return other;
    }

    // The host's own tensors, such as scalars and the source or destination of a copy, are their own aliases.
    Tensor moved(const Tensor& tensor, c10::Device to) {
        if (!tensor.defined()) return tensor;
        for (const auto& [ours, alias] : tensors)
            if (tensor.is_same(to == HOST ? ours : alias)) return to == HOST ? alias : ours;
        const Tensor other = tensor.device().type() == to.type() ? tensor : view_like(tensor, moved(tensor.storage(), to));
        if (to == HOST) tensors.emplace_back(tensor, other);
        return other;
    }

    std::vector<std::pair<Storage, Storage>> storages;
    std::vector<std::pair<Tensor, Tensor>> tensors;
};

std::optional<at::Generator>& generator = *new std::optional<at::Generator>;

// While it lives the CPU's operators draw the device's random numbers, and the host's own sequence is put aside.
class DeviceRandomness {
public:
    DeviceRandomness() { swap_states(); }
    ~DeviceRandomness() { swap_states(); }

private:
    static void swap_states() {
        at::Generator host = at::detail::getDefaultCPUGenerator();
        const Tensor state = host.get_state();
        host.set_state(generator->get_state());
        generator->set_state(state);
    }
};

// Gives the device's generator to an operator that was given none. False if it does not take one.
bool name_generator(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    const auto position = op.schema().argumentIndexWithName("generator");
    if (!position) return false;
    c10::IValue& given = *(stack.end() - op.schema().arguments().size() + *position);
    if (given.isNone()) given = *generator;
    return true;
}

bool is_narrow(const c10::IValue& value) { return value.isTensor() && value.toTensor().defined() && c10::isReducedFloatingType(value.toTensor().scalar_type()); }

// CUDA has operators for 16-bit floats that the CPU lacks. Like CUDA's, they are computed in `float`.
void call_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
    const c10::DispatchKeySet cpu(c10::DispatchKey::CPU);
    const auto narrow = std::find_if(stack.end() - op.schema().arguments().size(), stack.end(), is_narrow);
    if (narrow == stack.end() || op.schema().is_mutable()) return op.redispatchBoxed(cpu, &stack);
    const at::ScalarType type = narrow->toTensor().scalar_type();
    const torch::jit::Stack given = stack;
    try {
        return op.redispatchBoxed(cpu, &stack);
    } catch (const c10::Error& error) {
        if (error.msg().find(c10::str("not implemented for '", type, "'")) == std::string::npos) throw;
    }
    stack = given;
    for (auto value = stack.end() - op.schema().arguments().size(); value != stack.end(); ++value)
        if (is_narrow(*value)) *value = value->toTensor().to(at::kFloat);
    op.redispatchBoxed(cpu, &stack);
    for (auto value = stack.end() - op.schema().returns().size(); value != stack.end(); ++value)
        if (value->isTensor() && value->toTensor().defined() && value->toTensor().scalar_type() == at::kFloat) *value = value->toTensor().to(type);
}

// Those that are known to refuse a tensor of the host's among CUDA's. Others, such as copies and indexing, take some.
bool needs_one_device(const c10::OperatorHandle& op) {
    static const std::unordered_set<std::string> names = {
        "aten::addmm", "aten::addmv", "aten::addmv_", "aten::baddbmm", "aten::bmm", "aten::cat", "aten::convolution", "aten::dot",
        "aten::equal", "aten::gather", "aten::index_select", "aten::mm", "aten::mse_loss", "aten::native_batch_norm",
        "aten::native_layer_norm", "aten::nll_loss_forward", "aten::scatter", "aten::scatter_add",
    };
    return op.hasTag(at::Tag::pointwise) || names.count(op.operator_name().name);
}

// A scalar of the host's, or an empty tensor, is at home anywhere.
bool is_on_host(const c10::IValue& value) {
    if (value.isTensorList()) return std::any_of(value.toListRef().begin(), value.toListRef().end(), is_on_host);
    return value.isTensor() && value.toTensor().defined() && value.toTensor().is_cpu() && value.toTensor().dim() && value.toTensor().numel();
}

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    TORCH_CHECK(std::none_of(stack->end() - op.schema().arguments().size(), stack->end(), is_on_host) || !needs_one_device(op),
                "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu! (in ", op.operator_name().name, ")");
    Aliases aliases;
    const auto move_last = [&](size_t count, c10::Device to) {
        for (auto value = stack->end() - count; value != stack->end(); ++value) *value = aliases.moved(*value, to);
    };
    move_last(op.schema().arguments().size(), HOST);
    std::optional<DeviceRandomness> randomness;
    if (op.hasTag(at::Tag::nondeterministic_seeded) && !name_generator(op, *stack)) randomness.emplace();
    call_on_cpu(op, *stack);
    aliases.write_back();
    move_last(op.schema().returns().size(), DEVICE);
}

void use_generator(const c10::OperatorHandle&, torch::jit::Stack* stack) { generator = torch::jit::pop(*stack).toGenerator(); }

// The bytes that tensors hold, and the most that they have held since the last reset.
void memory_use(const c10::OperatorHandle&, torch::jit::Stack* stack) {
    if (torch::jit::pop(*stack).toBool()) most_bytes = allocated_bytes.load();
    torch::jit::push(*stack, allocated_bytes.load(), most_bytes.load());
}

void view_on_host(const c10::OperatorHandle&, torch::jit::Stack* stack) {
    const Tensor tensor = stack->back().toTensor();
    stack->back() = view_like(tensor, alias_of(tensor.storage(), HOST));
}

// Whether one tensor may take the other's data. `Module.cuda()` then keeps its parameters, with their ties and optimizers.
void can_share_data(const c10::OperatorHandle&, torch::jit::Stack* stack) {
    const auto is_plain = [](const Tensor& tensor) { return tensor.key_set().has(c10::DispatchKey::Dense) && (tensor.is_cpu() || tensor.device().type() == TYPE); };
    const Tensor from = torch::jit::pop(*stack).toTensor(), to = torch::jit::pop(*stack).toTensor();
    stack->emplace_back(is_plain(from) && is_plain(to));
}

using at::autocast::CastPolicy;

// Calls an operator with its arguments cast as PyTorch's policy for it says.
template <CastPolicy policy> void autocast(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard guard(c10::DispatchKey::AutocastPrivateUse1);
    const auto arguments = stack->end() - op.schema().arguments().size();
    const auto is_single = [](const c10::IValue& value) {
        return value.isTensor() && at::autocast::is_eligible(value.toTensor(), TYPE) && value.toTensor().scalar_type() == at::kFloat;
    };
    const bool widens = policy == CastPolicy::promote ? std::any_of(arguments, stack->end(), is_single) : policy != CastPolicy::lower_precision_fp;
    const at::ScalarType type = widens ? at::kFloat : at::autocast::get_autocast_dtype(TYPE);
    if (policy == CastPolicy::fp32_set_opt_dtype) {
        c10::IValue& given = arguments[*op.schema().argumentIndexWithName("dtype")];
        if (given.isNone() && at::autocast::is_eligible(arguments->toTensor(), TYPE)) given = type;
    } else {
        for (auto value = arguments; value != stack->end(); ++value) {
            if (value->isTensor()) *value = at::autocast::cached_cast(type, value->toTensor(), TYPE);
            else if (value->isTensorList()) *value = at::autocast::cached_cast(type, at::TensorList(value->toTensorVector()), TYPE);
        }
    }
    op.callBoxed(stack);
}

template <auto function> torch::CppFunction boxed() { return torch::CppFunction::makeFromBoxedFunction<function>(); }

}  // namespace

TORCH_LIBRARY(transpile, library) {
    c10::SetAllocator(TYPE, &allocator);
    c10::impl::DeviceGuardImplRegistrar(TYPE, new Guard);
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    library.def("use_generator(Generator generator) -> ()", boxed<use_generator>());
    library.def("memory_use(bool resets_peak) -> (int, int)", boxed<memory_use>());
    library.def("view_on_host(Tensor(a) tensor) -> Tensor(a)");
    library.impl("view_on_host", c10::DispatchKey::PrivateUse1, boxed<view_on_host>());
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) { library.fallback(boxed<run_on_host>()); }

// PyTorch prefers an operator's generic form to a fallback. That is slower, and these few know only its own devices.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    for (const char* name : {"copy_", "convolution", "convolution_backward", "_convolution"}) library.impl(name, boxed<run_on_host>());
    library.impl("_has_compatible_shallow_copy_type", boxed<can_share_data>());
    auto& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames())
        if (name.getNamespace() == "aten" && dispatcher.findOp(name)->hasKernelForDispatchKey(c10::DispatchKey::CPU))
            library.impl(c10::toString(name).c_str(), boxed<run_on_host>());
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) { library.impl("_has_compatible_shallow_copy_type", boxed<can_share_data>()); }

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) { library.fallback(torch::CppFunction::makeFallthrough()); }

// CUDA's lists of operators, which are in PyTorch's header as names with or without an overload.
TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, library) {
    const auto add = [&](auto kernel, std::initializer_list<const char*> names) {
        for (const char* name : names) library.impl(name, kernel());
    };
#define NAME(name, ...) #name __VA_OPT__("." #__VA_ARGS__),
    add(boxed<autocast<CastPolicy::lower_precision_fp>>, {AT_FORALL_LOWER_PRECISION_FP(NAME)});
    add(boxed<autocast<CastPolicy::fp32>>, {AT_FORALL_FP32(NAME) "norm.Scalar", "norm.ScalarOpt_dim"});
    add(boxed<autocast<CastPolicy::fp32_set_opt_dtype>>, {AT_FORALL_FP32_SET_OPT_DTYPE(NAME)});
    add(boxed<autocast<CastPolicy::promote>>, {AT_FORALL_PROMOTE(NAME)});
}
