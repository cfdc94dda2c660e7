"""Writes small flight recorder dumps. Sizes are in elements, and a list has one for each tensor."""

import json
from collections import Counter


class Dump:
    def __init__(self, rank, groups, back_end):
        self.rank, self.back_end = rank, back_end
        self.groups = {name: ranks for name, ranks in groups.items() if rank in ranks}
        self.entries, self.status = [], {}
        self.collectives, self.messages = Counter(), Counter()
        self.next_record = 0

    def description(self, group):
        return "default_pg" if group == "0" else "undefined"

    def entry(self, name, inputs, outputs, group="0", done=True, dtype="Float", **fields):
        self.entries.append(
            {
                "record_id": self.next_record,
                "pg_id": list(self.groups).index(group),
                "process_group": [group, self.description(group)],
                "profiling_name": f"{self.back_end}:{name}",
                "collective_seq_id": self.collectives[group],
                "p2p_seq_id": self.messages[group],
                "input_sizes": [[size] for size in inputs],
                "output_sizes": [[size] for size in outputs],
                "input_dtypes": [dtype] * len(inputs),
                "output_dtypes": [dtype] * len(outputs),
                "state": "completed" if done else "scheduled",
                "retired": done,
            }
            | fields
        )
        self.next_record += 1

    def call(self, name="all_reduce", inputs=(8,), outputs=(8,), group="0", **fields):
        self.collectives[group] += 1
        self.entry(name, inputs, outputs, group, **fields)

    def send(self, peer, group="0", joins_batch=False, **fields):
        self.messages[group] += not joins_batch
        own, other = map(self.groups[group].index, (self.rank, peer))
        self.entry(f"send {own}->{other}", [4], [], group, **fields)

    def recv(self, peer, group="0", joins_batch=False, **fields):
        self.messages[group] += not joins_batch
        own, other = map(self.groups[group].index, (self.rank, peer))
        self.entry(f"recv {own}<-{other}", [], [4], group, **fields)

    def keep_unfinished(self):
        self.entries = [entry for entry in self.entries if entry["state"] != "completed"]

    def write(self, folder):
        config = {
            name: {"name": name, "desc": self.description(name), "ranks": str(ranks)}
            for name, ranks in self.groups.items()
        }
        document = {"version": "2.10", "pg_config": config, "pg_status": self.status}
        folder.mkdir(exist_ok=True)
        path = folder / f"trace_rank_{self.rank}"
        path.write_text(json.dumps(document | {"entries": self.entries}))


def write_dumps(folder, program, size, groups=None, back_end="nccl", without=(), dump_type=Dump):
    """Runs `program(dump)` for each rank. Group "0" is the world."""
    for rank in set(range(size)) - set(without):
        dump = dump_type(rank, {"0": list(range(size))} | (groups or {}), back_end)
        program(dump)
        dump.write(folder)
    return folder
