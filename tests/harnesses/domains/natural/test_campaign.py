import json
from pathlib import Path

from PIL import Image

from tests.support.cli import ORIGINAL, RETRAINED, fuzz, fuzz_digits, mutants


def amounts(file):
    """The percentages that a file's origin records."""
    with Image.open(file) as image:
        (origin,) = (data for kind, data, *_ in image.private_chunks if kind == b"dxPO")
    return [ticks / 100 for ticks in json.loads(origin.split(b"\n")[0])["parameters"][1:]]


def test_a_natural_campaign_resumes_inside_its_bound_and_not_inside_a_smaller_one():
    assert fuzz_digits("work", constraint="natural", natural=80).code == 77
    resumed = fuzz_digits("work", constraint="natural", natural=80, seed=2, runs=5000)
    assert "beyond this run's budget" not in resumed.text

    findings = [Path("found", line["artifact"]) for line in mutants()]
    files = [*findings, *Path("work").glob("*.png")]
    assert max(abs(amount) for file in files for amount in amounts(file)) == 80
    replay = fuzz(*findings, models=[ORIGINAL, RETRAINED])
    assert f"differ on {len(findings)} of {len(findings)}" in replay.text

    smaller = fuzz_digits("work", constraint="natural", natural=10, runs=1)
    assert "beyond this run's budget" in smaller.text
