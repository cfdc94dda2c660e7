"""The types of each command's flags. `commreplay COMMAND --help` says what they mean.

The program alone checks values and has defaults. A test holds these names against its help.
"""

# The annotations are read at run time, and Python 3.9 cannot evaluate `X | None`.
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Optional, TypedDict, Union

StrPath = Union[str, PathLike[str]]
Scalar = Union[str, float]

Switch = Optional[bool]
Text = Optional[str]
Count = Optional[int]
# A number, or text with a unit, such as "80GiB" or "3%".
Amount = Optional[Scalar]
# Text such as "0-7,16", or a list of its items.
Items = Union[Scalar, Sequence[Scalar], None]
# A flag that may be repeated: one value, a list of them, or a mapping that gives NAME=VALUE.
Repeated = Union[
    Scalar, Sequence[Scalar], Mapping[str, Union[Scalar, StrPath, Sequence[Scalar]]], None
]
Location = Optional[StrPath]
Locations = Union[StrPath, Sequence[StrPath], None]


class _Common(TypedDict, total=False):
    quiet: Switch
    verbose: Switch


class _Output(_Common, total=False):
    output: Location
    overwrite: Switch


class _Files(_Common, total=False):
    salvage: Switch
    cycle: Count


class _Job(_Files, total=False):
    step_time: Text
    reduce_op: Repeated
    steps: Items
    kinds: Items
    groups: Items
    ranks: Items
    world_size: Count
    dimension: Items
    scale_bytes: Amount
    even_splits: Switch


class _Launch(_Output, total=False):
    backend: Text
    library: Location
    timeout: Amount
    env: Repeated
    launcher: Text


class _Run(_Launch, total=False):
    iterations: Count
    warmup: Count
    verify: Switch
    register: Text
    cuda_graph: Switch
    no_cuda_graph: Switch
    stream_priority: Text
    comm: Repeated
    gaps: Text
    call_timing: Text
    bind: Text
    choices: Text


class InspectFlags(_Job, _Output, total=False):
    cluster: Text
    network_gbit: Amount


class CheckFlags(_Job, total=False):
    pace: Text
    memory_limit: Amount


class ReplayFlags(CheckFlags, _Run, total=False):
    pass


class PredictFlags(_Job, _Output, total=False):
    transfer_scale: Repeated
    calibration: Location
    cluster: Location
    network_gbit: Amount


class _Experiment(ReplayFlags, total=False):
    threshold: Amount
    max_time: Amount
    trial_timeout: Amount
    seed: Count


class RegressFlags(_Experiment, total=False):
    baseline: Repeated
    candidate: Repeated
    variants: Location
    bisect: Switch
    max_rounds: Count
    min_rounds: Count
    rounds: Count
    fail_on: Text
    no_reproducer: Switch


class TuneFlags(_Experiment, total=False):
    vary: Repeated
    space: Locations
    dry_run: Switch
    rules: Text
    search: Text
    max_trials: Count
    repeats: Count
    confirm_rounds: Count


class CompareFlags(_Files, _Output, total=False):
    threshold: Amount
    launch_noise: Amount
    fail_on: Text


class BenchFlags(_Run, total=False):
    collective: Items
    data_type: Items
    op: Items
    root: Items
    in_place: Switch
    begin_size: Amount
    end_size: Amount
    step_factor: Count
    step_bytes: Amount
    sizes: Items
    sizes_from: Locations
    splits: Items
    in_split: Items
    out_split: Items
    num_iters: Count
    warmup_iters: Count
    blocking: Count
    parallel_groups: Count
    group_layout: Text
    pt2pt: Text
    src_ranks: Items
    dst_ranks: Items
    world_size: Count
    ngpus: Count
    check: Count


class ConvertFlags(_Job, _Output, total=False):
    format: Text


class SynthFlags(_Output, total=False):
    layers: Count
    hidden: Count
    tokens: Count
    microbatches: Count
    step_count: Count
    teraflops: Amount
    data_parallel: Count
    fully_sharded: Switch
    tensor_parallel: Count
    pipeline_parallel: Count
    expert_parallel: Count
    expert_skew: Amount
    format: Text


class ReportFlags(_Output, total=False):
    format: Items


class DoctorFlags(_Launch, total=False):
    world_size: Count


FLAGS_OF: Mapping[str, Mapping[str, object]] = {
    "inspect": InspectFlags.__annotations__,
    "check": CheckFlags.__annotations__,
    "replay": ReplayFlags.__annotations__,
    "predict": PredictFlags.__annotations__,
    "regress": RegressFlags.__annotations__,
    "tune": TuneFlags.__annotations__,
    "compare": CompareFlags.__annotations__,
    "bench": BenchFlags.__annotations__,
    "convert": ConvertFlags.__annotations__,
    "synth": SynthFlags.__annotations__,
    "report": ReportFlags.__annotations__,
    "doctor": DoctorFlags.__annotations__,
}
