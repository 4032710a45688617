"""What every layer stands on: directorys, threads, compiled kernels and caches."""
