"""Compares models: lays them and the seeds out as files, runs the command, and reads its result."""

import hashlib
import json
import os
import shlex
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .models import Model, as_onnx, is_path, lay_out, name_of
from .preprocess import write_config
from .process import InputError, Run, as_flags, run_command
from .result import Finding, ModelVerdict, Result
from .seeds import Seeds, read_input, write_labels, write_seeds

USUAL_SECONDS = 30
FAILED, INTERRUPTED = 77, 72
LIMITS = {"max_total_time", "runs", "stop_on_plateau", "stop_on_coverage", "stop_file", "cycles"}
# The flags that decide what a finding is, and so are needed to judge one again.
OF_A_REPLAY = {"harness", "preprocess", "features", "scale", "mean", "std", "oracle", "tolerance"}
OF_A_REPLAY |= {"top_k", "min_margin", "confidence", "tokenizer", "sample_rate", "device"}
TAKEN = {
    "models": "give the models first",
    "seed_inputs": "use seeds=",
    "artifact_prefix": "use folder=",
    "exact_artifact_path": "use Finding.save",
    "error_exitcode": "read Result.passed",
    "jobs": "use fork=",
    "mend": "use Result.mend",
}
OTHER_COMMANDS = (
    "completion demo gate help init_harness inspect man_page merge minimize_crash status"
)
TAKEN |= dict.fromkeys([*OTHER_COMMANDS.split(), "version"], "run the dxp-fuzz command for it")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dxp-fuzz-") as folder:
        yield Path(folder)


def keep(file: Path, folder: Path) -> Path:
    """Copies a file that a later replay needs. A name by its content overwrites nothing else."""
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:12]
    copy = folder / f"{file.stem}-{digest}{file.suffix}"
    folder.mkdir(parents=True, exist_ok=True)
    if not copy.exists():
        os.replace(shutil.copy(file, folder / f".{copy.name}.tmp"), copy)
    return copy


@dataclass
class Comparison:
    """The models, with the settings that judge an input."""

    models: Sequence[Model]
    flags: Mapping[str, Any]
    written: Mapping[str, tuple[str, bytes]]  # For some further flags, a file's name and content.
    input_type: str
    progress: bool | None

    def run(self, paths: Sequence[Path], flags: Mapping[str, Any], scratch: Path) -> Run:
        files = self.write_files(scratch)
        with lay_out(self.models, scratch, self.input_type) as (words, in_memory):
            settings = {**self.flags, **files, "models": words, **flags}
            run = run_command(paths, settings, in_memory, scratch, self.progress)
        # The user knows nothing of this folder.
        run.lines = [line.replace(f"{scratch}/", "") for line in run.lines]
        return run

    def write_files(self, folder: Path) -> dict[str, Path]:
        for name, content in self.written.values():
            (folder / name).write_bytes(content)
        return {flag: folder / name for flag, (name, _) in self.written.items()}

    def fingerprint(self) -> str:
        judged_by = {name: value for name, value in self.flags.items() if name != "device"}
        parts = [[model.fingerprint() for model in self.models], as_flags(judged_by), self.written]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]

    def report(self, artifacts: Mapping[str, bytes], fingerprint: str) -> str:
        if fingerprint != self.fingerprint():
            raise InputError("a model has changed since this campaign. Compare them again.")
        if not artifacts:
            raise InputError("runs=0 and mend keep nothing to report on. Compare with runs=1.")
        with scratch_folder() as scratch:
            (scratch / "findings").mkdir()
            for name, content in artifacts.items():
                (scratch / "findings" / name).write_bytes(content)
            run = self.run([scratch / "findings"], {"report": scratch / "report.html"}, scratch)
            if run.code != 0:
                raise run.error()
            return (scratch / "report.html").read_text(encoding="utf-8")

    def replay_command(self, artifact: Path) -> str:
        """What the settings need is written beside the artifact."""
        flags = {**self.flags, **self.write_files(artifact.parent)}
        if all(is_path(model.source) for model in self.models):
            with lay_out(self.models, Path(), self.input_type) as (words, _):
                return shlex.join(
                    ["dxp-fuzz", str(artifact), *as_flags({"models": words, **flags})]
                )
        arguments = [repr(str(artifact))]
        arguments += [
            repr(str(one.source)) if is_path(one.source) else "MODEL" for one in self.models
        ]
        arguments += ["{}={!r}".format(*flag[1:].split("=", 1)) for flag in as_flags(flags)]
        return f"dxp_fuzz.replay({', '.join(arguments)})"


def read_log(folder: Path) -> list[dict[str, Any]]:
    """A last line without its end is torn, and the next campaign cuts it off."""
    logs = sorted(folder.glob("findings*.jsonl"))
    lines = (line for log in logs for line in log.read_bytes().split(b"\n")[:-1])
    return [json.loads(line) for line in lines if line.strip()]


def findings_of(
    lines: list[dict[str, Any]],
    files: Mapping[str, bytes],
    folder: Path | None,
    seeds: Seeds,
    comparison: Comparison,
) -> list[Finding]:
    # An input that changes no answer, or that the user had before, says least.
    lines.sort(key=lambda line: (line["kind"] == "layer", line["kind"] == "seed", -line["margin"]))
    return [
        Finding(
            name,
            line["kind"],
            line["seed"],
            line["labels"],
            line["margin"],
            folder and folder / name,
            line,
            files[name],
            lambda name, content: seeds.restore(read_input(name, content)),
            comparison,
        )
        for line in lines
        if (name := line["artifact"]) in files
    ]


def summary_of(run: Run, replayable: bool) -> str:
    start = next(i for i, line in enumerate(run.lines) if line.startswith("VERDICT: "))
    lines = run.lines[start:]
    return "\n".join(one for one in lines if replayable or not one.startswith("  Replay")).strip()


def prepare(
    models: Sequence[Any], flags: dict[str, Any], seeds: Seeds, scratch: Path, progress: bool | None
) -> Comparison:
    """Moves the flags that judge an input out of `flags`."""
    for name in TAKEN.keys() & flags.keys():
        raise TypeError(f"{name} is no argument here; {TAKEN[name]}.")
    flags |= seeds.flags
    flags["preprocess"] = write_config(flags.get("preprocess"), scratch)
    tokenizer = flags.get("tokenizer")
    if tokenizer is not None and not is_path(tokenizer):
        flags["tokenizer"] = scratch / "tokenizer.json"
        getattr(tokenizer, "backend_tokenizer", tokenizer).save(str(flags["tokenizer"]))
    own = {name: flags.pop(name) for name in sorted(OF_A_REPLAY & flags.keys())}
    ours = [
        name for name, value in own.items() if isinstance(value, Path) and value.parent == scratch
    ]
    written = {name: (own[name].name, own.pop(name).read_bytes()) for name in ours}
    wrapped = [model if isinstance(model, Model) else Model(model) for model in models]
    return Comparison(wrapped, own, written, seeds.input_type, progress)


def compare(
    reference: Any,
    *twins: Any,
    seeds: Any,
    seconds: float | None = None,
    labels: Any = None,
    preprocess: Any = None,
    folder: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **flags: Any,
) -> Result:
    """Checks each twin against the reference, on the seeds and on inputs near them.

    Args:
        reference, twins: Each is a path, a torch.nn.Module, an onnx.ModelProto, an
            InferenceSession, a callable that takes a batch, or one of these in a `Model`.
        seeds: Real inputs: a path, an array, a tensor, a DataFrame, a list of images or of paths,
            a Dataset or a DataLoader; sentences, with `tokenizer`; sounds, with `sample_rate`; or
            a dictionary with an array for each input. Images are uint8; floats are taken in their
            own units.
        seconds: How long to run. The default is 30, unless a flag such as `runs` sets a limit.
        labels: The seeds' true classes, or a path. The default is those that a loader gives, and
            False leaves them out.
        preprocess: For images: a timm config, a Hugging Face image processor or its file, or a
            torchvision transform.
        folder: Keeps the corpus and the findings, so that a later call goes on from them. Without
            it, no file remains.
        progress: Whether to show a bar. The default is to show one on a terminal or in a notebook.
        flags: Any flag of the command, such as `mean`, `std`, `linf` or `runs`.

    Raises:
        InputError: A model, the seeds or a setting cannot be used.
    """
    if not twins:
        raise TypeError("compare needs a reference and at least one model to compare with it.")
    if seconds is not None and not seconds > 0:
        raise InputError("seconds must be above 0. runs=0 judges the seeds without a search.")
    flags = {name: value for name, value in flags.items() if value is not None}
    if seconds or not LIMITS & flags.keys():
        flags["max_total_time"] = seconds or USUAL_SECONDS
    return Campaign([reference, *twins], seeds, labels, preprocess, folder, progress, flags).run()


@dataclass
class Campaign:
    """The arguments of `compare`."""

    models: Sequence[Any]
    seeds: Any
    labels: Any
    preprocess: Any
    folder: str | os.PathLike[str] | None
    progress: bool | None
    flags: Mapping[str, Any]

    def run(self, mended: Path | None = None, earlier: Mapping[str, bytes] | None = None) -> Result:
        """With `mended`, it writes that file, and knows the files of an `earlier` run."""
        flags, labels, folder = dict(self.flags), self.labels, self.folder
        with scratch_folder() as scratch:
            given = write_seeds(self.seeds, scratch, flags)
            flags["labels"] = write_labels(given.labels if labels is None else labels, scratch)
            flags["preprocess"] = self.preprocess
            comparison = prepare(self.models, flags, given, scratch, self.progress)
            home = scratch if folder is None else Path(folder)
            if folder is not None:
                files = comparison.write_files(scratch).items()
                kept = {flag: keep(file, home / "settings") for flag, file in files}
                comparison = replace(comparison, flags={**comparison.flags, **kept}, written={})
            # Findings belong to their models, so those of a mended one get a folder of their own.
            fingerprint = comparison.fingerprint()
            found = home / ("findings" if folder is None else f"findings-{fingerprint}")
            for name, content in (earlier or {}).items():
                found.mkdir(exist_ok=True)
                (found / name).write_bytes(content)
            flags |= {"artifact_prefix": f"{found}/", "mend": mended}
            run = comparison.run([home / "corpus", *given.folders], flags, scratch)
            if run.code == INTERRUPTED:
                raise RuntimeError("a signal has stopped the campaign.")
            if not run.verdicts or (run.code == 1 and run.said("ERROR: ")):
                error = run.error()
                if labels is None and given.labels is not None and "labels.npy" in str(error):
                    error.add_note("The labels came with the seeds. labels=False leaves them out.")
                raise error
            stored = [] if mended else [file for file in found.glob("*") if file.is_file()]
            artifacts = {file.name: file.read_bytes() for file in stored}
            lines = read_log(found)
        for warning in run.said("WARNING: "):
            warnings.warn(warning, stacklevel=3)
        replayable = folder is not None and all(is_path(one.source) for one in comparison.models)
        return Result(
            [ModelVerdict.read(fields) for fields in run.verdicts.values()],
            findings_of(lines, artifacts, None if folder is None else found, given, comparison),
            run.code == 0,
            run.runs,
            summary_of(run, replayable),
            "\n".join(run.lines),
            lambda: comparison.report(artifacts, fingerprint),
            comparison.replay_command,
            lambda file, seconds: self.mend(comparison.models, artifacts, file, seconds),
            mended,
        )

    def mend(
        self,
        models: Sequence[Model],
        artifacts: Mapping[str, bytes],
        file: str | os.PathLike[str] | None,
        seconds: float | None,
    ) -> Result:
        if len(models) != 2:
            raise InputError("only one twin can be mended at a time. Compare it alone first.")
        if seconds is not None and not seconds > 0:
            raise InputError("seconds must be above 0.")
        twin = models[1]
        stem = Path(twin.source).stem if is_path(twin.source) else name_of(twin, [])
        dropped = LIMITS | {"fork", "explain", "report", "export"}
        flags = {name: value for name, value in self.flags.items() if name not in dropped}
        flags["max_total_time"] = seconds
        campaign = replace(self, models=[as_onnx(one) for one in models], folder=None, flags=flags)
        return campaign.run(Path(file or f"{stem}-mended.onnx"), artifacts)


def replay(finding: Finding | str | os.PathLike[str], *models: Any, **flags: Any) -> bool:
    """Whether a finding still holds for these models. It takes the flags of `compare`.

    A Finding brings the settings that it was found with, and a path does not.
    """
    with scratch_folder() as scratch:
        given = Seeds()
        if isinstance(finding, Finding):
            before: Comparison = finding._settings
            flags = {**before.flags, **before.write_files(scratch), **flags}
            given.input_type = before.input_type
        comparison = prepare(models, flags, given, scratch, progress=False)
        path = finding.save(scratch) if isinstance(finding, Finding) else Path(finding)
        if not path.is_file():
            raise InputError(f"{path} is no finding's file.")
        run = comparison.run([path], flags, scratch)
    if run.code not in (0, FAILED):
        raise run.error()
    return run.code == FAILED
