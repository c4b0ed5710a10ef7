"""CuPy's kernel classes on any device, over arrays that stay there between kernels. NumPy does all else to them."""
