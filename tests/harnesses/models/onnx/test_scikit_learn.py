"""What skl2onnx exports, with its labels and its ZipMap, against scikit-learn."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from tests.harnesses.models.onnx.making import assert_matches, random, save, sizes
from tests.support.probe import probe

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = random(60, 4)
LABELS = {
    "two": (ROWS[:, 0] > ROWS[:, 1]).astype(int),
    "words": np.array(["pear", "apple", "fig"])[ROWS[:, :3].argmax(1)],
}


def network():
    return MLPClassifier([6, 5], max_iter=30, random_state=0)


# The steps of each pipeline, and the sizes of its first layers.
PIPELINES = {
    "network": (lambda: [preprocessing.StandardScaler(), network()], [6, 5]),
    "linear": (lambda: [SimpleImputer(), preprocessing.MinMaxScaler(), LogisticRegression()], []),
    "projected": (lambda: [preprocessing.Normalizer(), PCA(3), network()], [3, 6, 5]),
    "polynomial": (lambda: [preprocessing.PolynomialFeatures(), LogisticRegression()], []),
    "bayes": (lambda: [GaussianNB()], []),
}


def run(steps, labels, folder, rows=ROWS):
    pipeline = make_pipeline(*steps).fit(rows, LABELS[labels])
    proto = to_onnx(pipeline, rows[:1])
    assert "ZipMap" in [node.op_type for node in proto.graph.node]
    result = probe(save(proto, folder), rows[:5], raw=True)
    np.testing.assert_allclose(result.runtime, pipeline.predict_proba(rows[:5]), atol=1e-5)
    return pipeline, result


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("kind", PIPELINES)
def test_a_pipeline_is_a_white_box_with_the_slope_of_its_probabilities(kind, labels, tmp_path):
    steps, layers = PIPELINES[kind]
    pipeline, result = run(steps(), labels, tmp_path)
    assert_matches(result)
    assert sizes(result)[: len(layers)] == layers
    assert result.batches

    def lead(rows):
        return -np.diff(pipeline.predict_proba(rows))[:, 0]

    slopes = [(lead(ROWS[:5] + step) - lead(ROWS[:5] - step)) / 2e-5 for step in np.eye(4) * 1e-5]
    np.testing.assert_allclose(result.gradients, np.transpose(slopes), atol=1e-4)


def test_a_pipeline_in_double_precision_is_a_white_box(tmp_path):
    rows = ROWS.astype(np.float64)
    pipeline = network().fit(rows, LABELS["words"])
    proto = to_onnx(pipeline, rows[:1], options={"zipmap": False})
    result = probe(save(proto, tmp_path), rows[:5], raw=True)
    assert_matches(result)
    np.testing.assert_allclose(result.scores, pipeline.predict_proba(rows[:5]), atol=1e-5)


def test_a_forest_is_a_black_box_with_the_operator_named(tmp_path):
    _, result = run([RandomForestClassifier(3, random_state=0)], "words", tmp_path)
    assert result.black_box_reason == "we lack the operator ai.onnx.ml.TreeEnsembleClassifier"
