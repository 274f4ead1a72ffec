"""Sentences, sounds and named arrays as seeds."""

import numpy as np
from dxp_fuzz import compare, replay
from tokenizers import BertWordPieceTokenizer

from tests.support import whole_models as tiny

BRIEF = {"runs": 600, "seed": 1}


def mutant(result):
    return next(one for one in result.findings if one.kind == "disagreement")


def test_sentences_with_a_tokenizer_in_memory():
    pieces = [one for one in tiny.TOKENS if one.startswith("##")]
    models = [tiny.reader("a.onnx"), tiny.reader("b.onnx", changed=pieces)]
    tokenizer = BertWordPieceTokenizer(f"{tiny.tokenizer()}/vocab.txt")
    finding = mutant(compare(*models, seeds=tiny.SENTENCES, tokenizer=tokenizer, **BRIEF))
    assert finding.input == finding.fields["text"]
    assert finding.input not in tiny.SENTENCES
    assert replay(finding, *models)


def test_sounds_as_arrays():
    models = [tiny.listener("a.onnx", 0.307), tiny.listener("b.onnx", 0.33)]
    clip = tiny.beeps([0, 0.2, 0, 0.48, 0]) / 32768
    finding = mutant(compare(*models, seeds=[clip], sample_rate=16000, snr=25, **BRIEF))
    assert 0 < np.abs(finding.input - clip).max() < 0.01


def test_a_dictionary_of_arrays():
    mask = np.array([[1, 1, 1, 0], [1, 1, 0, 0]])
    ids = np.array([[5, 6, 7, 0], [8, 9, 0, 0]])
    models = [tiny.reader("a.onnx"), tiny.reader("b.onnx", masks=False)]
    result = compare(*models, seeds={"input_ids": ids, "attention_mask": mask}, **BRIEF)
    assert result.verdict == "faulty"
    assert result.findings[0].input["attention_mask"].tolist()[0] in mask.tolist()
