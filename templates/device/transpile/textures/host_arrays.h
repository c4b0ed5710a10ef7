// CUDA's arrays, as plain device memory whose rows are padded to 16 bytes. This is host code, over the runtime API.
#pragma once
#include <transpile/textures/types.h>
#include <type_traits>

namespace transpile {

struct texel_array {
    char* data;
    cudaChannelFormatDesc format;
    cudaExtent extent;
    unsigned flags, levels;

    size_t texel_bytes() const { return (format.x + format.y + format.z + format.w) / 8; }
    size_t width_bytes() const { return extent.width * texel_bytes(); }
    size_t row_bytes() const { return (width_bytes() + 15) / 16 * 16; }
    size_t rows() const { return extent.height ? extent.height : 1; }
    size_t planes() const { return extent.depth ? extent.depth : 1; }
    char* at(size_t byte, size_t row) const { return data + row * row_bytes() + byte; }
};

// A mipmapped array is its levels, one after another.
inline const texel_array* array_of(const void* handle) { return (const texel_array*)handle; }

// The codes that HIP has no names for are given as numbers.
enum { BAD_TEXTURE_CHANNEL_FORMAT = 20, BAD_TEXTURE_FILTER_SETTING = 26, BAD_TEXTURE_NORM_SETTING = 27 };

#ifdef __HIPCC__
inline cudaError_t failure(int code) { return (cudaError_t)code; }
#else
cudaError_t record_error(cudaError_t error);
inline cudaError_t failure(int code) { return record_error((cudaError_t)code); }
#endif

inline bool is_valid_format(const cudaChannelFormatDesc& format) {
    const int bits = format.x;
    const bool has_channels = (format.y == bits || !(format.y || format.z)) && (format.z == bits || !format.z) && format.w == format.z;
    return has_channels && format.f <= cudaChannelFormatKindFloat && (bits == 32 || bits == 16 || (bits == 8 && format.f != cudaChannelFormatKindFloat));
}

inline bool is_valid_extent(cudaExtent extent, unsigned flags) {
    const bool is_layered = flags & cudaArrayLayered;
    if (!extent.width || flags > 15 || (flags & cudaArrayTextureGather && (extent.depth || !extent.height))) return false;
    if (flags & cudaArrayCubemap) return extent.width == extent.height && (is_layered ? extent.depth && extent.depth % 6 == 0 : extent.depth == 6);
    if (is_layered) return extent.depth && extent.depth <= 2048 && extent.width <= 32768 && extent.height <= 32768;
    if (extent.depth) return extent.height && extent.width <= 16384 && extent.height <= 16384 && extent.depth <= 16384;
    return extent.width <= 131072 && extent.height <= 65536;
}

inline cudaError_t free_levels(const texel_array* levels) {
    cudaError_t error = cudaSuccess;
    for (unsigned level = 0; levels && level < levels->levels; ++level) error = cudaFree(levels[level].data);
    delete[] levels;
    return error;
}

template <class Handle>
cudaError_t allocate_levels(Handle* handle, const cudaChannelFormatDesc* format, cudaExtent extent, unsigned count, unsigned flags) {
    if (!handle || !format) return failure(cudaErrorInvalidValue);
    if (!is_valid_format(*format)) return failure(BAD_TEXTURE_CHANNEL_FORMAT);
    if (!is_valid_extent(extent, flags)) return failure(cudaErrorInvalidValue);
    const bool is_stack = flags & (cudaArrayLayered | cudaArrayCubemap);
    unsigned most = 0;
    while ((extent.width | extent.height | (is_stack ? 0 : extent.depth)) >> most) ++most;
    count = count < 1 ? 1 : count < most ? count : most;
    texel_array* levels = new texel_array[count]();
    for (unsigned level = 0; level < count; ++level) {
        texel_array& array = levels[level] = {nullptr, *format, extent, flags, count};
        if (const cudaError_t error = cudaMalloc((void**)&array.data, array.row_bytes() * array.rows() * array.planes())) {
            (void)free_levels(levels);
            return error;
        }
        if (extent.width > 1) extent.width /= 2;
        if (extent.height > 1) extent.height /= 2;
        if (extent.depth > 1 && !is_stack) extent.depth /= 2;
    }
    *handle = (Handle)levels;
    return cudaSuccess;
}

// One end of a copy, in bytes.
struct copy_side {
    char* start;
    size_t pitch, rows;
    bool fits, is_array;
};

inline copy_side side_in_array(const texel_array* array, cudaPos place, cudaExtent box) {
    if (!array) return {};
    const bool fits = place.x + box.width <= array->width_bytes() && place.y + box.height <= array->rows() && place.z + box.depth <= array->planes();
    return {array->at(place.x, place.z * array->rows() + place.y), array->row_bytes(), array->rows(), fits, true};
}

inline copy_side side_in_memory(const void* start, size_t pitch, size_t rows = 0) { return {(char*)start, pitch, rows, true}; }

inline cudaError_t copy_planes(copy_side to, copy_side from, cudaExtent box, cudaMemcpyKind kind, cudaStream_t stream) {
    if (!to.fits || !from.fits) return failure(cudaErrorInvalidValue);
    const bool reads_host = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost;
    const bool writes_host = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost;
    if ((from.is_array && reads_host) || (to.is_array && writes_host)) return failure(cudaErrorInvalidMemcpyDirection);
    if (to.rows == box.height && from.rows == box.height) box.height *= box.depth, box.depth = 1;
    cudaError_t error = cudaSuccess;
    for (size_t z = 0; z < box.depth && !error; ++z) {
        error = cudaMemcpy2DAsync(to.start + z * to.rows * to.pitch, to.pitch, from.start + z * from.rows * from.pitch, from.pitch,
                                  box.width, box.height, kind, stream);
    }
    return error;
}

inline cudaError_t finished(cudaError_t error) { return error ? error : cudaStreamSynchronize(0); }

// Copies bytes that run on from one of an array's rows into the next.
inline cudaError_t copy_run(const texel_array* array, size_t x, size_t y, const void* memory, size_t bytes, bool to_array,
                            cudaMemcpyKind kind, cudaStream_t stream) {
    const size_t width = array ? array->width_bytes() : 0;
    if (x >= width || y * width + x + bytes > width * array->rows() * array->planes()) return failure(cudaErrorInvalidValue);
    cudaError_t error = cudaSuccess;
    for (size_t done = 0; done < bytes && !error; x = 0) {
        const size_t left = bytes - done, length = left < width - x ? left : width - x, rows = x ? 1 : left / length;
        const copy_side inside = side_in_memory(array->at(x, y), array->row_bytes()), outside = side_in_memory((const char*)memory + done, length);
        error = copy_planes(to_array ? inside : outside, to_array ? outside : inside, {length, rows, 1}, kind, stream);
        done += length * rows, y += rows;
    }
    return error;
}

template <class Type, class = void> struct channel_of { typedef Type type; };
template <class Type> struct channel_of<Type, decltype((void)Type::x)> { typedef decltype(Type::x) type; };

}

inline cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) { return {x, y, z, w, kind}; }

template <class Texel> cudaChannelFormatDesc cudaCreateChannelDesc() {
    typedef typename transpile::channel_of<Texel>::type Channel;
    constexpr int bits = 8 * sizeof(Channel), count = sizeof(Texel) / sizeof(Channel);
    if (!std::is_arithmetic<Channel>::value || bits > 32 || count == 3) return {0, 0, 0, 0, cudaChannelFormatKindNone};
    const cudaChannelFormatKind kind = std::is_floating_point<Channel>::value ? cudaChannelFormatKindFloat
                                       : std::is_signed<Channel>::value       ? cudaChannelFormatKindSigned
                                                                              : cudaChannelFormatKindUnsigned;
    return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0, kind};
}

inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf1() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() { return {16, 16, 0, 0, cudaChannelFormatKindFloat}; }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() { return {16, 16, 16, 16, cudaChannelFormatKindFloat}; }

inline cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent, unsigned flags = 0) {
    return transpile::allocate_levels(array, format, extent, 1, flags);
}

inline cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height = 0, unsigned flags = 0) {
    return transpile::allocate_levels(array, format, {width, height, 0}, 1, flags);
}

inline cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap, const cudaChannelFormatDesc* format, cudaExtent extent,
                                            unsigned levels, unsigned flags = 0) {
    return transpile::allocate_levels(mipmap, format, extent, levels, flags);
}

inline cudaError_t cudaFreeArray(cudaArray_t array) { return transpile::free_levels(transpile::array_of(array)); }
inline cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) { return transpile::free_levels(transpile::array_of(mipmap)); }

inline cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t mipmap, unsigned level) {
    if (!array || !mipmap || level >= transpile::array_of(mipmap)->levels) return transpile::failure(cudaErrorInvalidValue);
    *array = (cudaArray_t)(transpile::array_of(mipmap) + level);
    return cudaSuccess;
}

inline cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags, cudaArray_const_t array) {
    if (!array) return transpile::failure(cudaErrorInvalidResourceHandle);
    if (format) *format = transpile::array_of(array)->format;
    if (extent) *extent = transpile::array_of(array)->extent;
    if (flags) *flags = transpile::array_of(array)->flags;
    return cudaSuccess;
}

inline cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t array) { return cudaArrayGetInfo(format, nullptr, nullptr, array); }

// Widths and positions, on both sides, count an array's texels, and bytes where neither side is one.
inline cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream = 0) {
    using namespace transpile;
    if (!copy || !copy->srcArray == !copy->srcPtr.ptr || !copy->dstArray == !copy->dstPtr.ptr) return failure(cudaErrorInvalidValue);
    const texel_array *to = array_of(copy->dstArray), *from = array_of(copy->srcArray);
    const size_t texel = to ? to->texel_bytes() : from ? from->texel_bytes() : 1;
    const cudaExtent box = {copy->extent.width * texel, copy->extent.height, copy->extent.depth};
    if (!box.width || !box.height || !box.depth) return cudaSuccess;
    const auto side = [&](const texel_array* array, cudaPitchedPtr memory, cudaPos place) {
        if (array) return side_in_array(array, {place.x * texel, place.y, place.z}, box);
        return side_in_memory((char*)memory.ptr + (place.z * memory.ysize + place.y) * memory.pitch + place.x * texel, memory.pitch, memory.ysize);
    };
    const auto overruns = [&](cudaPitchedPtr memory, cudaPos place) { return memory.ptr && place.x && place.x * texel + box.width > memory.pitch; };
    if (overruns(copy->dstPtr, copy->dstPos) || overruns(copy->srcPtr, copy->srcPos)) return failure(cudaErrorInvalidValue);
    return copy_planes(side(to, copy->dstPtr, copy->dstPos), side(from, copy->srcPtr, copy->srcPos), box, copy->kind, stream);
}

inline cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) { return transpile::finished(cudaMemcpy3DAsync(copy)); }

inline cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height,
                                            cudaMemcpyKind kind, cudaStream_t stream = 0) {
    using namespace transpile;
    const cudaExtent box = {width, height, 1};
    return copy_planes(side_in_array(array_of(to), {x, y, 0}, box), side_in_memory(from, pitch), box, kind, stream);
}

inline cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height,
                                       cudaMemcpyKind kind) {
    return transpile::finished(cudaMemcpy2DToArrayAsync(to, x, y, from, pitch, width, height, kind));
}

inline cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height,
                                              cudaMemcpyKind kind, cudaStream_t stream = 0) {
    using namespace transpile;
    const cudaExtent box = {width, height, 1};
    return copy_planes(side_in_memory(to, pitch), side_in_array(array_of(from), {x, y, 0}, box), box, kind, stream);
}

inline cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height,
                                         cudaMemcpyKind kind) {
    return transpile::finished(cudaMemcpy2DFromArrayAsync(to, pitch, from, x, y, width, height, kind));
}

inline cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x, size_t from_y,
                                            size_t width, size_t height, cudaMemcpyKind kind = cudaMemcpyDeviceToDevice) {
    using namespace transpile;
    const cudaExtent box = {width, height, 1};
    return copy_planes(side_in_array(array_of(to), {to_x, to_y, 0}, box), side_in_array(array_of(from), {from_x, from_y, 0}, box), box, kind, 0);
}

inline cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes, cudaMemcpyKind kind,
                                          cudaStream_t stream = 0) {
    return transpile::copy_run(transpile::array_of(to), x, y, from, bytes, true, kind, stream);
}

inline cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return transpile::finished(cudaMemcpyToArrayAsync(to, x, y, from, bytes, kind));
}

inline cudaError_t cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind,
                                            cudaStream_t stream = 0) {
    return transpile::copy_run(transpile::array_of(from), x, y, to, bytes, false, kind, stream);
}

inline cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind) {
    return transpile::finished(cudaMemcpyFromArrayAsync(to, from, x, y, bytes, kind));
}

inline cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x, size_t from_y,
                                          size_t bytes, cudaMemcpyKind kind = cudaMemcpyDeviceToDevice) {
    void* between = nullptr;
    cudaError_t error = cudaMalloc(&between, bytes);
    if (!error) error = cudaMemcpyFromArray(between, from, from_x, from_y, bytes, kind);
    if (!error) error = cudaMemcpyToArray(to, to_x, to_y, between, bytes, kind);
    (void)cudaFree(between);
    return error;
}
