"""One generation of Conway's Life on a torus."""

from numba import cuda


@cuda.jit
def life_step(board, following):
    x, y = cuda.grid(2)
    height, width = board.shape
    if y < height and x < width:
        neighbours = 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                neighbours += board[(y + dy) % height, (x + dx) % width]
        neighbours -= board[y, x]
        following[y, x] = neighbours == 3 or (neighbours == 2 and board[y, x] == 1)
