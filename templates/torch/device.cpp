// A PyTorch device that stands for `cuda` where there is no other. Its memory is the host's, and its operators are
// the CPU's, run on aliases of that memory. Being a device of its own, it keeps `cuda()` and `cpu()` copies.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <torch/library.h>

namespace {

using at::Tensor;
using c10::Storage;

constexpr auto TYPE = c10::DeviceType::PrivateUse1;
const c10::Device DEVICE(TYPE, 0), HOST(c10::kCPU);

struct Allocator : c10::Allocator {
    c10::DataPtr allocate(size_t size) override {
        c10::DataPtr memory = c10::GetCPUAllocator()->allocate(size);
        memory.unsafe_set_device(DEVICE);
        return memory;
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
    c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
};

// The same bytes as a storage of another device, which keeps their owner alive.
Storage alias_of(const Storage& owner, c10::Device device) {
    c10::DataPtr memory(owner.mutable_data(), new Storage(owner), [](void* held) { delete static_cast<Storage*>(held); }, device);
    return Storage({}, owner.nbytes(), std::move(memory), device == HOST ? c10::GetCPUAllocator() : &allocator, owner.resizable());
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
            if (ours.data() != alias.data()) {
                c10::DataPtr memory = alias.set_data_ptr({alias.mutable_data(), HOST});
                memory.unsafe_set_device(DEVICE);
                ours.set_data_ptr_noswap(std::move(memory));
            }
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

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    Aliases aliases;
    const auto move_last = [&](size_t count, c10::Device to) {
        for (auto value = stack->end() - count; value != stack->end(); ++value) *value = aliases.moved(*value, to);
    };
    move_last(op.schema().arguments().size(), HOST);
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
    aliases.write_back();
    move_last(op.schema().returns().size(), DEVICE);
}

void view_on_host(const c10::OperatorHandle&, torch::jit::Stack* stack) {
    const Tensor tensor = stack->back().toTensor();
    stack->back() = view_like(tensor, alias_of(tensor.storage(), HOST));
}

template <auto function> torch::CppFunction boxed() { return torch::CppFunction::makeFromBoxedFunction<function>(); }

}  // namespace

TORCH_LIBRARY(transpile, library) {
    c10::SetAllocator(TYPE, &allocator);
    c10::impl::DeviceGuardImplRegistrar(TYPE, new Guard);
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    library.def("view_on_host(Tensor(a) tensor) -> Tensor(a)");
    library.impl("view_on_host", c10::DispatchKey::PrivateUse1, boxed<view_on_host>());
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) { library.fallback(boxed<run_on_host>()); }

// PyTorch prefers an operator's generic form to a fallback. That is slower, and these few know only its own devices.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    for (const char* name : {"copy_", "convolution", "convolution_backward", "_convolution"}) library.impl(name, boxed<run_on_host>());
    auto& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames())
        if (name.getNamespace() == "aten" && dispatcher.findOp(name)->hasKernelForDispatchKey(c10::DispatchKey::CPU))
            library.impl(c10::toString(name).c_str(), boxed<run_on_host>());
}
