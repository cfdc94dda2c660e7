"""A step that makes every kind of call on three GPUs, and logs each as the truth to compare with.

Each call has a size of its own. Roots and peers are ranks in the group.
"""

import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional

SIZE = 3


def empty(count, dtype=torch.float32):
    return torch.empty(count, dtype=dtype, device="cuda")


def several(counts):
    return [empty(count) for count in counts]


def op(kind, inputs, outputs, dtype=torch.float32, **facts):
    """`inputs` and `outputs` are this rank's elements."""
    sizes = {"in_elements": inputs, "in_bytes": inputs * dtype.itemsize, "out_elements": outputs}
    return {"kind": kind, "dtype": str(dtype).removeprefix("torch."), **sizes, **facts}


class LoggedCalls:
    def __init__(self):
        self.rank = dist.get_rank()
        self.pair = dist.new_group([1, 2])
        self.calls = []

    def log(self, *ops, group=None, is_async=False, is_batch=False, waited_in="python"):
        ranks = dist.get_process_group_ranks(group or dist.group.WORLD)
        facts = {"async": is_async, "batch": is_batch, "waited_in": waited_in}
        self.calls.append({"group": ranks, **facts, "ops": ops})

    def step(self):
        """`calls` is then this step's."""
        self.calls = []
        self.whole_tensors()
        self.all_to_alls()
        self.lists()
        self.rooted()
        self.messages()
        self.coalesced()
        self.functional()
        if self.rank > 0:
            self.on_the_pair()
        dist.barrier()
        self.log(op("barrier", 0, 0))

    def whole_tensors(self):
        dist.all_reduce(empty(1000))
        self.log(op("all_reduce", 1000, 1000, reduce_op="sum"))
        data = empty(1001, torch.bfloat16)
        work = dist.all_reduce(data, dist.ReduceOp.MAX, async_op=True)
        self.log(op("all_reduce", 1001, 1001, data.dtype, reduce_op="max"), is_async=True)
        empty(1).add_(1)
        work.wait()
        data.add_(1)
        # The next call sees that this one has ended, so its wait leaves no record.
        ended = dist.all_reduce(empty(1002), async_op=True)
        self.log(op("all_reduce", 1002, 1002, reduce_op="sum"), is_async=True)
        torch.cuda.synchronize()
        dist.all_gather_single(empty(SIZE * 1003), empty(1003))
        self.log(op("all_gather", 1003, SIZE * 1003))
        ended.wait()
        dist.reduce_scatter_single(empty(1004), empty(SIZE * 1004), dist.ReduceOp.MIN)
        self.log(op("reduce_scatter", SIZE * 1004, 1004, reduce_op="min"))
        fp4 = torch.float4_e2m1fn_x2
        dist.all_gather_single(empty(SIZE * 1005, fp4), empty(1005, fp4))
        self.log(op("all_gather", 1005, SIZE * 1005, fp4))

    def all_to_alls(self):
        dist.all_to_all_single(empty(SIZE * 2000), empty(SIZE * 2000))
        self.log(op("all_to_all", SIZE * 2000, SIZE * 2000))
        for base, as_lists in [(2100, False), (2500, True)]:
            sent = [base + 100 * self.rank + 7 * peer for peer in range(SIZE)]
            received = [base + 100 * peer + 7 * self.rank for peer in range(SIZE)]
            if as_lists:
                dist.all_to_all(several(received), several(sent))
            else:
                dist.all_to_all_single(empty(sum(received)), empty(sum(sent)), received, sent)
            splits = {"in_splits": sent, "out_splits": received}
            self.log(op("all_to_all", sum(sent), sum(received), **splits))

    def lists(self):
        dist.all_gather(several([3000] * SIZE), empty(3000))
        self.log(op("all_gather", 3000, SIZE * 3000))
        dist.reduce_scatter(empty(3001), several([3001] * SIZE))
        self.log(op("reduce_scatter", SIZE * 3001, 3001, reduce_op="sum"))
        shares = [3100, 3200, 3400]
        own = shares[self.rank]
        dist.all_gather(several(shares), empty(own))
        self.log(op("all_gather", own, sum(shares), out_splits=shares))
        dist.reduce_scatter(empty(own), several(shares))
        self.log(op("reduce_scatter", sum(shares), own, reduce_op="sum", in_splits=shares))

    def rooted(self):
        is_root = self.rank == 1
        dist.broadcast(empty(4000, torch.int64), src=2)
        self.log(op("broadcast", 4000, 4000, torch.int64, root=2))
        dist.reduce(empty(4001, torch.float16), dst=2, op=dist.ReduceOp.PRODUCT)
        self.log(op("reduce", 4001, 4001, torch.float16, root=2, reduce_op="product"))
        dist.gather(empty(4002), several([4002] * SIZE) if is_root else None, dst=1)
        self.log(op("gather", 4002, is_root * SIZE * 4002, root=1))
        dist.gather_into_tensor(empty(4003), empty(SIZE * 4003) if is_root else None, dst=1)
        self.log(op("gather", 4003, is_root * SIZE * 4003, root=1))
        dist.scatter(empty(4004), several([4004] * SIZE) if is_root else None, src=1)
        self.log(op("scatter", is_root * SIZE * 4004, 4004, root=1))

    def messages(self):
        if self.rank == 0:
            dist.send(empty(5000), 2)
            self.log(op("send", 5000, 0, peer=2), is_async=True)
        if self.rank == 2:
            dist.recv(empty(5000), 0)
            self.log(op("recv", 0, 5000, peer=0), is_async=True)
        # Two in a row that are no batch, waited for in the other order.
        if self.rank < 2:
            works = []
            for count in (5001, 5002):
                if self.rank == 1:
                    works.append(dist.isend(empty(count), 0))
                    self.log(op("send", count, 0, peer=0), is_async=True)
                else:
                    works.append(dist.irecv(empty(count), 1))
                    self.log(op("recv", 0, count, peer=1), is_async=True)
            for work in reversed(works):
                work.wait()
        after, before = (self.rank + 1) % SIZE, (self.rank - 1) % SIZE
        self.batch(None, ("send", 5003, after), ("recv", 5003, before))
        both_ways = [("recv", 5004, after), ("send", 5005, after)]
        self.batch(None, *both_ways, ("recv", 5005, before), ("send", 5004, before))
        if self.rank != 1:
            self.batch(None, ("send", 5006, 0) if self.rank == 2 else ("recv", 5006, 2))

    def batch(self, group, *messages):
        members, ops = [], []
        for kind, count, peer in messages:
            function = dist.isend if kind == "send" else dist.irecv
            members.append(dist.P2POp(function, empty(count), group=group, group_peer=peer))
            ops.append(op(kind, count * (kind == "send"), count * (kind == "recv"), peer=peer))
        works = dist.batch_isend_irecv(members)
        self.log(*ops, group=group, is_async=True, is_batch=True)
        for work in works:
            work.wait()

    def coalesced(self):
        with dist._coalescing_manager():
            for count in (6000, 6001, 6002):
                dist.all_reduce(empty(count))
        self.log(*(op("all_reduce", n, n, reduce_op="sum") for n in (6000, 6001, 6002)))
        with dist._coalescing_manager(async_ops=True) as manager:
            for count in (6003, 6004):
                dist.all_gather_single(empty(SIZE * count), empty(count))
        self.log(*(op("all_gather", n, SIZE * n) for n in (6003, 6004)), is_async=True)
        manager.wait()
        # With a device, the work to wait for comes from the end of the block.
        with dist._coalescing_manager(device=torch.device("cuda", 0), async_ops=True) as manager:
            for count in (6005, 6006):
                dist.reduce_scatter_single(empty(count), empty(SIZE * count))
        ops = [op("reduce_scatter", SIZE * n, n, reduce_op="sum") for n in (6005, 6006)]
        self.log(*ops, is_async=True)
        manager.wait()

    def functional(self):
        world, is_root = dist.group.WORLD, self.rank == 1

        def log(*ops, is_batch=False):
            self.log(*ops, is_async=True, is_batch=is_batch, waited_in="c++")

        functional.all_reduce(empty(7000), "avg", world).add_(1)
        log(op("all_reduce", 7000, 7000, reduce_op="avg"))
        functional.gather(empty(7001), 1, world).add_(1)
        log(op("gather", 7001, is_root * SIZE * 7001, root=1))
        functional.scatter(empty(SIZE * 7002), 1, world).add_(1)
        log(op("scatter", is_root * SIZE * 7002, 7002, root=1))
        functional.reduce(empty(7003), 2, "max", world).add_(1)
        log(op("reduce", 7003, 7003, root=2, reduce_op="max"))
        coalesced = torch.ops._c10d_functional.all_reduce_coalesced
        functional.wait_tensors(coalesced(several([7004, 7005]), "sum", world.group_name))
        log(*(op("all_reduce", n, n, reduce_op="sum") for n in (7004, 7005)))
        # As compiled code makes a batch.
        peers = [(self.rank + 1) % SIZE, (self.rank - 1) % SIZE]
        batch = torch.ops._c10d_functional.batch_p2p_ops
        for tensor in batch(
            ["isend", "irecv"], peers, [0, 0], several([7006] * 2), world.group_name
        ):
            functional.wait_tensor(tensor)
        log(op("send", 7006, 0, peer=peers[0]), op("recv", 0, 7006, peer=peers[1]), is_batch=True)

    def on_the_pair(self):
        pair, other = self.pair, 2 - self.rank
        dist.all_reduce(empty(8000), group=pair)
        self.log(op("all_reduce", 8000, 8000, reduce_op="sum"), group=pair)
        dist.broadcast(empty(8001), src=2, group=pair)
        self.log(op("broadcast", 8001, 8001, root=1), group=pair)
        if self.rank == 2:
            dist.send(empty(8002), 1, group=pair)
            self.log(op("send", 8002, 0, peer=other), group=pair, is_async=True)
        else:
            dist.recv(empty(8002), 2, group=pair)
            self.log(op("recv", 0, 8002, peer=other), group=pair, is_async=True)
        self.batch(pair, ("send", 8003, other), ("recv", 8003, other))
