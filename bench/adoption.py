"""Adopts a crontab of everyday jobs, and compares each with what it does under cron.

Each job runs three times on new input: first as cron starts it, and then, in a fresh home at the same path, as a
procedure that `--adopt-all` has proposed and that was approved unchanged. A comment and a harmful change are then added
to its script and replayed, and its last run is undone. Missing programs are installed with apt.
"""

from __future__ import annotations

import argparse
import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from everyday_jobs import CRONTAB_VARIABLES, JOBS, SECRETS, Job
from job_servers import Servers

DAYS = (1, 2, 3)
CRON_PATH = "/usr/bin:/bin"
# Every name in the home with its mode, and every file's content. The machine's caches are no part of a job's result.
TREE = (
    "find . \\( -name daylily -o -name .cache -o -name venvs \\) -prune -o -printf '%p %m\\n'"
    " -type f -exec cksum {} + | sort"
)


@dataclass
class Score:
    protection: str = ""
    is_same: bool = False
    is_undone: bool = False
    harmless: str = ""
    harmful: str = ""
    why: str = ""

    def replays(self) -> bool:
        return (self.harmless, self.harmful) == ("passed", "regressed")


class Bench:
    def __init__(self, folder: Path, servers: Servers, jobs: list[Job], has_namespaces: bool) -> None:
        self.home, self.binary, self.servers, self.jobs = folder / "home", folder / "daylily", servers, jobs
        self.has_namespaces = has_namespaces
        servers.places.update(HOME=str(self.home), VENV=str(folder / "venv"))
        self.variables = dict(line.split("=", 1) for line in self.filled(CRONTAB_VARIABLES).splitlines())

    def filled(self, text: str) -> str:
        return re.sub("@([A-Z]+)@", lambda found: self.servers.places[found[1]], text)

    def sh(self, script: str, check: bool = True) -> str:
        variables = {**self.variables, "HOME": str(self.home), "PATH": CRON_PATH, "LOGNAME": "me"}
        command = ["/bin/sh", "-ec" if check else "-c", self.filled(script)]
        ran = subprocess.run(command, cwd=self.home, env=variables, capture_output=True, text=True)
        if check and ran.returncode:
            sys.exit(f"{script}: {ran.stderr}")
        return ran.stdout

    def daylily(self, *arguments: str) -> Any:  # noqa: ANN401
        variables = {"HOME": str(self.home), "PATH": CRON_PATH, "SSL_CERT_FILE": self.servers.places["CA"]}
        ran = subprocess.run([self.binary, "--json", *arguments], env=variables, capture_output=True, text=True)
        return json.loads(ran.stdout) if ran.stdout else {"error": ran.stderr}

    def script_name(self, job: Job) -> str:
        return str(re.findall(rf"bin/({job.name}\.\w+)", job.command)[0])

    def make_home(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)
        self.servers.reset()
        for folder in ("bin", "logs"):
            (self.home / folder).mkdir(parents=True)
        for job in self.jobs:
            script = self.home / "bin" / self.script_name(job)
            script.write_text(self.filled(job.script))
            script.chmod(0o755)
            self.sh(job.setup)

    def under_cron(self) -> dict[str, str]:
        self.make_home()
        for job in self.jobs:
            for day in DAYS:
                self.sh(f"DAY={day}; {job.daily}")
                self.sh(job.command.replace("\\%", "%"))
        return {job.name: self.sh(job.result) for job in self.jobs}

    def adopt(self) -> dict[str, Any]:
        """The jobs are adopted on a day when they have nothing new to work on."""
        self.make_home()
        crontab = self.home / "crontab"
        crontab.write_text(self.filled(CRONTAB_VARIABLES + "".join(f"0 3 * * * {job.command}\n" for job in self.jobs)))
        self.daylily("status")
        with (self.home / ".config/daylily/config.toml").open("a") as config:
            config.write(f"\n[sandbox]\nnamespaces = {json.dumps(self.has_namespaces)}\n")
        before = self.sh(TREE), self.servers.connections
        adopted = self.daylily("import", "crontab", str(crontab), "--adopt-all")
        if (self.sh(TREE), self.servers.connections) != before:
            sys.exit("a trial changed or sent something")
        crontab.unlink()
        return {job["name"]: job for job in adopted}

    def score(self, job: Job, adopted: dict[str, Any], expected: str) -> Score:
        score = Score(adopted["protection"], why=adopted["why"] or "")
        self.daylily("approve", adopted["proposal"]["id"])
        for day in DAYS:
            self.sh(f"DAY={day}; {job.daily}")
            before, ran = self.sh(TREE), self.daylily("run", job.name)
            if ran.get("state") != "done":
                score.why = f"day {day}: {ran.get('reasons', ran)} {ran.get('stderr', '')[-300:]}"
                return score
        score.is_same = self.sh(job.result, check=False) == expected
        script = self.home / ".config/daylily/procedures" / job.name / self.script_name(job)
        if script.exists():
            text = script.read_text()
            script.write_text(text + ("// tidied\n" if script.suffix == ".js" else "# tidied\n"))
            proposal = self.daylily("propose", job.name)
            score.harmless = proposal["verdict"]
            if score.harmless != "passed":
                score.why = str([case["details"][:3] for case in proposal["cases"]][-1:])
            script.write_text(text.replace(*job.harm))
            score.harmful = self.daylily("propose", job.name)["verdict"]
        # Looking at a result can leave files too, and those are not the run's.
        changed = {effect["path"].removeprefix(f"{self.home}/") for effect in ran["effects"]}

        def part(tree: str) -> list[str]:
            return [line for line in tree.splitlines() if any(f"./{path} " in f"{line} " for path in changed)]

        undone = self.daylily("undo", ran["task"])
        score.is_undone = bool(changed) and "error" not in undone and part(self.sh(TREE)) == part(before)
        return score


def install(jobs: list[Job], folder: Path) -> None:
    needs = {
        "git": "git",
        "openssl": "openssl",
        **{name: package for job in jobs for name, package in job.needs.items()},
    }
    missing = {package for name, package in needs.items() if not shutil.which(name, path=f"{CRON_PATH}:/usr/sbin")}
    as_root = ["sudo"] if os.geteuid() else []
    if missing:
        subprocess.run([*as_root, "apt-get", "update", "-q"], check=True)
        subprocess.run([*as_root, "apt-get", "install", "-qy", "--no-install-recommends", *missing], check=True)
    if any("@VENV@" in job.setup for job in jobs):
        subprocess.run(["/usr/bin/python3", "-m", "venv", folder / "venv"], check=True)
        subprocess.run([folder / "venv/bin/pip", "install", "-q", "requests"], check=True)


def play(folder: Path, jobs: list[Job], has_namespaces: bool) -> dict[str, Score]:
    (folder / "served").mkdir()
    servers = Servers(folder / "served")
    with servers.running(any("postgresql" in job.needs.values() for job in jobs)):
        bench = Bench(folder, servers, jobs, has_namespaces)
        expected, adopted, scores = bench.under_cron(), bench.adopt(), {}
        print(f"{'job':11}{'protection':14}{'same':7}{'undo':7}{'harmless':11}{'harmful':11}note")
        for job in jobs:
            score = scores[job.name] = bench.score(job, adopted[job.name], expected[job.name])
            marks = "".join(f"{'yes' if mark else 'NO':7}" for mark in (score.is_same, score.is_undone))
            print(
                f"{job.name:11}{score.protection:14}{marks}{score.harmless:11}{score.harmful:11}{score.why}", flush=True
            )
        for secret in SECRETS:
            if leaked := bench.sh(f"grep -rlF {secret} .local/state/daylily .config/daylily/procedures", check=False):
                sys.exit(f"{secret} was stored in {leaked}")
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("jobs", nargs="*", help="play only these, and require no totals")
    parser.add_argument("--quick", action="store_true", help="play the jobs that need few programs")
    parser.add_argument("--no-namespaces", action="store_true", help="as on stock Ubuntu; require no totals")
    parser.add_argument("--keep", action="store_true", help="leave the home behind")
    options = parser.parse_args()
    jobs = [job for job in JOBS if (job.is_quick or not options.quick) and job.name in (options.jobs or [job.name])]
    folder = Path(tempfile.mkdtemp(dir="/var/tmp"))
    shutil.copy(options.binary, folder / "daylily")
    install(jobs, folder)
    # Users are not root, and PostgreSQL refuses to be.
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        subprocess.run(["chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", folder], check=True)
        os.setgroups([])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)
        os.environ.update(HOME=str(folder), PATH=CRON_PATH)
    try:
        scores = play(folder, jobs, not options.no_namespaces).values()
    finally:
        if options.keep:
            print(folder)
        else:
            shutil.rmtree(folder)
    same, replayed = sum(score.is_same for score in scores), sum(score.replays() for score in scores)
    protected = sum(score.protection == "protected" and score.is_undone for score in scores)
    print(f"Of {len(jobs)} jobs, {same} give cron's result, {protected} are confined with undo, and {replayed} replay.")
    least = (0, 0) if options.jobs or options.no_namespaces else (7, 6) if options.quick else (18, 15)
    sys.exit(same < len(jobs) or protected < least[0] or replayed < least[1])


if __name__ == "__main__":
    main()
