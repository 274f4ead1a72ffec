"""Makes sound files for the parsers' fuzz targets, in the forms that tests/fuzz/targets.h lists."""

import base64
import gzip
import io
import re
import sys
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image
from torch import nn

from tests.harnesses.models.onnx.test_node_cases import CASES, read_case
from tests.harnesses.models.torch.networks import export, ready, sample
from tests.support import cli
from tests.support.networks import dense
from tests.support.paths import ROOT

BORDER = b"\n--part--\n"
RNG = np.random.default_rng(0)
FEATURES = b"""name,type,change,mean,std,min,max,step,limit,protected,categories,encoding
age,whole,fixed,38.6,13.6,,,,,yes,,
price,real,either,20.5,4.2,0,99,0.01,,,,
visits,,increase,,,,,,4,,,
member,boolean,either,,,,,,,,,
region,categorical,either,,,,,,,yes,north|south|?,
size,categorical,decrease,,,,,,,,s|m|l,index
label,ignore,,,,,,,,,,
"""
ROWS = """id,age,price,visits,member,region,size,label
=1,31,19.5,2,yes,north,m,a
"b,""2",52,"1,020.25",0,FALSE,?,l,b
3,40,2e1,7,1,south,s,
4,NA,20,1,0,south,s,a
"""


def saved(save, *arguments, **settings):
    file = io.BytesIO()
    save(file, *arguments, **settings)
    return file.getvalue()


def findings(name, width, *paths, **flags):
    """The files of a short campaign on two small models that often differ."""
    shared = RNG.normal(size=(width, 3))
    shared -= shared.mean(0)
    models = [dense(f"{i}.onnx", shared + RNG.normal(size=shared.shape) / 3) for i in "ab"]
    run = cli.fuzz(*paths, models=models, runs=600, threads=1, artifact_prefix=f"{name}/", **flags)
    assert run.code in (0, 77), run.text
    files = [Path(name, line["artifact"]).read_bytes() for line in cli.mutants(name)]
    assert files, run.text
    return files[:3]


@cache
def image_findings(constraint):
    Path("images").mkdir(exist_ok=True)
    for i in range(40):
        Image.fromarray(RNG.integers(0, 256, (12, 12), np.uint8)).save(f"images/{i}.png")
    return findings(constraint, 144, f"{constraint}-work", "images", constraint=constraint)


def arrays():
    pixels = RNG.integers(0, 256, (8, 8, 3), np.uint8)
    image, exif = Image.fromarray(pixels), Image.Exif()
    exif[0x112] = 6
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        yield saved(image.convert(mode).save, "PNG", exif=exif, compress_level=0)
    for mode in ("L", "RGB", "CMYK"):
        yield saved(image.convert(mode).save, "JPEG", exif=exif, progressive=mode == "L")
    for kind in ("WEBP", "BMP", "TIFF", "GIF", "PPM"):
        yield from (saved(image.convert(mode).save, kind, exif=exif) for mode in ("L", "RGBA"))
    for kind in ("u1", "<f2", ">f4", "<f8", ">i2", "<i8", "?"):
        yield saved(np.save, pixels.astype(kind)[:2, :6, 0])
        yield saved(np.save, np.asfortranarray(pixels.astype(kind).T))
    for save in (np.savez, np.savez_compressed):
        yield saved(save, x=np.float32(pixels[:3, :6, 0]), y=np.arange(3))
    idx = bytes([0, 0, 8, 3]) + np.array([3, 8, 8], ">u4").tobytes() + pixels.tobytes()
    yield from (idx, gzip.compress(idx, mtime=0), *image_findings("linf"))


def origin():
    for constraint in ("linf", "light", "occl", "blackout", "natural"):
        for png in image_findings(constraint):
            at = png.index(b"dxPO")
            chunk = png[at + 4 :][: int.from_bytes(png[at - 4 : at])]
            header, _, root = chunk.partition(b"\n")
            yield header + b"\n" + gzip.decompress(root)


def harness():
    for page in sorted((ROOT / "docs").glob("*.md")):
        yield from re.findall(rb"```toml\n(.*?)```", page.read_bytes(), re.S)
    yield b"""classes = ["a", "b"]\noracle = "topk"\ntop_k = 2\n[input]\nrange = [0, 1]
kind = "set"\naddable = ["a*"]\n[[model]]\npath = "a.onnx"\nresize = [8, 8]\nscale = "1/255"
layout = "nhwc"\noutput = 1\nlayers = ["fc*"]\nfixed = { mask = 1, sizes = [[224, 224]] }\n"""


def table():
    for rows in (ROWS, ROWS.replace(",", ";").replace(".", ","), ROWS.partition("\n")[2]):
        yield from (FEATURES + BORDER + rows.encode(code) for code in ("utf-8", "utf-16"))
    Path("features.csv").write_bytes(FEATURES)
    many = (f"{i},{20 + i},{15 + i % 11},{i % 5},{i % 2},north,m,a\n" for i in range(40))
    Path("rows.csv").write_text(ROWS + "".join(many))
    for name, bound in (("rows", {}), ("total", {"max_total_change": 2})):
        for row in findings(name, 8, features="features.csv", seed_inputs="rows.csv", **bound):
            cell = re.search(rb"dxp1:([\w-]+)", row)
            inside = gzip.decompress(base64.urlsafe_b64decode(cell[1] + b"=="))
            yield BORDER.join([FEATURES, row.replace(cell[0], b"@ORIGIN@"), inside])


def sets():
    names = [f"{kind}::name {i}" for kind in ("permission", "url") for i in range(6)]
    Path("names.txt").write_text(text := "\n".join(names))
    Path("apps").mkdir()
    for i in range(30):
        Path(f"apps/{i}").write_text("\n".join([*RNG.choice(names, 3), '"unknown"']))
    made = findings("sets", len(names), "sets-work", "apps", features="names.txt")
    for listed in (*made, Path("apps/0").read_text().encode("utf-16")):
        yield text.encode() + BORDER + listed


def log():
    image_findings("occl")
    lines = Path("occl/findings.jsonl").read_bytes().splitlines(keepends=True)
    yield from (lines[-1], lines[0] + lines[-1] + lines[-1][:50])


def onnx_models():
    """ONNX's own node tests, with the first input left to be fuzzed."""
    for folder in sorted(CASES.iterdir()):
        model = onnx.load(folder / "model.onnx")
        first = onnx.ValueInfoProto()
        first.MergeFrom(next(iter(model.graph.input), first))
        if not first.type.HasField("tensor_type") or read_case(folder, model) is None:
            continue
        graph = model.graph
        graph.initializer.remove(next(t for t in graph.initializer if t.name == first.name))
        graph.input.append(first)
        del graph.output[1:]
        if model.ByteSize() < 3000:
            yield model.SerializeToString()


class Mixed(nn.Module):
    def forward(self, x):
        rows = torch.cat([x[:, :2], x.flip(1)], 1).view(x.shape[0], 2, -1)
        return {"scores": rows.transpose(1, 2).softmax(-1).mean(-1), "sum": x.sum()}


def pt2():
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    convolution = nn.Sequential(*layers, nn.Linear(8, 3))
    for network, shape, form in (
        (convolution, (1, 6, 6), "pt2"),
        (convolution, (1, 6, 6), "pt2-core"),
        (nn.Linear(4, 2), (4,), "pt2-one"),
        (Mixed(), (4,), "pt2"),
    ):
        archive = zipfile.ZipFile(export(ready(network), sample(*shape), form, Path()))
        members = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
        # Stack traces are most of the graph's text, and nothing reads them.
        trace = re.compile(rb'"stack_trace": "(\\.|[^"\\])*", ')
        yield BORDER.join(
            name.encode() + b"\n" + trace.sub(b"", data)
            for name, data in members.items()
            if "sample_inputs" not in name
        )


if __name__ == "__main__":
    torch.manual_seed(0)
    makers = {"set": sets, "onnx": onnx_models}
    makers |= {make.__name__: make for make in (arrays, harness, log, origin, pt2, table)}
    for parser, make in makers.items():
        (folder := Path(sys.argv[1], parser)).mkdir(parents=True)
        for number, seed in enumerate(make()):
            (folder / str(number)).write_bytes(seed)
