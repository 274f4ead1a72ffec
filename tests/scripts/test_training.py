"""The training scripts, on small made-up data."""

import io
import tarfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from scripts import train_drebin, train_driving


def run(script, monkeypatch, *words):
    monkeypatch.setattr("sys.argv", ["script", *words])
    script.main()


def write_tar(name, mode, files):
    with tarfile.open(name, mode) as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def test_padded_drebin_models_learn_a_telling_feature(monkeypatch, capsys):
    kinds = [("benign", "permission::CAMERA"), ("malware", "permission::SEND_SMS")]
    apps = {f"app{i}": kinds[i % 2] for i in range(100)}
    lists = {f"all/{app}": f"{name}\r\nurl::{app}\n".encode() for app, (_, name) in apps.items()}
    write_tar("feature_vectors.tar.xz", "w:xz", lists)
    rows = "".join(f"{app},{label}\n" for app, (label, _) in apps.items())
    Path("labels.csv").write_text("app,label\n" + rows)
    run(train_drebin, monkeypatch, ".", "out", "--width=300", "--epochs=40")

    assert capsys.readouterr().out.count(".onnx: 20 of 20 held-out apps right") == 3
    names = Path("out/names.txt").read_text().splitlines()
    assert len(set(names)) == 300
    seeds = list(Path("out/seeds").glob("[!.]*"))
    inputs = np.float32([np.isin(names, seed.read_text().splitlines()) for seed in seeds])
    for shape in ("200-200", "50-50", "200-10"):
        session = onnxruntime.InferenceSession(f"out/drebin-{shape}.onnx")
        answers = session.run(None, {"features": inputs})[0].argmax(1)
        assert [kinds[answer] for answer in answers] == [apps[seed.stem] for seed in seeds]


def test_driving_models_take_any_batch(monkeypatch):
    frame = io.BytesIO()
    Image.new("RGB", (100, 100), "grey").save(frame, "JPEG")
    write_tar("frames.tar", "w", {f"{time}.jpg": frame.getvalue() for time in range(20)})
    rows = "".join(f"{time},{time % 2}\n" for time in range(20))
    Path("angles.csv").write_text("frame_id,steering_angle\n" + rows)
    run(train_driving, monkeypatch, ".", "out", "--epochs=1")

    assert sorted(int(seed.stem) for seed in Path("out/seeds").glob("[!.]*")) == [2, 7, 12, 17]
    for name in ("orig", "norminit", "dropout"):
        session = onnxruntime.InferenceSession(f"out/dave-{name}.onnx")
        assert session.run(None, {"pixels": np.ones((5, 3, 100, 100), "f4")})[0].shape == (5, 1)


@pytest.mark.parametrize("script", [train_drebin, train_driving])
def test_missing_data_is_one_line(script, monkeypatch):
    with pytest.raises(SystemExit, match=r"error: cannot read the data in nowhere: .*\.csv'$"):
        run(script, monkeypatch, "nowhere", "out")
