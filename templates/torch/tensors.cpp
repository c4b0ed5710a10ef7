// Linked into each extension: makes tensors' storage known to the runtime for as long as it lives.
#include <ATen/core/TensorBase.h>
#include <ATen/detail/MPSHooksInterface.h>
#include <transpile/runtime.h>
#include <transpile/torch_prelude.h>

#include <algorithm>
#include <list>
#include <mutex>

namespace transpile::pytorch {
namespace {

struct Owner {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    const void* data;
    size_t size;

    bool is_current() const
    {
        const auto alive = storage.lock();
        return alive && alive->data() == data && alive->nbytes() == size;
    }
};

// Storages that overlap, as those of NumPy's views can, are registered as one range. An MTLBuffer is its own.
struct Registration {
    uintptr_t start, end;
    void* address;
    std::vector<Owner> owners;
};

std::mutex mutex;
auto& registrations = *new std::list<Registration>;  // Never destroyed: PyTorch may be gone by then.

void forget_freed_storage()
{
    registrations.remove_if([](Registration& each) {
        auto& owners = each.owners;
        owners.erase(std::remove_if(owners.begin(), owners.end(), [](auto& owner) { return !owner.is_current(); }), owners.end());
        if (owners.empty()) unregister_memory(each.address);
        return owners.empty();
    });
}

// The address of the storage's first byte.
char* registered(const c10::Storage& storage)
{
    const std::lock_guard lock(mutex);
    forget_freed_storage();
    const bool is_buffer = storage.device_type() == c10::kMPS;  // Its "pointer" is an id<MTLBuffer>.
    void* const data = const_cast<void*>(storage.data());
    const uintptr_t start = uintptr_t(data), end = start + (is_buffer ? 1 : storage.nbytes());
    Registration merged{start, end, nullptr, {{storage.getWeakStorageImpl(), data, storage.nbytes()}}};
    for (auto each = registrations.begin(); each != registrations.end();) {
        if (each->end <= start || end <= each->start) {
            ++each;
            continue;
        }
        for (const Owner& owner : each->owners)
            if (owner.storage._unsafe_get_target() == storage.unsafeGetStorageImpl())
                return static_cast<char*>(each->address) + (start - each->start);
        merged.start = std::min(merged.start, each->start), merged.end = std::max(merged.end, each->end);
        merged.owners.insert(merged.owners.end(), each->owners.begin(), each->owners.end());
        unregister_memory(each->address);
        each = registrations.erase(each);
    }
    merged.address = is_buffer ? register_device_buffer(data) : register_host_memory((void*)merged.start, merged.end - merged.start);
    registrations.push_back(merged);
    return static_cast<char*>(merged.address) + (start - merged.start);
}

[[maybe_unused]] const bool is_set_up = [] {
    set_failure_handler([](const char* message) { TORCH_CHECK(false, message); });
    if (c10::DeviceType::TRANSPILE_TENSOR_DEVICE == c10::kMPS) {
        set_metal_encoder_source([] { return at::detail::getMPSHooks().getCommandBuffer(); },
                                 [] { at::detail::getMPSHooks().deviceSynchronize(); });
    } else {
        make_calls_blocking();  // PyTorch reads a CPU tensor without asking anyone.
    }
    return true;
}();

}  // namespace

void* address_of(const at::TensorBase& tensor, const void* data)
{
    if (!data) return nullptr;
    TORCH_CHECK(tensor.is_cpu() || tensor.device().type() == c10::DeviceType::TRANSPILE_TENSOR_DEVICE,
                "this extension was built by transpile for tensors on ", c10::DeviceType::TRANSPILE_TENSOR_DEVICE,
                ", and was given one on ", tensor.device());
    const c10::Storage& storage = tensor.storage();
    return registered(storage) + (uintptr_t(data) - uintptr_t(storage.data()));
}

void require_type(const at::TensorBase& tensor, int scalar_type)
{
    const auto wanted = static_cast<c10::ScalarType>(scalar_type), found = tensor.scalar_type();
    TORCH_CHECK(found == wanted || c10::toUnderlying(found) == wanted, "expected scalar type ", wanted, " but found ", found);
}

}  // namespace transpile::pytorch
