"""Several processes on one campaign, and what shows of them."""

import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import fuzz, fuzz_digits, mutants, read_log, read_until, start_digits
from tests.support.paths import ROOT


def assert_nothing_is_logged_twice():
    assert len({(line["seed"], line["bucket"]) for line in read_log()}) == len(read_log()) > 5


def test_shards_divide_the_seeds_and_a_report_spans_them():
    shards = [start_digits("work", shard=f"{i}/3", runs=4000, linf=32) for i in range(3)]
    for shard in shards:
        shard.communicate()
    assert [shard.returncode for shard in shards] == [77] * 3
    assert_nothing_is_logged_twice()
    for index in range(3):
        log = Path(f"found/findings.{index}.jsonl").read_text()
        own = [line for line in mutants() if line["artifact"] in log]
        assert {int(line["seed_hash"], 16) % 3 for line in own} == {index}
    whole = fuzz_digits("work", runs=1, linf=32)
    assert (whole.code, whole.stat("findings")) == (77, len(mutants()))
    assert whole.stat("total_executed_units") == 12000 + whole.stat("number_of_executed_units")
    assert f"{len(read_log())} findings" in fuzz("found", report="report.html").text


def test_two_plain_runs_at_once_take_up_each_others_entries():
    with start_digits("work", reload=0.1, strategy="random", linf=2, max_total_time=60) as first:
        read_until(first, "INITED")
        second = fuzz_digits("work", linf=2, runs=20000)
        while int(read_until(first, " ft: ").split(" ft: ")[1].split()[0]) < 0.995 * second.stat(
            "features"
        ):
            pass
        first.terminate()
        first.communicate()
    assert "another process is writing" in second.text


def test_a_shard_that_runs_already_is_refused_and_status_shows_each_ones_state():
    fuzz_digits("work", shard="0/3")
    with start_digits("work", shard="1/3") as running, start_digits("work", shard="2/3") as killed:
        read_until(running, "INITED")
        read_until(killed, "INITED")
        killed.kill()
        killed.wait()
        fuzz_digits("work", shard="1/3").assert_refused("the same -shard")
        text = fuzz("work", status=1).text
        running.terminate()
        running.communicate()
    rows = [line.split()[:2] for line in text.splitlines() if "/3 " in line]
    assert rows == [["2/3", "dead"], ["0/3", "done"], ["1/3", "running"]]
    assert "findings in" in fuzz("found", status=1).text
    fuzz("elsewhere", status=1).assert_refused("elsewhere")


@pytest.mark.parametrize(
    "mode", [{"fork": 2, "runs": 8000}, {"jobs": 4, "workers": 2, "runs": 2000}]
)
def test_workers_fill_one_corpus(mode):
    run = fuzz_digits("work", linf=32, threads=1, report="report.html", **mode)
    assert run.code == 77, run.text
    assert_nothing_is_logged_twice()
    assert fuzz("work", status=1).text.splitlines()[1].startswith("8,000 runs")
    logs = [log.read_text() for log in Path().glob("fuzz-*.log")]
    assert len(logs) == mode.get("jobs", 0)
    assert "".join([run.text, *logs]).count("Test unit written") == len(mutants())
    assert Path("report.html").exists()


@pytest.mark.parametrize("mode", [{"fork": 2}, {"jobs": 2, "workers": 2}])
def test_bad_input_ends_all_workers(mode):
    assert fuzz_digits("work", models=["missing.onnx"], **mode).code == 1


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 72), (signal.SIGUSR1, 77)])
def test_a_signal_to_the_supervisor_ends_its_workers_in_good_order(number, code):
    with start_digits("work", fork=2, linf=32) as process:
        read_until(process, "pulse")
        process.send_signal(number)
        assert "DONE" in process.communicate()[1]
    assert process.returncode == code
    assert fuzz("work", status=1).text.endswith("2 shards: 2 done\n")


def test_the_files_for_afls_tools_follow_the_run():
    first = fuzz_digits("work")
    plot = Path("work/.dxp/plot_data").read_text()
    second = fuzz_digits("work")
    lines = Path("work/.dxp/fuzzer_stats").read_text().splitlines()
    stats = {key.strip(): value for key, value in (line.split(": ", 1) for line in lines)}
    assert (int(stats["execs_done"]), int(stats["edges_found"])) == (6000, second.stat("features"))
    assert Path("work/.dxp/plot_data").read_text().startswith(plot)
    header, last = plot.splitlines()[0][2:].split(", "), plot.splitlines()[-1].split(", ")
    assert int(dict(zip(header, last, strict=True))["findings"]) == first.stat("findings")


def test_slurms_scripts_refuse_a_bad_command_line():
    done = subprocess.run([ROOT / "scripts/slurm/submit.sh", "0"], capture_output=True, text=True)
    assert (done.returncode, "submit.sh SHARDS" in done.stderr) == (1, True)
