// Linked after the objects of each extension: makes tensors' storage known to the runtime for as long as it is in use.
#include <Python.h>

#include <ATen/core/TensorBase.h>
#include <ATen/detail/MPSHooksInterface.h>
#include <dlfcn.h>
#include <transpile/runtime.h>
#include <transpile/torch_prelude.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "stable_abi.h"

#ifdef __APPLE__
#include <dispatch/dispatch.h>
#endif

namespace transpile::pytorch {
namespace {

constexpr auto DEVICE = c10::DeviceType::TRANSPILE_TENSOR_DEVICE;

// Extensions launch on pointers such as `x.contiguous().data_ptr()`, whose tensor is gone by then. CUDA's caching
// allocator forgives that, so the last few storages whose address was taken are held until the script's next operator.
// Those from before the latest launch are also let go once they are many bytes.
constexpr size_t MAX_HELD = 64, MAX_HELD_BYTES = 256 << 20;

struct Held {
    c10::Storage storage;
    unsigned long launches;  // Until then.
};

struct Owner {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    const void* data;
    size_t size;

    bool is_current() const {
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

// These are never destroyed: PyTorch may be gone by then.
auto& registrations = *new std::list<Registration>;
auto& held = *new std::list<Held>;
std::mutex mutex;

void let_go(size_t most_bytes) {
    size_t bytes = 0;
    for (const Held& each : held) bytes += each.storage.nbytes();
    for (; bytes > most_bytes && held.front().launches != launch_count(); held.pop_front()) bytes -= held.front().storage.nbytes();
}

void hold(const c10::Storage& storage) {
    held.remove_if([&](const Held& each) { return each.storage.is_alias_of(storage); });
    held.push_back({storage, launch_count()});
    if (held.size() > MAX_HELD) held.pop_front();
    let_go(MAX_HELD_BYTES);
}

void forget_freed_storage() {
    registrations.remove_if([](Registration& each) {
        auto& owners = each.owners;
        owners.erase(std::remove_if(owners.begin(), owners.end(), [](auto& owner) { return !owner.is_current(); }), owners.end());
        if (owners.empty()) unregister_memory(each.address);
        return owners.empty();
    });
}

// The address of the storage's first byte.
char* registered(const c10::Storage& storage) {
    const std::lock_guard lock(mutex);
    hold(storage);
    forget_freed_storage();
    const bool is_buffer = storage.device_type() == c10::kMPS;  // Its "pointer" is an id<MTLBuffer>.
    if (!is_buffer) make_calls_blocking();                      // PyTorch reads host memory without asking anyone.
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

// Null if the runtime cannot reach that memory, which the first launch then reports.
void* address_for_python(c10::TensorImpl* tensor) noexcept try {
    return address_of(at::TensorBase(c10::intrusive_ptr<c10::TensorImpl>::reclaim_copy(tensor)), tensor->data());
} catch (const std::exception&) {
    return nullptr;
}

// Called ahead of each of the script's operators, which under CUDA raise the error that an extension left unchecked.
const char* take_error(bool waits) noexcept try {
    if (const std::unique_lock lock(mutex, std::try_to_lock); lock) let_go(0);  // Its holder may be waiting for Python's lock.
    check_cuda(waits && launch_count() ? cudaDeviceSynchronize() : cudaSuccess);
    check_cuda(cudaGetLastError());
    return nullptr;
} catch (const c10::Error& error) {
    static thread_local std::string message;
    return (message = error.what_without_backtrace()).c_str();
}

// Calls a function that `transpile run` has put in `sys`, if it has, and gives `use` any answer.
template <class Use, class... Arguments> void ask_python(const char* name, Use use, const char* format, Arguments... arguments) {
    const PyGILState_STATE lock = PyGILState_Ensure();
    if (PyObject* const function = PySys_GetObject(name)) {
        PyObject* const answer = PyObject_CallFunction(function, format, arguments...);
        if (!answer) PyErr_WriteUnraisable(function);
        else if (answer != Py_None) use(answer);
        Py_DecRef(answer);
    }
    PyGILState_Release(lock);
}

// Has the device registered, which static initializers may need. Gives whether the script has asked for `cuda`, which
// changes later, or null in plain Python.
const bool* join_script() {
    static const bool* const uses_cuda = [] {
        void* flag = nullptr;
        ask_python("transpile_join_script", [&](PyObject* answer) { flag = PyLong_AsVoidPtr(answer); }, "");
        return static_cast<const bool*>(flag);
    }();
    return uses_cuda;
}

void offer_functions() {
    const auto address = [](auto function) { return static_cast<unsigned long long>(uintptr_t(function)); };
    ask_python("transpile_add_extension", [](PyObject*) {}, "KK", address(address_for_python), address(take_error));
}

// The device that was named may be another target's.
void settle_device() {
    Dl_info library;
    dladdr(reinterpret_cast<void*>(settle_device), &library);
    const auto choose = [](PyObject* name) { choose_device(PyUnicode_AsUTF8(name)); };
    ask_python("transpile_extension_device", choose, "ys", library.dli_fname, port_target().c_str());
}

#ifdef __APPLE__
// PyTorch's threads take turns at its command buffer on a serial queue.
void lend_command_buffer(MetalEncoding& encode) {
    dispatch_sync_f(static_cast<dispatch_queue_t>(at::detail::getMPSHooks().getDispatchQueue()), &encode, [](void* encoding) {
        const auto& hooks = at::detail::getMPSHooks();
        // Its last kernel's encoder stays open, and Metal aborts on a second. Later versions end it in `getCommandBuffer`.
        if (TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR < 10) hooks.commitStream();
        (*static_cast<MetalEncoding*>(encoding))(hooks.getCommandBuffer());
    });
}
#endif

[[maybe_unused]] const bool is_set_up = [] {
    set_failure_handler([](const char* message) { TORCH_CHECK(false, message); });
#ifdef __APPLE__
    if (DEVICE == c10::kMPS) set_metal_encoder_source(lend_command_buffer, [] { at::detail::getMPSHooks().deviceSynchronize(); });
#endif
    join_script();
    offer_functions();
    settle_device();
    return true;
}();

}  // namespace

c10::DeviceType device_in_use() {
    if (join_script()) return DEVICE;
    const bool is_used = DEVICE == c10::kMPS ? at::detail::getMPSHooks().getCurrentAllocatedMemory() : c10::is_privateuse1_backend_registered();
    return is_used ? DEVICE : c10::kCPU;
}

bool counts_as_cuda(c10::DeviceType type) {
    if (type != c10::kCPU) return type == DEVICE;
    return join_script() ? !*join_script() : device_in_use() == c10::kCPU;
}

bool operator==(const c10::Device& device, AnyCuda) { return counts_as_cuda(device.type()); }

c10::Device from_script(const c10::Device& device) { return device.is_cuda() ? c10::Device(DEVICE, 0) : device; }
c10::Device to_script(const c10::Device& device) { return device.type() == DEVICE && join_script() ? c10::Device(c10::kCUDA, 0) : device; }

void* address_of(const at::TensorBase& tensor, const void* data) {
    if (!data) return nullptr;
    TORCH_CHECK(tensor.is_cpu() || tensor.device().type() == DEVICE, "transpile built this extension for tensors on the CPU or on ",
                DEVICE, ", and it was given one on ", tensor.device());
    const c10::Storage& storage = tensor.storage();
    return registered(storage) + (uintptr_t(data) - uintptr_t(storage.data()));
}

void* as_blob(void* data) {
    cudaPointerAttributes found;
    const bool is_on_device = cudaPointerGetAttributes(&found, data) == cudaSuccess && found.type == cudaMemoryTypeDevice;
    TORCH_CHECK(!is_on_device || !device_facts().is_gpu, "transpile cannot make a tensor of a GPU's memory with `from_blob`: copy it into one");
    return data;
}

void require_type(const at::TensorBase& tensor, int scalar_type) {
    const auto wanted = static_cast<c10::ScalarType>(scalar_type), found = tensor.scalar_type();
    TORCH_CHECK(found == wanted || c10::toUnderlying(found) == wanted, "expected scalar type ", wanted, " but found ", found);
}

void check_cuda(int status) {
    if (status != cudaSuccess) cudaGetLastError();
    TORCH_CHECK(status == cudaSuccess, "CUDA error: ", cudaGetErrorString(cudaError_t(status)));
}

}  // namespace transpile::pytorch

// These hide PyTorch's own within the extension.
namespace torch::cuda {
bool is_available() { return true; }
size_t device_count() { return 1; }
void synchronize(int64_t) { transpile::pytorch::check_cuda(cudaDeviceSynchronize()); }
}
