"""Made-up secrets go in by every way, and nothing that is printed or written may hold one."""

import json
import re
import shlex

import pytest
from released import RELEASED, released

QUICK = ("--pace", "asap", "--scale-bytes", 0.001, "--warmup", 0, "--iterations", 1)
PROXY = "https_proxy=http://user:canary-1@proxy.invalid:3128"
ENV = [PROXY, "SLURM_JWT=canary-2", "PLAIN=canary-3 canary-4", "UCX_X=a://canary-5@b/?canary-6"]
GIVEN = [word for setting in ENV for word in ("--env", setting)]
LAUNCHER = (
    "./launch --token canary-7 -p canary-8 --export=ALL,LISTED=canary-9"
    " env BEFORE=canary-10 mpirun -n {n} --oversubscribe -x EXPORTED=canary-11"
)


@pytest.fixture
def inherited(tmp_path, tmp_path_factory):
    """The environment of a user with secrets in it, and in the libraries' own files."""
    home = tmp_path_factory.mktemp("home")
    (home / "nccl.conf").write_text(
        "NCCL_API_KEY=canary-12\nOTHER=canary-13\nNCCL_PROFILE_URL=http://u:canary-14@host\n"
    )
    (home / ".openmpi").mkdir()
    (home / ".openmpi/mca-params.conf").write_text(
        "my_token = canary-15\nmca_base_env_list_internal = A=canary-16\n"
        "mpi_show_mca_params_file = http://u:canary-17@host\n"
    )
    # Like a wrapper under set -x.
    (tmp_path / "launch").write_text(
        '#!/bin/sh\necho "$@" $HF_TOKEN\n[ -e down ] && echo "$@" $HF_TOKEN >&2 && exit 1\n'
        'shift 5\nexec "$@"\n'
    )
    (tmp_path / "launch").chmod(0o755)
    return {
        "HOME": str(home),
        "NCCL_CONF_FILE": str(home / "nccl.conf"),
        "HF_TOKEN": "canary-18",
        "NCCL_PLUGIN_SECRET": "canary-19",
        "FI_LOG_URL": "http://u:canary-20@host",
        "NCCL_NO_SUCH": "http://u:canary-21@host",
        "MOCK_NCCL_WARNING": "cannot reach http://u:canary-22@host",
    }


def leaks(commreplay, *runs, but=()):
    """Where canaries are, in what those runs printed and in all files under out/."""
    texts = {f"run {n}": (run.stdout + run.stderr).encode() for n, run in enumerate(runs)}
    for path in (commreplay.folder / "out").rglob("*"):
        if path.is_file() and path.name not in but:
            texts[str(path.relative_to(commreplay.folder))] = path.read_bytes()
    found = {name: set(re.findall(rb"canary-\w+", text)) for name, text in texts.items()}
    return {name: canaries for name, canaries in found.items() if canaries}


def result(commreplay, folder):
    return json.loads((commreplay.folder / folder / "result.json").read_text())


@pytest.mark.parametrize("backend", ["mpi", "nccl"])
def test_a_replay_keeps_names_and_tells_changes(commreplay, sample, inherited, request, backend):
    env = {**inherited, **(request.getfixturevalue("on_mocks") if backend == "nccl" else {})}
    words = ("replay", sample, *QUICK, "--backend", backend, "--verbose", "--all", *GIVEN)
    changed = ("--env", "SLURM_JWT=canary-b", "--env", "UCX_X=a://canary-b@b/?canary-6")
    runs = [
        commreplay.run(*words, "--launcher", LAUNCHER, "-o", "out/a", env=env),
        commreplay.run(*words, *changed, "--json", "-o", "out/b", env=env),
        commreplay.run("report", "out/a", "--overwrite"),
        commreplay.run("compare", "out/a", "out/b", "--launch-noise", 99, "--json", exit=(0, 1, 3)),
    ]
    # The launcher's own standard output goes straight to the terminal.
    runs[0].stderr = re.sub(r"(?m)^--token .*", "", runs[0].stderr)
    assert leaks(commreplay, *runs) == {}
    variables = result(commreplay, "out/a")["ranks"][0]["variables"]
    assert re.fullmatch(r"\(hidden:\w{4}\)", variables["https_proxy"])
    assert re.fullmatch(r"http://\(hidden:\w{4}\)@host", variables["FI_LOG_URL"])
    differing = {each["name"] for each in json.loads(runs[-1].stdout)["environment"]}
    assert differing & {setting.split("=")[0] for setting in ENV} == {"SLURM_JWT", "UCX_X"}


def test_a_launchers_script_and_a_misplaced_assignment_leak_nothing(commreplay, sample):
    script = 'export MY_TOKEN="canary-a"; echo $MY_TOKEN; exec "$@"'
    launcher = f"mpirun -n 2 --oversubscribe --mca my_pw canary-b sh -c '{script}' -"
    args = (sample, *QUICK, "--backend", "mpi", "--launcher")
    once = ("--candidate", "default", "--rounds", 1, "-o", "out")
    runs = [
        commreplay.run("regress", *args, launcher, *once),
        commreplay.run("replay", *args, "MY_TOKEN=canary-c mpirun", exit=2),
    ]
    assert "(hidden)" in (commreplay.folder / "out/trials.log").read_text()
    assert not leaks(commreplay, *runs)


def test_regress_stores_none_even_when_its_launcher_fails(commreplay, sample, inherited, tmp_path):
    (tmp_path / "variants.toml").write_text('[[each]]\nMODE = "canary-a"\nMY_KEY = "canary-b"\n')
    words = ("regress", sample, *QUICK, "--backend", "mpi", *GIVEN, "--launcher", LAUNCHER)
    words += ("--variants", "variants.toml", "--candidate", "MODE=canary-c", "-o", "out")
    words += ("--no-reproducer", "--verbose", "--max-rounds", 30)
    (tmp_path / "launch").write_text(
        (tmp_path / "launch")
        .read_text()
        .replace("shift", "echo >>n; [ `wc -l <n` = 3 ] && >down\nshift")
    )
    runs = [commreplay.run(*words, env=inherited, exit=3)]
    runs.append(commreplay.run("report", "out", "--overwrite"))
    for change in (("--env", "SLURM_JWT=canary-d"), ("--launcher", LAUNCHER.replace("-8", "-e"))):
        runs.append(commreplay.run(*words, *change, env=inherited, exit=2))
    assert leaks(commreplay, *runs) == {}
    assert "differs in SLURM_JWT" in runs[-2].stderr
    assert "differs in --launcher" in runs[-1].stderr
    trials = result(commreplay, "out")["trials"]
    assert len({trial["variant"] for trial in trials if trial["measurement"]}) == 3
    assert "--token (hidden) -p (hidden)" in trials[-1]["error"]
    assert "--token (hidden) -p (hidden)" in (tmp_path / "out/trials.log").read_text()


def test_tune_writes_the_winning_value_only_into_its_settings(commreplay, sample, tmp_path):
    words = ("tune", sample, *QUICK, "--backend", "mpi", *GIVEN, "-o", "out")
    words += ("--vary", "MODE=canary-a,canary-b", "--search", "grid", "--repeats", 1)
    runs = [commreplay.run(*words, "--dry-run"), commreplay.run(*words, "--dry-run", "--json")]
    levels = json.loads(runs[1].stdout)["space"]["factors"][0]["values"]
    winner = "MODE=" + levels[1]["variables"]["MODE"]
    # Stored times are scripted, so that the second value wins and is then confirmed.
    journal = tmp_path / "out/trials.jsonl"
    for _ in range(3):
        runs.append(commreplay.run(*words, "--confirm-rounds", 7, exit=(0, 1, 3)))
        heading, *trials = map(json.loads, journal.read_text().splitlines())
        for trial in trials:
            time = 100 if trial["variant"] == winner else 200
            trial["measurement"].update(step_us=time, step_samples_us=[time])
        journal.write_text("".join(json.dumps(line) + "\n" for line in (heading, *trials)))
    runs.append(commreplay.run("report", "out", "--overwrite"))
    assert leaks(commreplay, *runs) == {"out/exports.sh": {b"canary-b"}}
    assert "export MODE='canary-b'\n" in (tmp_path / "out/exports.sh").read_text()


def test_ordinary_inherited_variables_garble_no_message(commreplay, sample, tmp_path):
    (tmp_path / "launch").write_text(f"echo {tmp_path}/x default runner $MYSQL_PWD >&2\nexit 1\n")
    env = dict.fromkeys(("PWD", "OLDPWD", "XAUTHORITY", "TIKTOKEN_CACHE_DIR"), str(tmp_path))
    env |= {"AUTH_TYPE": "default", "GIT_AUTHOR_NAME": "runner", "MYSQL_PWD": "canary-1"}
    words = ("replay", sample, *QUICK, "--backend", "mpi", "--launcher", "sh launch")
    said = commreplay.run(*words, env=env, exit=3).stderr
    assert f"{tmp_path}/x default runner (hidden:" in said


def test_doctor_and_bench_print_none(commreplay, inherited):
    runs = [commreplay.run("doctor", *GIVEN, "--json", env=inherited, exit=(0, 1, 3))]
    sweep = ("-b", 64, "-e", 64, "-n", 1, "-w", 0, "--world-size", 2, "--iterations", 1)
    runs.append(commreplay.run("bench", *sweep, *GIVEN, "--all", "-o", "out", env=inherited))
    assert leaks(commreplay, *runs) == {}
    assert "FI_LOG_URL" in runs[0].stdout


@pytest.mark.parametrize(
    "words",
    [
        "replay --env A-B=canary-1",
        "replay --env A=1 B=canary-1",
        "replay --env SLURM_JWT:canary-1",
        "replay --library https://host/lib#canary-1 --backend nccl",
        "replay --evn A=canary-1",
        "replay --token canary-1",
        "replay --launcher 'mpirun -x A=canary-1 \"'",
        "replay --library https://u:canary-1@host/libnccl.so --backend nccl",
        f"regress --candidate {PROXY}",
        "regress --candidate A=canary-1 --candidate A=canary-2",
        "tune --vary MY_TOKEN=canary-1,canary-2",
    ],
)
def test_errors_quote_none(commreplay, sample, words):
    command, *flags = shlex.split(words)
    run = commreplay.run(command, sample, *flags, "--json", "-o", "out", exit=2)
    assert leaks(commreplay, run) == {}


@pytest.mark.parametrize("flag", ["--env", "--candidate", "--launcher"])
def test_a_command_that_was_copied_with_a_hidden_value_is_refused(commreplay, sample, flag):
    value = "env A=(hidden) mpirun" if flag == "--launcher" else "A=(hidden:12ab)"
    said = commreplay.refusal("regress", sample, "--candidate", "NCCL_ALGO=Ring", flag, value)
    assert "write that value in its place" in said


def test_reports_of_released_results_show_none(commreplay, tmp_path):
    def store(folder, document):
        document["command"] += ["--env", PROXY, "--launcher", "mpirun -x A=canary-2"]
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "result.json").write_text(json.dumps(document))
        return commreplay.run("report", folder, "-o", f"out/{folder}")

    runs = []
    for name in ("replay", "replay-again"):
        document = released(name)
        for rank in document["ranks"]:
            rank["variables"].update(SLURM_JWT=f"canary-{len(name)}", plain="canary-3")
            rank["settings"][0]["requested"] = "http://u:canary-4@host"
        runs.append(store(name, document))
    runs.append(commreplay.run("compare", "replay", "replay-again", "-o", "out/c", exit=(0, 1, 3)))
    assert [each["name"] for each in result(commreplay, "out/c")["environment"]] == ["SLURM_JWT"]

    document = released("compare")
    document["environment"] = [{"name": "plain", "baseline": "canary-5", "candidate": None}]
    runs.append(store("compared", document))

    def with_variant(path):
        text = (RELEASED / path).read_text().replace("default (baseline)", "MODE=canary-6 canary-7")
        text = text.replace("OMPI_MCA_coll_libnbc_iallreduce_algorithm=1", "MODE=canary-8")
        text = re.sub(
            r'"OMPI_MCA_coll_libnbc_iallreduce_algorithm": ?"1"', '"MODE":"canary-8"', text
        )
        return text.replace('"hosts":', '"plain":"canary-9 | (unset)","hosts":')

    for name in ("regress", "tune"):
        runs.append(store(name, json.loads(with_variant(f"{name}/result.json"))))
        (tmp_path / name / "trials.jsonl").write_text(with_variant(f"{name}/trials.jsonl"))
        runs.append(commreplay.run("report", f"{name}/trials.jsonl", "-o", f"out/{name}-trials"))
    assert leaks(commreplay, *runs) == {}
    assert "MODE=(hidden:" in (tmp_path / "out/regress-trials/trials.csv").read_text()
