// Memory that streams and graphs allocate and free. Every pool is the device's memory.
#include "streams.h"

struct CUmemPoolHandle_st {
    uint64_t attributes[cudaMemPoolAttrUsedMemHigh + 1] = {0, 1, 1, 1};
};

namespace transpile {
namespace {

CUmemPoolHandle_st default_pool, *current_pool = &default_pool;

// Each launch of a graph gets the same address, so its memory lasts while a graph may allocate it or the program has it.
// This holds the program's share, which is null while the memory is free.
std::map<void*, std::shared_ptr<void>>& graph_memory() {
    static auto* const all = new std::map<void*, std::shared_ptr<void>>;
    return *all;
}

void drop_graph_memory(void* pointer) {
    api([&] { graph_memory().erase(pointer), release_for_program(pointer); }, true);
}

bool is_flag(cudaMemPoolAttr attribute) { return attribute < cudaMemPoolAttrReleaseThreshold; }

void require_attribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, const void* value) {
    require(pool && value && attribute > 0 && size_t(attribute) < std::size(pool->attributes));
}

}  // namespace

Work allocation_work(void** pointer, size_t size) {
    require(pointer && size);
    const std::shared_ptr<void> memory(*pointer = reinterpret_cast<void*>(allocate(Allocation::DEVICE, size).base), drop_graph_memory);
    graph_memory()[*pointer] = nullptr;
    const auto take = [memory] { graph_memory()[memory.get()] = memory; };
    return {cudaGraphNodeTypeMemAlloc, [take](cudaStream_t stream) { submit(stream, cudaGraphNodeTypeMemAlloc, take); }, nullptr};
}

Work release_work(void* pointer) {
    require_freeable(pointer, Allocation::DEVICE, Allocation::MANAGED);
    const auto release = [pointer] { release_for_program(pointer); };
    return {cudaGraphNodeTypeMemFree, [release](cudaStream_t stream) { submit(stream, cudaGraphNodeTypeMemFree, release); }, nullptr};
}

bool release_graph_memory(void* pointer) {
    const auto found = graph_memory().find(pointer);
    if (found == graph_memory().end()) return false;
    const std::shared_ptr<void> last = std::move(found->second);
    return true;
}

}  // namespace transpile

using namespace transpile;

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
    Capture* capture = nullptr;
    const cudaError_t status = api([&] {
        if ((capture = capture_of(stream))) capture_node(stream, allocation_work(pointer, bytes));
    });
    return status || capture ? status : cudaMalloc(pointer, bytes);
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
    return pool ? cudaMallocAsync(pointer, bytes, stream) : record_error(cudaErrorInvalidValue);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
    return api([&] { if (pointer) issue(stream, release_work(pointer)); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
    return api([&] { require(pool && properties && properties->location.type == cudaMemLocationTypeDevice), *pool = new CUmemPoolHandle_st; });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    return api([&] {
        require(pool && pool != &default_pool);
        if (pool == current_pool) current_pool = &default_pool;
        delete pool;
    });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int number) {
    return api([&] { require(pool), require_device(number), *pool = &default_pool; });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int number) {
    return api([&] { require(pool), require_device(number), *pool = current_pool; });
}

cudaError_t cudaDeviceSetMemPool(int number, cudaMemPool_t pool) {
    return api([&] { require(pool), require_device(number), current_pool = pool; });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
    return api([&] {
        require_attribute(pool, attribute, value);
        pool->attributes[attribute] = is_flag(attribute) ? *static_cast<int*>(value) : *static_cast<uint64_t*>(value);
    });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
    return api([&] {
        require_attribute(pool, attribute, value);
        if (attribute > cudaMemPoolAttrReleaseThreshold) throw Unsupported{"a memory pool does not count its bytes"};
        if (is_flag(attribute)) *static_cast<int*>(value) = int(pool->attributes[attribute]);
        else *static_cast<uint64_t*>(value) = pool->attributes[attribute];
    });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* access, size_t count) {
    return api([&] {
        require(pool && access);
        for (size_t i = 0; i < count; ++i) require_device(access[i].location.id);
    });
}

// Memory that is freed is kept by no pool.
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) { return api([&] { require(pool); }); }
cudaError_t cudaDeviceGraphMemTrim(int number) { return api([&] { require_device(number); }); }
