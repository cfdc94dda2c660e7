"""Checks commreplay on real GPUs. tools/gpu-check runs it."""
