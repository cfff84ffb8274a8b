"""What every layer shares: the error type, progress, threads and compiled kernels."""
