"""PyTorch extensions: CUDA programs whose memory belongs to tensors, built against PyTorch's real headers."""
