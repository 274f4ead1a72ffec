"""Whether memory, disk and speed level off, and how start-up grows with the seeds."""

import json
import re
import subprocess
import time
from pathlib import Path

from scripts.bench import common
from scripts.bench.common import DIGITS, LENETS, TRAINING_DIGITS, scratch, spread


def soak(_: int) -> None:
    """Twenty minutes on one thread. Each figure is for the minute that ends there."""
    flags = {"models": LENETS, "seed_inputs": DIGITS, "threads": 1, "artifact_prefix": "found/"}
    with scratch() as folder:
        words = common.command("work", **flags, max_total_time=1205)
        size = ["du", "-sm", "--apparent-size", str(folder)]
        with subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL) as process:
            start, before = time.monotonic(), (0.0, 0.0)
            for minute in range(1, 21):
                time.sleep(start + 60 * minute - time.monotonic())
                record = json.loads((folder / "found/.campaign.json").read_text())
                now = record["seconds"], record["runs"]
                speed = (now[1] - before[1]) / (now[0] - before[0])
                before = now
                status = Path(f"/proc/{process.pid}/status").read_text()
                memory = int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) >> 10
                disk = int(subprocess.run(size, capture_output=True, check=False).stdout.split()[0])
                print(
                    f"{minute} min: {memory} MB, {speed:,.0f} exec/s, {disk} MB on disk", flush=True
                )


def startup(trials: int) -> None:
    for count in (6000, 60000):
        flags = {"models": LENETS, "seed_inputs": TRAINING_DIGITS, "max_seeds": count, "runs": 1}
        runs = [common.fuzz_once(**flags) for _ in range(trials)]
        memory = spread([run.stat("peak_rss_mb") for run in runs])
        print(f"{count:,} seeds: {spread([run.seconds for run in runs], 2)} s, {memory} MB")
