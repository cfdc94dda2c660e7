"""The folder that regress writes for a library's maintainers. The launches' times are scripted."""

import getpass
import json
import re
import shlex
import socket
from xml.etree import ElementTree

import pytest
from c_programs import commands_at_top, shell, toolkit
from conftest import LENIENT_MPIRUN, ROOT
from mock_cluster import CLUSTER_MOCKS, real_nccl  # noqa: F401
from mock_journal import journaling_launcher, read_journals
from workload_files import unpacked

QUICK = ("--warmup", 0, "--iterations", 1, "-o", "out")
SMALL = ("--pace", "asap", "--scale-bytes", 0.01, *QUICK)
MPIRUN = "mpirun -n {n} --oversubscribe --allow-run-as-root"
# Every private word of these tests has it.
CANARY = "canary"


def script_last_round(out, slow=lambda variant: variant != "default", rounds=30):
    """Repeats the last stored round, with made-up times that are twice as long where `slow`."""
    journal = out / "trials.jsonl"
    *earlier, first, second = map(json.loads, journal.read_text().splitlines())
    for trial in (first, second):
        time = 200 if slow(trial["variant"]) else 100
        trial["wall_s"] = 0
        trial["measurement"].update(step_us=time, step_samples_us=[time])
        for each in trial["measurement"]["classes"]:
            each["transfer_us"] = time
    lines = earlier + [{**trial, "round": n} for n in range(rounds) for trial in (first, second)]
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))


def make_slower(program, out, *args, **options):
    """Stores the trials of a slower candidate, and returns a function that runs regress again."""
    program.run("regress", *args, "--rounds", 1, **options)
    script_last_round(out)
    return lambda *more: program.json("regress", *args, "--rounds", 30, *more, exit=1, **options)


def confirm_reproducer(regress, out):
    """Returns the documents from before and after."""
    # Stored trials took no time, so the budget ends with the reproducer's first round.
    unconfirmed = regress("--max-time", 0.001)
    script_last_round(out)
    return unconfirmed, regress()


def contents(folder):
    files = {}
    for path in folder.iterdir():
        data = unpacked(path.read_bytes()) if path.suffix == ".workload" else path.read_bytes()
        files[path.name] = data.decode(errors="replace")
    return files


def assert_nothing_private(folder, *more):
    words = [CANARY, socket.gethostname(), getpass.getuser() + "@", str(ROOT), "pytest-", *more]
    for name, text in contents(folder).items():
        for word in words:
            assert not re.search(rf"(?<![a-z]){re.escape(word)}", text, re.I), f"{name}: {word}"
        assert not re.search(r"\d+\.\d+\.\d+\.\d+|0x[0-9a-f]{9}", text), name


def incomplete(document):
    return [note for note in document["notes"] if note["code"] == "bug_report_incomplete"]


@pytest.fixture
def named_job(commreplay, sample):
    """The sample, with a canary in the names of its folder, its group and its calls' origin."""
    folder = commreplay.folder / f"{CANARY}-traces"
    folder.mkdir()
    for path in sample.iterdir():
        text = path.read_text().replace("default_pg", f"{CANARY}_description")
        text = re.sub(r'("(?:pg_name|Process Group Name)": ?)"0"', rf'\1"{CANARY}_group"', text)
        trace = json.loads(text)
        origin = {"cat": "user_annotation", "name": f"{CANARY}.layer", "args": {}}
        calls = [each for each in trace["traceEvents"] if each["name"] == "record_param_comms"]
        trace["traceEvents"] += [call | origin for call in calls]
        (folder / path.name).write_text(json.dumps(trace))
    document = commreplay.json("inspect", folder)
    assert document["groups"][0]["name"] == f"{CANARY}_group"
    assert document["analysis"]["recorded"]["breakdown"]["origins"][0]["name"] == f"{CANARY}.layer"
    return folder


def test_the_folder_has_what_nccl_asks_for_and_nothing_private(commreplay, named_job, on_mocks):
    out = commreplay.folder / "out"
    (commreplay.folder / f"{CANARY}.xml").touch()
    private = [f"NCCL_HOSTID={CANARY}", f"NCCL_TOPO_FILE={CANARY}.xml", f"{CANARY.upper()}=1"]
    private += [f"NCCL_RAS_ADDR={CANARY}.example:1", "NCCL_IB_ADDR_RANGE=10.11.12.0/24"]
    args = [word for each in [*private, "NCCL_SOCKET_IFNAME=eth0"] for word in ("--env", each)]
    for each in (
        "NCCL_ALGO=Ring",
        "NCCL_PROTO=Simple",
        "register=local",
        f"{CANARY.upper()}_2={CANARY}",
    ):
        args += ["--candidate", each]
    args += ["--comm", f"{CANARY}_group:maxCTAs=4", "--comm", f"commName={CANARY}"]
    args += ["--launcher", f"env A={CANARY} {MPIRUN}"]
    regress = make_slower(
        commreplay, out, named_job, "--backend", "nccl", *args, *SMALL, env=on_mocks
    )
    unconfirmed, document = confirm_reproducer(regress, out)
    assert incomplete(unconfirmed) and "reproducer.c" not in unconfirmed["bug_report"]["files"]
    assert not incomplete(document)

    report = document["bug_report"]
    files = contents(out / report["folder"])
    assert report["files"] == sorted(set(files) - {".commreplay"})
    assert_nothing_private(out / "bug-report")
    for page in ("summary.md", "report.html"):
        assert "out/bug-report" in (out / page).read_text().replace("\\", "")
    issue = files["issue.md"].replace("\\", "")
    for words in (
        "by 100%",
        "2.28.9 (candidate), 2.28.9 (baseline)",
        "| NCCL_ALGO | - | Ring |",
        "| NCCL_SOCKET_IFNAME | eth0 | eth0 |",
        "| NCCL_TOPO_FILE | (hidden) | (hidden) |",
        "| buffer registration | none | local |",
        "1 unnamed variable",
        "| Ring/Simple/",
        "| transport within hosts (2 ranks on 1 host) | P2P/CUMEM | P2P/CUMEM |",
        "| host 1 | 0-1 |",
        "slower in {0} of {0} rounds".format(document["comparisons"][0]["rounds"]),
        "mocks",
    ):
        assert words in issue
    gpus = ElementTree.fromstring(files["candidate-topology.xml"]).iter("gpu")
    assert [gpu.get("rank") for gpu in gpus] == ["0", "1"]

    # The commands at the program's top build it, and it makes the calls of the workload file.
    folder = out / "bug-report"
    env = {**toolkit(commreplay.folder), **LENIENT_MPIRUN}
    builds, runs = commands_at_top(files["reproducer.c"])
    shell(" && ".join(builds), folder, env)
    candidate = ("--register", "local", "--env", "NCCL_ALGO=Ring", "--env", "NCCL_PROTO=Simple")
    for side, run, flags in zip(("baseline", "candidate"), runs, ((), candidate), strict=True):
        launcher = shlex.join(journaling_launcher(2, side))
        output = shell(run.replace("mpirun -n 2 --bind-to none", launcher), folder, env)
        assert output.startswith(f"{side}, NCCL 2.28.9, 2 ranks: median")
        flags = (*flags, "--comm", "maxCTAs=4", "--call-timing", "off", "--iterations", 1)
        before = journaling_launcher(2, side)
        commreplay.run("replay", "out/reproducer.workload", *flags, env=on_mocks, before=before)
        ours, replayed = (read_journals(each, side, 2) for each in (folder, commreplay.folder))
        assert [each.entries for each in ours] == [each.entries for each in replayed]
    assert "NCCL_ALGO" not in runs[0] and "NCCL_ALGO=Ring NCCL_PROTO=Simple" in runs[1]


def test_no_folder_is_lost_and_none_passes_for_a_later_results(commreplay, named_job):
    out = commreplay.folder / "out"
    (out / "bug-report").mkdir(parents=True)
    (out / "bug-report" / "issue.md").write_text("the user's")
    args = (named_job, "--backend", "mpi", "--candidate", "OMPI_MCA_btl=self,vader", *SMALL)
    regress = make_slower(commreplay, out, *args)

    def folders():
        return sorted(path.name for path in out.iterdir() if path.is_dir())

    document = regress("--no-reproducer")
    assert document["bug_report"]["folder"] == "bug-report-2"
    assert document["bug_report"]["files"] == ["issue.md", "launches.csv"]
    assert incomplete(document)
    text = commreplay.run("regress", *args, "--rounds", 30, "--no-reproducer", exit=1).stdout
    assert "out/bug-report-2" in text
    assert folders() == ["bug-report", "bug-report-2"]

    (out / "bug-report-2" / "notes.txt").write_text("added")
    _, document = confirm_reproducer(regress, out)
    assert " --rounds 30 " in document["reproducer"]["command"]
    assert (out / "earlier-bug-report" / "notes.txt").read_text() == "added"
    assert document["bug_report"]["files"] == ["issue.md", "launches.csv", "reproducer.workload"]
    assert "## Open MPI Version" in (out / "bug-report-2" / "issue.md").read_text()
    assert_nothing_private(out / "bug-report-2")
    sent, kept = (
        commreplay.json("inspect", each / "reproducer.workload")
        for each in (out / "bug-report-2", out)
    )
    assert [each["ops"] for each in sent["ranks"]] == [each["ops"] for each in kept["ranks"]]

    document = commreplay.json("regress", *args, "--rounds", 1, "--overwrite")
    assert document["bug_report"] is None
    assert [name for name in folders() if not name.startswith("earlier-")] == ["bug-report"]
    assert contents(out / "bug-report") == {"issue.md": "the user's"}


def test_rare_slow_launches_and_hangs_are_told_as_such(commreplay, sample):
    out = commreplay.folder / "out"
    args = ("regress", sample, "--backend", "mpi", "--candidate", "OMPI_MCA_btl=self,vader", *SMALL)
    commreplay.run(*args, "--rounds", 1)
    script_last_round(out, slow=lambda variant: False, rounds=153)
    journal = out / "trials.jsonl"
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    trials = [line for line in lines if line.get("variant", "default") != "default"]
    for trial in trials[9::10]:
        trial["measurement"].update(step_us=300, step_samples_us=[300])
    for number, hung in ((1, True), (3, True), (5, False)):
        trials[number].update(measurement=None, error="lost", hung=hung)
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))
    commreplay.run(*args, "--rounds", 153, "--no-reproducer", exit=1)
    issue = (out / "bug-report" / "issue.md").read_text()
    for words in (
        "by 20% in the mean",
        "changes by +20.0% in the mean",
        "15 of the candidate's 150 launches (10%) were slow, at 300 us against a usual 100 us",
        "none of the baseline's 150 was slow",
        "30 runs of the candidate show a slow one",
        "baseline's 153 launches of the job, none hung and none failed",
        "2 (1.3%) hung and 1 (0.65%) failed",
    ):
        assert words in issue


def test_the_verdict_outlives_a_folder_that_cannot_be_written(commreplay, sample):
    out = commreplay.folder / "out"
    args = (sample, "--backend", "mpi", "--candidate", "OMPI_MCA_btl=self,vader", *SMALL)
    regress = make_slower(commreplay, out, *args)
    # Linux's longest path leaves room for the result's files, but not for those of a folder.
    deep = commreplay.folder
    while (room := 4060 - len(str(deep))) > 1:
        deep /= "d" * min(room - 1, 200)
    deep.parent.mkdir(parents=True)
    out.rename(deep)
    document = regress("--no-reproducer", "-o", deep)
    assert document["verdict"] == "slower" and document["bug_report"] is None
    assert any("could not be written" in note["message"] for note in incomplete(document))
    assert {"result.json", "summary.md", "junit.xml"} <= {path.name for path in deep.iterdir()}
    assert not any(path.is_dir() for path in deep.iterdir())


def test_untimed_launches_can_time_out_and_be_interrupted(commreplay, sample, on_mocks):
    out = commreplay.folder / "out"
    launcher = commreplay.folder / "launcher"
    launcher.write_text('#!/bin/sh\nexec "$@"\n')
    launcher.chmod(0o755)
    args = (sample, "--backend", "nccl", "--candidate", "NCCL_PROTO=LL", *SMALL)
    args += ("--no-reproducer", "--launcher", f"{launcher} {MPIRUN}")
    regress = make_slower(commreplay, out, *args, env=on_mocks)

    launcher.write_text("#!/bin/sh\nkill -INT $PPID\nexec sleep 60\n")
    done = commreplay.run("regress", *args, "--rounds", 30, env=on_mocks, exit=3)
    assert "interrupted by" in done.stderr and not (out / "bug-report").exists()

    launcher.write_text("#!/bin/sh\nexec sleep 60\n")
    notes = incomplete(regress("--trial-timeout", 0.1))
    assert sum("--trial-timeout" in note["message"] for note in notes) == 2


def test_a_bisection_gives_the_last_good_release(commreplay, sample, on_mocks):
    out = commreplay.folder / "out"
    releases = ["2.19.3", "2.26.2", "2.27.7", "2.28.9"]
    tables = [f'["{CANARY} {each}"]\nMOCK_NCCL_VERSION = "{each}"\n' for each in releases]
    (commreplay.folder / "releases.toml").write_text("".join(tables))
    args = ("regress", sample, "--bisect", "--variants", "releases.toml", "--no-reproducer")
    args += ("--backend", "nccl", *SMALL, "--rounds", 30)
    # Each run ends with the first round of the bisection's next step.
    for status in (0, 1, 1):
        commreplay.run(*args, "--max-time", 0.001, env=on_mocks, exit=status)
        script_last_round(out, slow=lambda variant: variant.split()[1] >= "2.27")
    document = commreplay.json(*args, env=on_mocks, exit=1)
    assert document["bisection"]["first_slow"] == f"{CANARY} 2.27.7"
    issue = (out / "bug-report" / "issue.md").read_text()
    assert "2.27.7 (candidate), 2.19.3 (baseline)" in issue
    assert "NCCL 2.26.2 to be the last good release" in issue
    # The reproducer, and what 2.19 chose.
    assert len(incomplete(document)) == 2
    assert_nothing_private(out / "bug-report")


def test_rccl_gets_a_workload_file_in_place_of_the_program(commreplay, named_job, on_mocks):
    out = commreplay.folder / "out"
    args = (named_job, "--backend", "rccl", "--candidate", "NCCL_PROTO=LL", *SMALL)
    args += ("--launcher", MPIRUN)
    _, document = confirm_reproducer(make_slower(commreplay, out, *args, env=on_mocks), out)
    files = set(document["bug_report"]["files"])
    assert {"reproducer.workload", "candidate-topology.xml"} <= files
    assert "reproducer.c" not in files and len(incomplete(document)) == 1
    assert_nothing_private(out / "bug-report")


def test_the_folder_on_a_real_nccl(real_nccl, commreplay):  # noqa: F811
    cluster = real_nccl(nodes=2, gpus=2)
    out = commreplay.folder / "out"
    job = ROOT / "sample_traces" / "tensor-data-4"
    regress = make_slower(cluster, out, job, "--candidate", "NCCL_ALGO=Tree", *SMALL)
    _, document = confirm_reproducer(regress, out)
    assert not incomplete(document)
    folder = out / "bug-report"
    assert_nothing_private(folder, "node0", "node1")
    files = contents(folder)
    assert re.search(r"\d\+cuda[\d.]+ \(candidate\)", files["issue.md"])
    assert "| host 1 | 0-1 |\n| host 2 | 2-3 |" in files["issue.md"]
    assert re.search(r"\| Ring/\S+ \| Tree/\S+ \|", files["issue.md"])
    assert "NET/Mock" in files["issue.md"]
    for start in ("nRanks 4 nNodes 2", "Pattern ", "Channel 00/", "Trees ", "AllReduce |"):
        assert f"\n{start}" in files["candidate.log"]

    # Only its identities differ from what NCCL itself writes for all ranks.
    dump = commreplay.folder / "dump.xml"
    cluster.run("bench", "--sizes", "1K", env={"NCCL_TOPO_DUMP_FILE": str(dump)})
    identities = re.compile(r'(host_hash|guid)="\w+"')
    assert identities.sub("", files["baseline-topology.xml"]) == identities.sub(
        "", dump.read_text()
    )

    builds, _ = commands_at_top(files["reproducer.c"])
    shell(
        builds[1],
        folder,
        toolkit(commreplay.folder, cluster.library, CLUSTER_MOCKS / "libcuda.so.1"),
    )
    assert cluster.launch(folder / "candidate").count("candidate, NCCL ") == 1
