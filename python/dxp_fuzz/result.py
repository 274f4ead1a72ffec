"""What a campaign has found out."""

import html
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

Word = Literal["healthy", "agrees", "unknown", "lossy", "different", "faulty"]
FROM_BEST: list[Word] = ["healthy", "agrees", "unknown", "lossy", "different", "faulty"]


@dataclass(frozen=True)
class Cause:
    """A place where a model goes wrong. `layer` and `node` are empty if they are not known."""

    model: str
    layer: str
    neuron: int | None
    node: str
    kind: str  # "layer", "node", "loss", "runtime", "shape" or "failure".
    explanation: str
    artifact: str  # The name of a finding that shows it, or "".


@dataclass(frozen=True)
class ModelVerdict:
    """How one model compares with the reference."""

    model: str
    verdict: Word
    sentence: str
    causes: list[Cause]
    seeds: int
    agreement: float | None  # The share of the untouched seeds that keep their answer.
    agreement_interval: tuple[float, float]  # With 95% confidence.
    accuracy: float | None  # On the seeds that have a label.
    reference_accuracy: float | None
    layers: list[dict[str, Any]] = field(repr=False)  # As docs/formats.md lists them.

    @classmethod
    def read(cls, fields: Mapping[str, Any]) -> Self:
        keys = ("model", "layer", "neuron", "node", "kind", "words", "artifact")
        seeds, labelled = fields["seeds"], fields["labelled"]
        return cls(
            fields["model"],
            fields["verdict"],
            fields["sentence"],
            [Cause(*(cause[key] for key in keys)) for cause in fields["causes"]],
            seeds,
            1 - fields["changed"] / seeds if seeds else None,
            tuple(fields["agreement_interval"]),
            fields["right"] / labelled if labelled else None,
            fields["reference_right"] / labelled if labelled else None,
            fields["layers"],
        )


@dataclass(frozen=True)
class Finding:
    """An input on which the models' own runtimes confirm a disagreement, a NaN or a failure."""

    name: str  # Of its file.
    kind: str  # "disagreement", "nan", "error", "seed" or "layer".
    seed: str
    labels: list[int]  # Each model's answer, or -1 for none.
    margin: float
    path: Path | None  # None unless the campaign had a folder.
    fields: Mapping[str, Any] = field(repr=False)  # Its whole line in the log.
    _content: bytes = field(repr=False)
    _read: Callable[[str, bytes], Any] = field(repr=False)
    _settings: Any = field(repr=False)  # Those that it was judged by, for a replay.

    @cached_property
    def input(self) -> Any:
        """In the form and the units of the seeds, such as an array, a row or a sentence."""
        return self._read(self.name, self._content)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes the finding's file, which holds its seed too, and returns its path."""
        path = Path(folder, self.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_bytes() != self._content:
            with path.open("xb") as file:
                file.write(self._content)
        return path


@dataclass(frozen=True, repr=False)
class Result:
    verdicts: list[ModelVerdict]  # One for each model after the first.
    findings: list[Finding]  # The clearest first.
    passed: bool  # Whether the command would have exited with 0.
    runs: int
    summary: str
    log: str  # All that the command would have printed.
    _make_report: Callable[[], str]
    _replay_command: Callable[[Path], str]
    _mend: Callable[[str | os.PathLike[str] | None, float | None], "Result"]
    file: Path | None = None  # The twin that `mend` has written.

    @property
    def verdict(self) -> Word:
        """The worst of the models' verdicts."""
        return max((one.verdict for one in self.verdicts), key=FROM_BEST.index)

    @property
    def causes(self) -> list[Cause]:
        return [cause for one in self.verdicts for cause in one.causes]

    @cached_property
    def report(self) -> str:
        """The HTML report. Making it runs the models again, to explain the findings."""
        return self._make_report()

    def mend(
        self, file: str | os.PathLike[str] | None = None, *, seconds: float | None = None
    ) -> "Result":
        """Writes the ONNX twin with the least changes that make it pass, and judges that.

        The file is TWIN-mended.onnx in the working folder, unless it is named. It takes at most
        `seconds`, by default 240. The new result's summary says what has changed.
        """
        return self._mend(file, seconds)

    def assert_healthy(self) -> None:
        """Passes where the command would: if each model is `healthy`, or a black box `agrees`.

        Without a folder, a failure leaves one finding in the system's temporary folder.
        """
        __tracebackhide__ = True  # pytest then shows the caller's line.
        if self.passed:
            return
        text = self.summary
        shown = {cause.artifact for cause in self.causes}
        if finding := min(self.findings, key=lambda one: one.name not in shown, default=None):
            path = finding.path or finding.save(tempfile.mkdtemp(prefix="dxp-fuzz-"))
            text += f"\n\nFinding: {path}\nReplay it with: {self._replay_command(path)}"
        raise AssertionError(text)

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        words = ", ".join(f"{one.model}: {one.verdict}" for one in self.verdicts)
        return f"<Result {words}; {len(self.findings)} findings>"

    def _repr_html_(self) -> str:
        try:
            page = self.report
        except (ValueError, RuntimeError) as error:
            return f"<pre>{html.escape(f'{self.summary}{os.linesep * 2}No report: {error}')}</pre>"
        # The frame keeps the page's styles and scripts apart from the notebook's.
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:720px;border:0"'
        return f'<iframe title="dxp-fuzz report" {frame} srcdoc="{html.escape(page)}"></iframe>'
