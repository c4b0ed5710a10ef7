"""Matrix product c = a @ b through tiles of shared memory."""

from numba import cuda, float32

TILE = 16


@cuda.jit
def matmul(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    col, row = cuda.grid(2)
    tx = cuda.threadIdx.x
    ty = cuda.threadIdx.y
    rows, inner = a.shape
    cols = b.shape[1]

    total = float32(0)
    for start in range(0, inner, TILE):
        # Tiles that hang over an edge are padded with zeros.
        a_tile[ty, tx] = a[row, start + tx] if row < rows and start + tx < inner else 0
        b_tile[ty, tx] = b[start + ty, col] if start + ty < inner and col < cols else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[ty, k] * b_tile[k, tx]
        cuda.syncthreads()

    if row < rows and col < cols:
        c[row, col] = total
