"""Those that need a cluster run under `nox -s slurm`, in a network namespace of their own."""

import getpass
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import submitit  # noqa: F401  # its import closes all log handlers, so not under a test's capture
from core_samples import outcome
from experiment_samples import config, logged, wait_for

import marl_core
from marl_core import UsageError
from marl_experiments import Slurm, sweep
from marl_experiments.slurm_options import minutes_of

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={root}/munge.socket,cred_expire=5
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
MaxArraySize=3
MaxJobCount=7
MinJobAge=5
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=5
NodeName={host} NodeAddr=127.0.0.1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=4000 Features=fast
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module")
def cluster():
    if not os.environ.get("MARL_TEST_SLURM"):
        pytest.skip("run `nox -s slurm`")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this inside `unshare -n`"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)  # for look-ups
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        names = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser()}
        (root / "slurm.conf").write_text(CONFIGURATION.format(root=root, **names))
        (root / "key").write_bytes(os.urandom(128))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", f"{root}/slurm.conf")
        patch.setenv("SRUN_CPUS_PER_TASK", "1")  # Slurm 22.05 then hands it on, as others do

        def start(*command):
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)

        files = {
            "key-file": "key",
            "socket": "munge.socket",
            "pid-file": "pid",
            "seed-file": "seed",
        }
        start("munged", "--foreground", "--force", *(f"--{k}={root / v}" for k, v in files.items()))
        wait_for((root / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: output("sinfo", "-h", "-o", "%T") == "idle")
        yield
        output("scancel", "--user", names["user"])


def warn_of_the_time_limit(job):
    subprocess.run(["scancel", "--signal=USR2", job], check=True)


def pre_empt(job):
    subprocess.run(["sbatch", "-p", "urgent", "--exclusive", "--wrap", "true"], check=True)


@pytest.mark.parametrize("disturb", [warn_of_the_time_limit, pre_empt])
def test_a_job_requeued_midway_ends_like_a_run_made_alone(cluster, sweep_command, disturb):
    Path("SLOW").touch()
    note = {"name": "moody", "note": "$(touch hacked)\n#SBATCH --time=0"}
    table = config(steps=3000, learner=note, sweep={"seed": [0, 1]})
    command = [
        *sweep_command(table),
        *["--slurm", "--partition", "usual", "--time", "10", "--memory", "500M"],
    ]
    first = Path("out/runs/seed=0")
    with subprocess.Popen(command) as process:
        wait_for(lambda: logged(first) > 2)
        process.terminate()
    ids = json.loads(Path("out/slurm/jobs.json").read_text())
    with subprocess.Popen(command) as process:  # it finds the jobs, and waits for them
        disturb(ids["seed=0"])
        wait_for(lambda: marl_core.read_run(first).result.status == "interrupted")
        assert 0 < marl_core.read_run(first).result.step < 3000
        Path("SLOW").unlink()
        assert process.wait(timeout=400) == 0
    assert json.loads(Path("out/slurm/jobs.json").read_text()) == ids
    assert Path("out/logs/seed=0.log").read_text().count("Training moody") == 2  # once a start
    assert not Path("hacked").exists()
    for seed in (0, 1):
        alone = marl_core.run(config(steps=3000, learner=note, seed=seed), progress=False)
        assert outcome(Path(f"out/runs/seed={seed}")) == outcome(alone.folder)


def test_a_refusal_and_a_failure_are_reported(cluster):
    Path("TROUBLE").touch()
    table = config(sweep={"learner.trouble": ["raise", ""]})
    with pytest.raises(UsageError, match=r"Slurm refused.*partition"):
        sweep(table, "out put", slurm=Slurm(partition="absent"))
    assert [run.status for run in sweep(table, "out put", slurm=Slurm()).runs] == [
        "failed",
        "finished",
    ]


def test_a_sweep_larger_than_the_clusters_limits_waits_and_starts_each_run_once(cluster, caplog):
    slurm = Slurm(constraint="fast", sbatch={"exclusive": True, "comment": "two words"})
    result = sweep(config(sweep={"seed": list(range(8))}), "out", slurm=slurm, reports=False)
    assert not result.unfinished
    assert "Waiting for the cluster's limit on queued jobs (MaxJobCount)" in caplog.text
    assert [log.read_text().count("Training") for log in Path("out/logs").glob("*.log")] == [1] * 8


FAKE = """#!{python}
import json, re, sys
from pathlib import Path
state = Path(__file__).with_name("state.json")
jobs = json.loads(state.read_text()) if state.exists() else {{"live": [], "scripts": []}}
if Path(__file__).name == "sbatch":
    script, number = Path(sys.argv[1]).read_text(), len(jobs["scripts"]) + 1
    array = re.search(r"--array=0-(\\d+)", script)
    new = [f"{{number}}_{{i}}" for i in range(int(array[1]) + 1)] if array else [str(number)]
    if len(jobs["live"] + new) > 3:
        sys.exit("sbatch: error: QOSMaxSubmitJobPerUserLimit")
    jobs = {{"live": jobs["live"] + new, "scripts": [*jobs["scripts"], script]}}
    print("Submitted batch job", number)
elif "--format=%i %r" in sys.argv:  # a job ends at each look
    jobs["live"] = jobs["live"][1:]
    print("".join(f"{{job}} QOSMaxJobsPerUserLimit\\n" for job in jobs["live"]), end="")
state.write_text(json.dumps(jobs))
"""


def test_options_are_passed_on_and_a_qos_limit_is_waited_for(cli, sweep_command, monkeypatch):
    Path("bin").mkdir()
    for name in ("sbatch", "squeue", "srun"):
        Path("bin", name).write_text(FAKE.format(python=sys.executable))
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    monkeypatch.setattr("marl_experiments.slurm._POLL_SECONDS", (0, 0))
    options = "--slurm --qos long --constraint a|b --gpus a100:2"
    options += " --sbatch mail-type=END --sbatch=--exclusive"
    error = cli(*sweep_command(config(sweep={"seed": list(range(6))}))[1:], *options.split())[2]
    assert len(set(json.loads(Path("out/slurm/jobs.json").read_text()).values())) == 6
    assert "limit on queued jobs (QOSMaxSubmitJobPerUserLimit)" in error
    assert "waiting for a limit of the cluster: QOSMaxJobsPerUserLimit" in error
    wanted = [
        "qos=long",
        "constraint='a|b'",
        "gres=gpu:a100:2",
        "mail-type=END",
        "exclusive",
        "ntasks=1",
    ]
    for script in json.loads(Path("bin/state.json").read_text())["scripts"]:
        assert {f"#SBATCH --{option}" for option in wanted} <= set(script.splitlines())


def test_time_limits_are_read_as_slurm_reads_them():
    limits = ("90", "90:01", "2:30:00", "1-2", "1-0:30", "1-0:0:30")
    assert list(map(minutes_of, limits)) == [90, 91, 150, 1560, 1470, 1441]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--slurm", "--partition", "a\ntouch x"], "'partition' must match"),
        (["--slurm", "--memory", "8G; ls"], "'memory' must match"),
        (["--slurm", "--time", "soon"], "--time takes"),
        (["--slurm", "--gpus", "a100"], "must be a whole number"),
        (["--slurm", "--sbatch", "ntasks=2"], "sets sbatch's --ntasks itself"),
        (["--slurm", "--sbatch", "comment=a\ntouch x"], "line break"),
        (["--gpus", "1"], "need --slurm"),
        (["--workers", "0"], "1 or more"),
        (["--slurm"], "needs sbatch"),
    ],
)
def test_bad_options_are_refused(cli, sweep_command, monkeypatch, options, message):
    monkeypatch.setenv("PATH", "")
    status, _, error = cli(*sweep_command(config(sweep={"seed": [0]}))[1:], *options)
    assert (status, message in error, Path("out").exists()) == (2, True, False)
