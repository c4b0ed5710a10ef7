from numba import cuda


@cuda.jit("void(float32[:, :], float32)")
def scale(image, factor):
    row, column = cuda.grid(2)
    if row < image.shape[0] and column < image.shape[1]:
        image[row, column] *= factor
