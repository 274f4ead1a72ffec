"""Sounds as seeds, and the models that hear them."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.cli import fuzz, mutants, read_log
from tests.support.twins import verdict
from tests.support.whole_models import beeps, clips, listener, read_wav, write_wav

# The loud beep of the seeds has a mean size of 0.48 * 2 / pi = 0.306.
NEAR = {"a.onnx": 0.307, "b.onnx": 0.33}


def campaign(seeds=None, borders=NEAR, transcribes=True, **flags):
    models = [listener(name, border, transcribes) for name, border in borders.items()]
    usual = {"runs": 400, "artifact_prefix": "found/"}
    return fuzz("work", seeds or clips(), models=models, **usual | flags)


def test_noise_keeps_its_ratio_and_gives_two_transcripts():
    run = campaign(snr=25)
    assert (run.stat("seeds_differing"), run.stat("seeds_split")) == (0, 2)
    for line in mutants():
        seed, found = read_wav(f"clips/{line['seed']}"), read_wav(f"found/{line['artifact']}")
        assert 10 * np.log10(np.sum(seed**2) / np.sum((found - seed) ** 2)) >= 25
        assert "B" in line["answers"][0]
        assert "B" not in line["answers"][1]
    replay = fuzz(f"found/{line['artifact']}", models=list(NEAR))
    assert replay.code == 77
    assert "noise at an SNR of" in replay.text
    assert "CAUSE: b.onnx head" in fuzz("found/", explain=1).text


@pytest.mark.parametrize("transcribes", [True, False])
def test_a_change_of_gain_is_found_and_minimised(transcribes):
    campaign(gain=2, transcribes=transcribes)
    line = mutants()[0]
    assert line["changes"][0].startswith("gain +0.")
    flags = {"models": list(NEAR), "minimize_crash": 1, "exact_artifact_path": "least.wav"}
    fuzz(f"found/{line['artifact']}", **flags)
    assert fuzz("least.wav", models=list(NEAR)).code == 77
    seed = read_wav(f"clips/{line['seed']}")
    assert 1 < np.abs(read_wav("least.wav")).max() / np.abs(seed).max() < 1.08


def test_equal_models_are_healthy_and_a_campaign_resumes():
    same = {"a.onnx": 0.3, "b.onnx": 0.3}
    assert verdict(campaign(borders=same)) == "healthy"
    assert list(Path("work").glob("*.wav"))
    assert "a CTC transcript" in fuzz(models="a.onnx", inspect=1).text
    assert fuzz("work", models=list(same), runs=50).code == 0


def test_a_seed_is_resampled_to_the_models_rate():
    write_wav("fast.wav", beeps([0, 0.2, 0, 0.48, 0], 44100), 44100)
    clips()
    campaign("fast.wav", {"a.onnx": 0.25, "b.onnx": 0.4}, runs=1, seed_inputs="fast.wav")
    [line] = [one for one in read_log() if one["kind"] == "seed"]
    found = read_wav(f"found/{line['artifact']}")
    assert np.abs(found - beeps([0, 0.2, 0, 0.48, 0])).mean() < 20


def test_bad_sounds_are_refused():
    write_wav("stereo.wav", np.zeros(8000), channels=2)
    write_wav("long.wav", np.zeros(8000 * 61), 8000)
    write_wav("short.wav", np.zeros(100))
    Path("cut.wav").write_bytes(Path(clips(), "0.wav").read_bytes()[:5000])
    Path("junk.flac").write_bytes(b"fLaC" + bytes(100))
    models = [listener("a.onnx"), listener("b.onnx")]
    for name, cause in {
        "stereo.wav": "2 channels",
        "long.wav": "longer than 60",
        "short.wav": "shorter",
        "cut.wav": "damaged",
        "junk.flac": "damaged",
    }.items():
        fuzz(models=models, seed_inputs=name).assert_refused(name, cause)
