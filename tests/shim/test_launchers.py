"""The recipes of docs/clusters.md, as they stand there, under real launchers and against the stand-in for CUPTI."""

import getpass
import json
import os
import re
import shutil
import socket
import subprocess
import time
import unittest

from product import CCSHIM, ROOT
from stand_in import APP, STAND_IN, ShimTest

RANKS = 3
MANUAL = (ROOT / "docs/clusters.md").read_text()
SEARCH_PATH = f"{CCSHIM.parent}:{os.environ['PATH']}:/usr/sbin"
# The last rank ends with another call, so that the merged answer needs something of each.
PROGRAM = f"""#!/bin/sh
rank=${{OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}
[ "$rank" = {RANKS - 1} ] || last=all_gather=64
{APP} start size={RANKS} init="$rank" all_reduce=8 all_reduce=8 ${{last:-all_reduce=64}}
[ $? = 7 ]
"""
SLURM_CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs={ranks}
PartitionName=all Nodes=ALL Default=YES
"""


def is_installed(*commands):
    return all(shutil.which(command, path=SEARCH_PATH) for command in commands)


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Launchers(ShimTest):
    def follow_recipe(self, launcher, **variables):
        """Without its delay, for which this program is too brief."""
        lines = re.findall(rf"^(?:mkdir -p|export|{launcher}|ccshim merge reports/ --json) .*", MANUAL, re.MULTILINE)
        self.assertEqual([line.split()[0] for line in lines], ["mkdir", "export", launcher, launcher, "ccshim"])
        (self.folder / "app").write_text(PROGRAM)
        (self.folder / "app").chmod(0o755)
        script = "\n".join(lines).replace("CCSHIM_DELAY=5min", "CCSHIM_DELAY=0").replace("DURATION=10s", "DURATION=1h")
        variables |= {"PATH": SEARCH_PATH, "HOME": str(self.folder), "CCSHIM_CUPTI": str(STAND_IN)}
        result = self.execute(["sh", "-ec", script], LD_PRELOAD="", **variables)
        self.assertEqual(result.returncode, 0, result.stderr)

        job = json.loads((self.folder / "job.json").read_text())
        self.assertEqual([(rank["rank"], rank["kernels"]) for rank in job["ranks"]], [(i, 3) for i in range(RANKS)])
        self.assertTrue(job["complete"], job["warnings"])
        self.assertIn("rank 2 called all_reduce of 64 bytes; ranks 0, 1 each called all_gather", job["headline"])

    @unittest.skipUnless(is_installed("mpirun"), "Open MPI is not installed")
    def test_open_mpi(self):
        (self.folder / "hosts").write_text(f"localhost slots={RANKS}\n")
        settings = {"orte_default_hostfile": str(self.folder / "hosts"), "plm_rsh_agent": "false"}
        settings |= {"hwloc_base_binding_policy": "none", "oob_tcp_if_include": "lo"}
        self.follow_recipe(
            "mpirun",
            OMPI_ALLOW_RUN_AS_ROOT="1",
            OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
            PRTE_MCA_prte_default_hostfile=settings["orte_default_hostfile"],
            **{f"OMPI_MCA_{name}": value for name, value in settings.items()},
        )

    def start_daemon(self, *command, **variables):
        with open(self.folder / f"{command[0]}.log", "w") as log:
            daemon = subprocess.Popen(command, env={"PATH": SEARCH_PATH, **variables}, stdout=log, stderr=log)
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.kill)
        self.daemons[command[0]] = daemon

    def wait_until(self, is_ready):
        deadline = time.monotonic() + 60
        while not is_ready():
            for name, daemon in self.daemons.items():
                if daemon.poll() is not None:
                    self.skipTest(f"{name} cannot run here: {(self.folder / f'{name}.log').read_text()[-300:]}")
            self.assertLess(time.monotonic(), deadline, "Slurm did not come up")
            time.sleep(0.1)

    @unittest.skipUnless(is_installed("munged", "slurmctld", "slurmd", "srun", "sinfo"), "Slurm is not installed")
    def test_slurm_on_one_node(self):
        own, self.daemons = self.folder / "slurm", {}
        own.mkdir()
        (own / "munge.key").touch(0o600)
        (own / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={own}/munge.{name}" for name in ("key", "pid", "seed")]
        self.start_daemon("munged", "--foreground", "--force", f"--socket={own}/munge.socket", *files)
        self.wait_until((own / "munge.socket").exists)

        place = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser(), "folder": own}
        (own / "slurm.conf").write_text(SLURM_CONFIGURATION.format(ports=free_ports(2), ranks=RANKS, **place))
        variables = {"SLURM_CONF": str(own / "slurm.conf")}
        self.start_daemon("slurmctld", "-D", **variables)
        self.start_daemon("slurmd", "-D", **variables)
        state = ["sinfo", "--noheader", "--format=%t"]
        self.wait_until(lambda: self.execute(state, LD_PRELOAD="", PATH=SEARCH_PATH, **variables).stdout == "idle\n")
        self.follow_recipe("srun", SLURM_NTASKS=str(RANKS), **variables)
