"""Filters an image with weights of any size, taking the pixels outside it as zero."""

from numba import cuda, float32


@cuda.jit
def convolve(image, weights, result):
    x, y = cuda.grid(2)
    height, width = image.shape
    if y >= height or x >= width:
        return

    total = float32(0)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            row = y + i - weights.shape[0] // 2
            col = x + j - weights.shape[1] // 2
            if 0 <= row < height and 0 <= col < width:
                total += weights[i, j] * image[row, col]
    result[y, x] = total
