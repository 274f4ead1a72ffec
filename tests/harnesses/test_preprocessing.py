"""What a model is given, against Pillow, torchvision and sums by hand, and what stops a run."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from PIL import Image
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from torchvision.transforms.functional import center_crop

from tests.harnesses.models.onnx.making import model, node, random, tensor
from tests.support import networks
from tests.support.cli import ORIGINAL, fuzz, fuzz_digits, mutants


def expecting(path, values, kind=TensorProto.FLOAT, scale=None, zero_point=None):
    """A model that gives class 0 for exactly this input, and class 1 for one a step away."""
    weights = {"expected": np.float32(values)[None], "half": np.float32([[0.5]])}
    if scale is None:
        nodes = [node("Identity", "x", "real")]
    else:
        nodes = [node("DequantizeLinear", "x,scale,zero", "real")]
        weights["expected"] = (weights["expected"] - zero_point) * np.float32(scale)
        weights |= {"scale": np.float32(scale), "zero": zero_point}
    nodes += [
        node("Sub", "real,expected", "change"),
        node("Flatten", "change", "flat"),
        node("ReduceL1", "flat", "distance"),
        node("Div", "distance,step", "steps"),
        node("Concat", "half,steps", axis=1),
    ]
    weights["step"] = np.float32(scale or 1)
    onnx.save(model(nodes, [tensor("x", [1, *np.shape(values)], kind)], weights), path)
    return path


def label_of(seed, *models):
    """What the last model calls the seed. Each model is the text of its table in a harness file."""
    Path("pair.toml").write_text("".join(f"[[model]]\n{one}\n" for one in models))
    run = fuzz(seed, harness="pair.toml", min_margin=0.01)
    assert run.code in (0, 77), run.text
    name = models[-1].split('"')[1]
    return int(run.text.rpartition(f"\n  {name}: ")[2].split()[0])


def noise(height, width):
    pixels = np.random.default_rng(height).integers(0, 256, (height, width, 3), np.uint8)
    Image.fromarray(pixels).save("seed.png")
    return Image.fromarray(pixels)


def planes(image):
    return np.array(image, np.float32).transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [((48, 36), (32, 24)), ((75, 100), (23, 31)), ((9, 14), (20, 33)), ((40, 17), (10, 17))],
)
def test_resize_gives_the_very_pixels_of_pillow(before, after):
    expected = planes(noise(*before).resize(after[::-1], Image.Resampling.BILINEAR))
    settings = f'path = "a.onnx"\nscale = 1\nresize = {list(after)}'
    expecting("a.onnx", expected)
    assert label_of("seed.png", settings) == 0
    expected[1, 2, 3] += 1
    expecting("a.onnx", expected)
    assert label_of("seed.png", settings) == 1


@pytest.mark.parametrize(("height", "width"), [(19, 17), (11, 9), (12, 8)])
def test_the_crop_starts_where_that_of_torchvision_does(height, width):
    expecting("a.onnx", planes(center_crop(noise(height, width), [8, 8])))
    assert label_of("seed.png", 'path = "a.onnx"\nscale = 1\ncrop = [8, 8]') == 0


def test_gradients_pass_through_a_rounded_resize():
    first, second = networks.linear_twins((3, 8, 8), 4)
    np.save("seeds.npy", np.random.default_rng(0).integers(0, 256, (40, 13, 21, 3), np.uint8))
    Path("pair.toml").write_text("[defaults]\nresize = [8, 8]\nstd = [0.02]")
    flags = {"harness": "pair.toml", "models": [first, second], "seed_inputs": "seeds.npy"}
    run = fuzz(**flags, mutators="margin", linf=30, runs=3000)
    assert "WARNING" not in run.text
    assert run.stat("seeds_split") >= 20


PIXELS = np.uint8([[[0, 51], [200, 255]]])


@pytest.mark.parametrize(
    ("scale", "zero_point", "settings", "expected"),
    [
        (1 / 255, np.int8(-128), "", [-128, -77, 72, 127]),
        (0.02, np.int8(-10), "", [-10, 0, 29, 40]),
        # -2, -1.2, 1.137 and 2 in steps of 0.01, of which the ends are clipped.
        (0.01, np.int8(3), "mean = [0.5]\nstd = [0.25]", [-128, -117, 117, 127]),
        (0.01, np.uint8(100), "mean = [0.5]\nstd = [0.5]", [0, 40, 157, 200]),
        (2, np.int8(-128), "", [-128, -102, -28, 0]),
        # These give the whole numbers themselves.
        (1 / 128, np.uint8(128), "", [0, 51, 200, 255]),
        (1 / 255, np.int8(-128), "scale = 1\nmean = [128]", [-128, -77, 72, 127]),
    ],
)
def test_pixels_are_quantised_once_as_the_file_says(scale, zero_point, settings, expected):
    Image.fromarray(PIXELS[0]).save("seed.png")
    kind = onnx.helper.np_dtype_to_tensor_dtype(zero_point.dtype)
    expecting("a.onnx", np.reshape(expected, PIXELS.shape), kind, scale, zero_point)
    assert label_of("seed.png", f'path = "a.onnx"\n{settings}') == 0


def test_a_uint8_twin_gets_the_real_values_of_its_float_model():
    Image.fromarray(PIXELS[0]).save("seed.png")
    expecting("float.onnx", PIXELS / 255)
    expecting("a.onnx", [[[100, 120], [178, 200]]], TensorProto.UINT8, 0.01, np.uint8(100))
    assert label_of("seed.png", 'path = "float.onnx"', 'path = "a.onnx"') == 0


@pytest.mark.parametrize("seed", [np.float32([-64, 0.4, 7, 60.5]), np.int8([-123, 6, 19, 126])])
def test_a_tensor_is_quantised_unless_it_was_saved_so(seed):
    np.save("seed.npy", seed)
    expecting("a.onnx", [-123, 6, 19, 126], TensorProto.INT8, 0.5, np.int8(5))
    assert label_of("seed.npy", 'path = "a.onnx"') == 0


MEANS, DEVIATIONS = np.float32([40, 10, 1000, 90]), np.float32([13, 2.5, 7000, 400])
ROWS = MEANS + DEVIATIONS * random(200, 4)
TABLE = {"seed_inputs": "rows.csv", "features": "features.csv", "runs": 2000}


def write_table():
    np.savetxt("rows.csv", ROWS, "%.3f", ",", header="a,b,c,d", comments="")
    lines = [f"{n},real,{m:.3g},{s:.3g}" for n, m, s in zip("abcd", MEANS, DEVIATIONS, strict=True)]
    Path("features.csv").write_text("\n".join(["name,type,mean,std", *lines]))


def scaling(path, shape, offset, gain, seed=0):
    size = np.prod(shape)
    nodes = [node("Sub", "x,offset", "a"), node("Mul", "a,gain", "b"), node("Flatten", "b", "c")]
    weights = {"offset": np.float32(offset), "gain": np.float32(gain)}
    weights["w"] = random(size, 3) + random(size, 3, seed=seed + 1) / 4
    onnx.save(model([*nodes, node("MatMul", "c,w")], ["N", *shape], weights), path)
    return path


@pytest.mark.parametrize(
    ("offset", "gain"),
    [(ROWS.mean(0), 1 / ROWS.std(0)), (ROWS.min(0), 1 / np.ptp(ROWS, axis=0))],
    ids=["standard", "min-max"],
)
def test_a_table_that_is_scaled_twice_stops_the_run(offset, gain):
    write_table()
    models = [scaling(f"{seed}.onnx", [4], offset, gain, seed) for seed in (0, 1)]
    fuzz(models=models, **TABLE).assert_refused("0.onnx", "applied twice", "-mean=0 -std=1")
    assert fuzz(models=models, mean=0, std=1, **TABLE).stat("seeds_split") > 0


def test_a_twin_that_repeats_the_scaler_of_the_features_file_is_named():
    write_table()
    models = [scaling("plain.onnx", [4], 0, 1), scaling("twin.onnx", [4], MEANS, 1 / DEVIATIONS)]
    fuzz(models=models, **TABLE).assert_refused("twin.onnx", "applied twice")


def test_a_model_that_adjusts_standardised_columns_is_not_refused():
    write_table()
    models = [scaling(f"{seed}.onnx", [4], 0.3, [0.6, 1.4, 2, 0.5], seed) for seed in (0, 1)]
    assert fuzz(models=models, **TABLE).stat("seeds_split") > 0


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler, None])
def test_a_forest_is_refused_only_with_its_scaler_inside(scaler):
    write_table()
    standard = (ROWS - MEANS) / DEVIATIONS
    forest = RandomForestClassifier(30, random_state=0)
    whole = make_pipeline(scaler(), forest) if scaler else forest
    whole.fit(ROWS if scaler else standard, standard.sum(1) > 0)
    onnx.save(to_onnx(whole, ROWS[:1], target_opset=17), "forest.onnx")
    run = fuzz(models=["forest.onnx", "forest.onnx:opt=none"], **TABLE | {"runs": 0})
    if scaler:
        run.assert_refused("forest.onnx", "applied twice")
    else:
        assert run.code == 0, run.text


IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
INSIDE = (np.reshape(IMAGENET["mean"], (3, 1, 1)), 1 / np.reshape(IMAGENET["std"], (3, 1, 1)))


@pytest.mark.parametrize(
    ("inside", "flags", "advice"),
    [
        (INSIDE, IMAGENET, "-mean=0 -std=1"),
        ((0.5, 2), {"mean": 0.5, "std": 0.5}, "-mean=0 -std=1"),
        ((0, 1 / 255), {}, "-scale=1"),
        ((127.5, 1 / 127.5), {}, "-scale=1"),
        ((0, 1), {"mean": [104, 117, 123]}, "-scale=1"),
        (INSIDE, {}, None),
        ((0.5, 2), {}, None),
        ((0.45, 255), {}, None),
        ((0, 1 / 255), {"scale": 1}, None),
        ((0.06, 0.45), IMAGENET, None),
    ],
)
def test_pixels_that_are_scaled_twice_stop_the_run(inside, flags, advice):
    noise(4, 4)
    models = [scaling("a.onnx", [3, 4, 4], *inside), "a.onnx:opt=none"]
    run = fuzz(seed_inputs="seed.png", models=models, runs=0, **flags)
    if advice:
        run.assert_refused("a.onnx", advice)
    else:
        assert run.code == 0, run.text


def test_a_twin_that_gives_one_answer_to_everything_is_a_finding():
    nodes = [node("Flatten", "x", "f"), node("Gemm", "f,w,b")]
    weights = {"w": np.zeros((784, 10), np.float32), "b": np.eye(10, dtype=np.float32)[3]}
    onnx.save(model(nodes, ["N", 1, 28, 28], weights), "deaf.onnx")
    run = fuzz_digits(models=[ORIGINAL, "deaf.onnx"], runs=0)
    assert run.code == 77
    assert run.stat("seeds_differing") > 0.8 * run.stat("seeds")
    assert "deaf.onnx gives one answer" in run.text
    assert "gradient" not in run.text
    assert mutants() == []
