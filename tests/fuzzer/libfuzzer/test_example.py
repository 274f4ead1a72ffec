"""The example with instrumented pre-processing, built against the installed package."""

import re
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import maximum_filter

from tests.fuzzer.libfuzzer.running import MODELS, libfuzz, libfuzz_digits, needs_libfuzzer
from tests.support import cli, networks
from tests.support.examples import build_example


@needs_libfuzzer
def test_a_users_preprocessing_is_judged_with_the_models_and_its_overflow_is_found():
    program = build_example("example-libfuzzer") / "despeckle-fuzz"
    run = libfuzz_digits("work", "-runs=600", program=program, keep_going=1)
    assert run.code == 77 and re.search(r"DONE +cov: \d\d+ ft", run.text), run.text
    assert "LeakSanitizer" not in run.text
    for line in cli.mutants():
        pixels = np.asarray(Image.open(f"found/{line['artifact']}"))
        seen = pixels, pixels * (maximum_filter(pixels, 3) >= 128)
        answers = map(networks.run, MODELS, (one[None, None] / 255 for one in seen))
        assert [answer.argmax() for answer in answers] == line["labels"]
    assert libfuzz(f"found/{line['artifact']}", program=program, models=MODELS).code == 77

    run = libfuzz_digits("work", "-runs=20000", program=program, keep_going=1, constraint="occl")
    assert "AddressSanitizer: heap-buffer-overflow" in run.text
    crash = Path(re.findall(r"Test unit written to (\S+)", run.text)[-1])
    assert np.asarray(Image.open(crash))[0].max() >= 128
    assert "heap-buffer-overflow" in libfuzz(crash, program=program, models=MODELS).text


@needs_libfuzzer
def test_a_users_leak_is_reported_and_a_runtimes_is_not():
    def add_leak(source):
        file = source / "despeckle.cc"
        leak = "  static char* volatile lost;\n  lost = new char[77];\n"
        file.write_text(file.read_text().replace("  const bool grey", leak + "  const bool grey"))

    program = build_example("example-libfuzzer", add_leak) / "despeckle-fuzz"
    # A stale pointer on the stack hides a leak by chance. Without stacks all show, and so do the
    # live variables of libFuzzer's callers.
    strict = {"LSAN_OPTIONS": "use_stacks=0:use_registers=0"}
    run = libfuzz_digits("work", "-runs=600", program=program, keep_going=1, env=strict)
    leaks = re.findall(r"^Direct leak of .*?\n\n", run.text, re.M | re.S)
    assert any("BeforeModel" in leak for leak in leaks), run.text
    assert [leak for leak in leaks if re.search("libonnxruntime|libtorch|libc10", leak)] == []
