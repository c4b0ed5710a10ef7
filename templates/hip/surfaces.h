// The overloads for surfaces that ROCm lacks. `basics.h` describes the form of this file.
// ROCm takes no boundary mode. The one that clamps is refused, and the others agree within a surface's bounds.

//@ surf1Dread
template <class T> __device__ inline T surf1Dread(hipSurfaceObject_t surface, int x, hipSurfaceBoundaryMode = {}) {
    T value;
    surf1Dread(&value, surface, x);
    return value;
}

//@ surf1Dwrite
template <class T> __device__ inline void surf1Dwrite(T value, hipSurfaceObject_t surface, int x, hipSurfaceBoundaryMode) {
    surf1Dwrite(value, surface, x);
}

//@ surf2Dread
template <class T> __device__ inline T surf2Dread(hipSurfaceObject_t surface, int x, int y, hipSurfaceBoundaryMode = {}) {
    T value;
    surf2Dread(&value, surface, x, y);
    return value;
}
template <class T> __device__ inline void surf2Dread(T* value, hipSurfaceObject_t surface, int x, int y, hipSurfaceBoundaryMode) {
    surf2Dread(value, surface, x, y);
}

//@ surf2Dwrite
template <class T> __device__ inline void surf2Dwrite(T value, hipSurfaceObject_t surface, int x, int y, hipSurfaceBoundaryMode) {
    surf2Dwrite(value, surface, x, y);
}

//@ surf3Dread
template <class T> __device__ inline T surf3Dread(hipSurfaceObject_t surface, int x, int y, int z, hipSurfaceBoundaryMode = {}) {
    T value;
    surf3Dread(&value, surface, x, y, z);
    return value;
}
template <class T> __device__ inline void surf3Dread(T* value, hipSurfaceObject_t surface, int x, int y, int z, hipSurfaceBoundaryMode) {
    surf3Dread(value, surface, x, y, z);
}

//@ surf3Dwrite
template <class T> __device__ inline void surf3Dwrite(T value, hipSurfaceObject_t surface, int x, int y, int z, hipSurfaceBoundaryMode) {
    surf3Dwrite(value, surface, x, y, z);
}
