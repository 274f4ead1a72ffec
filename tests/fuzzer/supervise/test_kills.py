"""Whatever ends a run, nothing that it has reported is lost."""

import json
import random
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image

from tests.support import cli
from tests.support.cli import fuzz_digits, read_log, read_until, start_digits

FLAGS = {"linf": 48, "max_per_bucket": 2, "threads": 2}


def assert_whole(files):
    for file in files:
        with Image.open(file) as image:
            image.verify()


def counters():
    """As a person who looks at the folder sees them."""
    record = json.loads(Path("found/.campaign.json").read_text())
    return [record[key] for key in ("runs", "seconds", "findings", "buckets", "seeds_split")]


def test_a_hundred_kills_at_random_moments():
    rng = random.Random(1)
    fuzz_digits("work", **FLAGS, runs=300)
    announced, checked, stored, said = [], set(), counters(), [0] * 4
    for kill in range(100):
        with start_digits("work", **FLAGS, seed=kill + 1) as process:
            # Start-up gets a third of the kills, and a few come late enough for a status line.
            text = read_until(process, "INFO: Seed" if kill % 3 == 0 else "INITED")
            time.sleep(rng.uniform(0, 1.5 if kill % 10 == 1 else 0.1))
            process.kill()
            text += process.stderr.read()
        assert "ERROR" not in text and "WARNING" not in text, text
        announced += re.findall(r"Test unit written to found/(\S+)", text)
        files = {*Path("work").glob("*.png"), *Path("found").glob("*.png")}
        assert_whole(files - checked)
        checked = files
        assert all(now >= before for now, before in zip(counters(), stored, strict=True))
        stored = counters()
        for line in re.findall(r"ft: (\d+) .*findings: (\d+) .*split: (\d+).* total: (\d+)", text):
            assert all(int(now) >= before for now, before in zip(line, said, strict=True)), text
            said = list(map(int, line))

    assert fuzz_digits("work", **FLAGS, runs=1).code == 77
    logged = [line["artifact"] for line in read_log()]
    assert len({(line["seed"], line["bucket"]) for line in read_log()}) == len(logged)
    assert set(logged) >= set(announced) and len(announced) == len(set(announced)) > 50
    replay = cli.fuzz(*(f"found/{name}" for name in logged), models=[cli.ORIGINAL, cli.RETRAINED])
    assert f"differ on {len(logged):,} of {len(logged):,}" in replay.text
    assert not list(Path().rglob("*.tmp"))


def on_a_disk(options, script):
    """Runs a shell script in a mount namespace of its own, with a small disk at disk/."""
    Path("disk").mkdir(exist_ok=True)
    words = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o {options} none disk"
    if subprocess.run([*words, mount], capture_output=True).returncode != 0:
        pytest.skip("needs mount namespaces")
    done = subprocess.run([*words, f"{mount}; {script}"], capture_output=True, text=True)
    return cli.Run(done.returncode, done.stderr)


def campaign(corpus, prefix):
    flags = {"models": [cli.ORIGINAL, cli.RETRAINED], "seed_inputs": cli.DIGITS, "runs": 30000}
    return shlex.join(cli.command(corpus, **flags, linf=48, artifact_prefix=prefix))


@pytest.mark.parametrize(("corpus", "found"), [("disk/work", "found"), ("work", "disk/found")])
def test_a_full_disk_is_an_error_that_leaves_no_part_and_the_run_resumes(corpus, found):
    script = f"{campaign(corpus, found + '/')}; code=$?; cp -r disk copy; exit $code"
    run = on_a_disk("size=160k", script)
    run.assert_refused("disk/", "No space left")
    Path("disk").rmdir()
    Path("copy").rename("disk")
    assert_whole(Path().rglob("*.png"))
    assert not list(Path().rglob("*.tmp"))
    logged = {f"{found}/{line['artifact']}" for line in read_log(found)}
    assert logged >= set(re.findall(r"Test unit written to (\S+)", run.text))
    assert fuzz_digits(corpus, artifact_prefix=found + "/", linf=48, runs=20000).code == 77


@pytest.mark.parametrize(("corpus", "prefix"), [("disk", "found/"), ("work", "disk/")])
def test_a_read_only_folder_is_refused_before_the_search(corpus, prefix):
    run = on_a_disk("ro", campaign(corpus, prefix))
    run.assert_refused("disk", "Read-only")
    assert "INITED" not in run.text
