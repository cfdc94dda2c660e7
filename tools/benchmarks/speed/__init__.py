"""The speed benchmarks: each module measures some rows of one table."""
