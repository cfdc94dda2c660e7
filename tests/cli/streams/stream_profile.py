"""Writes the profile that PyTorch would of a simulated rank."""

import json

MODES = {
    "resolved": "cuda_sync events name the source of every wait",
    "dropped": "the same, but without the waits of streams that ran no work, as Kineto writes it",
    "marked": "the sources are -1, and the capture has added its marks",
    "unnamed": "the sources are -1",
    "none": "there are no cuda_sync events",
}
WATCHDOG_THREAD = 1002
SYNC_NAMES = {
    "cudaStreamWaitEvent": "Stream Wait Event",
    "cudaStreamSynchronize": "Stream Sync",
    "cudaEventSynchronize": "Event Sync",
    "cudaEventQuery": "Event Sync",
    "cudaDeviceSynchronize": "Context Sync",
}
CATEGORIES = {"step": "user_annotation", "annotation": "user_annotation", "operator": "cpu_op"}


class _Profile:
    def __init__(self, rank, mode):
        self.rank, self.mode = rank, mode
        self.events, self.correlations, self.correlation = [], {}, 0
        # The capture's own numbers.
        self.marked_streams, self.marked_events = {}, {}

    def add(self, category, name, thread, start, end, args):
        start = round(1e6 + start, 3)
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": 100 + self.rank.rank, "tid": thread,
             "ts": start, "dur": round(1e6 + end - start, 3), "args": args}
        )  # fmt: skip

    def add_runtime(self, name, thread, start, end):
        self.correlation += 1
        category = "cuda_runtime" if name.startswith("cuda") else "cuda_driver"
        self.add(category, name, thread, start, end, {"correlation": self.correlation})

    def add_sync(self, name, start, end, facts):
        stream = facts.get("stream", -1)
        ran_work = stream == -1 or self.rank.launched.get(stream)
        if self.mode == "none" or not (ran_work or self.mode == "resolved"):
            return
        args = {"cuda_sync_kind": name, "stream": stream, "correlation": self.correlation}
        if "event" in facts:
            named = self.mode in ("resolved", "dropped")
            args["wait_on_stream"] = facts["record"].stream if named else -1
            args["wait_on_cuda_event_record_corr_id"] = (
                self.correlations[facts["record_call"]] if named else -1
            )
            args["wait_on_cuda_event_id"] = facts["event"]
        self.add("cuda_sync", name, stream, start, end, args)

    def runtime(self, entry):
        facts = entry.facts
        self.add_runtime(entry.name, entry.thread, entry.start, entry.end)
        self.correlations[entry] = self.correlation
        if entry.name in SYNC_NAMES:
            self.add_sync(SYNC_NAMES[entry.name], entry.start + 0.2, entry.end - 0.2, facts)
        if "full" in facts:
            self.add("overhead", "Command Buffer Full", 0, *facts["full"], {})
        if command := facts.get("command"):
            category = "gpu_memcpy" if "Memcpy" in entry.name else "kernel"
            args = {"device": 0, "stream": command.stream, "correlation": self.correlation}
            self.add(category, facts["kernel"], command.stream, command.start, command.end, args)

    def record(self, entry):
        members = self.rank.program.groups[entry.facts["group"]]
        elements = 0 if entry.name == "wait" else 1 << 20
        args = {
            "Collective name": entry.name,
            "dtype": "Float",
            "In msg nelems": elements,
            "Out msg nelems": elements,
            "Group size": len(members),
            "Process Group Name": str(entry.facts["group"]),
            "Process Group Ranks": str(members),
            "Rank": members.index(self.rank.rank),
            "Seq": entry.facts["sequence"],
            "Is asynchronized op": entry.facts["asynchronous"],
        }
        self.add("cpu_op", "record_param_comms", entry.thread, entry.start, entry.end, args)

    def mark(self, entry):
        def add(facts, start, end):
            self.add("user_annotation", f"## comm:stream {facts} ##", entry.thread, start, end, {})

        facts, at = f"op={entry.name}", entry.start
        if event := entry.facts.get("event"):
            facts += f" event={self.marked_events.setdefault(event, len(self.marked_events) + 1)}"
        if stream := entry.facts.get("stream"):
            if stream not in self.marked_streams:
                self.marked_streams[stream] = len(self.marked_streams) + 1
                add(f"op=name stream={self.marked_streams[stream]}", at - 0.9, at - 0.1)
                self.add_runtime("cudaEventRecordWithFlags", entry.thread, at - 0.8, at - 0.6)
                self.add_runtime("cudaStreamWaitEvent", entry.thread, at - 0.5, at - 0.2)
                self.add_sync("Stream Wait Event", at - 0.4, at - 0.3, {"stream": stream})
            facts += f" stream={self.marked_streams[stream]}"
        add(facts, at, entry.end)

    def write(self):
        for entry in self.rank.log:
            if entry.kind in CATEGORIES:
                self.add(
                    CATEGORIES[entry.kind], entry.name, entry.thread, entry.start, entry.end, {}
                )
            elif entry.kind != "python":
                getattr(self, entry.kind)(entry)
            elif self.mode == "marked":
                self.mark(entry)
        for time in range(1000, int(self.rank.now), 5000):
            self.add_runtime("cudaEventQuery", WATCHDOG_THREAD, time, time + 3)
        groups = self.rank.program.groups
        table = [
            {"pg_name": str(name), "pg_desc": "undefined" if name else "default_pg",
             "backend_config": "cuda:nccl", "pg_size": len(members), "ranks": members}
            for name, members in enumerate(groups)
            if self.rank.rank in members
        ]  # fmt: skip
        job = {
            "backend": "nccl",
            "rank": self.rank.rank,
            "world_size": len(groups[0]),
            "pg_config": table,
        }
        return {
            "schemaVersion": 1,
            "host_name": "node0",
            "distributedInfo": job,
            "traceEvents": self.events,
        }


def write_profiles(job, mode, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for rank in job.ranks:
        (folder / f"rank-{rank.rank}.json").write_text(json.dumps(_Profile(rank, mode).write()))
