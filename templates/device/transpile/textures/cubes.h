// From a direction to a point on a face of a cube.
#pragma once
#include <transpile/textures/tables.h>

namespace transpile {

struct cube_point {
    float x, y;
    int face;
};

// The GPU's own approximation, to the bit, since it decides on which side of a texel's edge a direction falls.
__device__ inline float rough_reciprocal(float x) {
    const unsigned bits = __float_as_uint(x), exponent = bits >> 23, along = bits & 0xffff;
    if (exponent == 0 || !(x <= 0x1p126f)) return exponent == 0 ? __uint_as_float(0x7f800000) : x == x ? 0.0f : x;
    unsigned square = 0;
    for (int bit = 0; bit < 16; ++bit) square += along >> bit & 1 ? along << bit >> 16 : 0;
    const parabola piece = reciprocal_table[bits >> 16 & 127];
    const unsigned long long sum = ((unsigned long long)piece.start << 13) + 2023 - piece.slope * along + piece.curve * (square >> 1);
    return __uint_as_float(((252 - exponent) << 23) + (bits << 9 ? (unsigned)(sum >> 15) : 0x1000000));
}

// From -1 to 1 across a face, to a normalized coordinate, rounded down. The addend makes a subnormal count as zero.
__device__ inline float across_face(float x) {
    return fmaf(floorf(fmaf(fminf(fmaxf(x, -1), 1), 0x1p22f, 0x1p-104f)), 0x1p-23f, 0.5f);
}

// The faces are +x, -x, +y, -y, +z and -z. Between equal components the last wins, and a NaN never does.
__device__ inline cube_point on_cube(float x, float y, float z) {
    const float scale = rough_reciprocal(fmaxf(fabsf(x), fmaxf(fabsf(y), fabsf(z))));
    x *= scale, y *= scale, z *= scale;
    const float along_x = fmaxf(fabsf(x), -1), along_y = fmaxf(fabsf(y), -1), along_z = fmaxf(fabsf(z), -1);
    const int axis = along_z >= fmaxf(along_x, along_y) ? 2 : along_y >= along_x ? 1 : 0;
    x = along_x < 0 ? 0 : x, y = along_y < 0 ? 0 : y, z = along_z < 0 ? 0 : z;
    const float major = axis == 2 ? z : axis == 1 ? y : x, sign = major < 0 ? -1.0f : 1.0f;
    const float right = axis == 2 ? sign * x : axis == 1 ? x : -sign * z, down = axis == 1 ? sign * z : -y;
    return {across_face(right), across_face(down), 2 * axis + (major < 0)};
}

// The column and row of a texel that may be just past an edge of its face, and so on the next.
__device__ inline int2 across_seam(int x, int y, int plane, int size) {
    const int face = plane % 6;
    const float sign = face % 2 ? -1.0f : 1.0f, right = 2 * x + 1 - size, down = 2 * y + 1 - size, major = sign * size;
    const cube_point point = face < 2 ? on_cube(major, -down, -sign * right) : face < 4 ? on_cube(right, major, sign * down) : on_cube(sign * right, -down, major);
    return make_int2(min((int)(point.x * size), size - 1), (plane - face + point.face) * size + min((int)(point.y * size), size - 1));
}

}
