"""A plain loop of all-reduces on gloo, under mpirun: gloo_loop.py ADDRESS FLOATS CALLS."""

import os
import sys
import time

import torch
import torch.distributed as dist


def main() -> None:
    address, floats, calls = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    dist.init_process_group("gloo", init_method=address, rank=rank, world_size=ranks)
    tensor = torch.zeros(floats)
    dist.all_reduce(tensor)
    start = time.perf_counter()
    for _ in range(calls):
        dist.all_reduce(tensor)
    if rank == 0:
        print(f"{(time.perf_counter() - start) / calls * 1e6:.1f} us a call")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
