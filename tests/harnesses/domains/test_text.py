"""Sentences as seeds, and the models that read them."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from tokenizers import BertWordPieceTokenizer

from tests.harnesses.models.onnx.making import node, run_runtime
from tests.support.cli import fuzz, mutants, read_log
from tests.support.twins import verdict
from tests.support.whole_models import LETTERS, SENTENCES, TOKENS, reader, tokenizer

PIECES = [f"##{letter}" for letter in LETTERS]  # Only a typo gives these tokens.


def campaign(models, seeds="sentences.txt", **flags):
    usual = {"tokenizer": tokenizer(), "runs": 600, "artifact_prefix": "found/"}
    return fuzz(models=models, seed_inputs=seeds, **usual | flags)


def outputs(model, sentence):
    ids = np.array([BertWordPieceTokenizer("tokenizer/vocab.txt").encode(sentence).ids])
    return run_runtime(onnx.load(model), input_ids=ids, attention_mask=np.ones_like(ids))[0][0]


@pytest.mark.parametrize("length", ["T", 40])
def test_findings_are_sentences_that_hold_in_python(length):
    models = [reader("a.onnx", length=length), reader("b.onnx", changed=PIECES, length=length)]
    run = campaign(models, max_edits=2)
    assert (run.stat("seeds_differing"), run.stat("seeds_split")) == (0, 3)
    assert " → " in run.text
    plain = [reader("c.onnx"), reader("d.onnx", changed=PIECES)]
    for line in mutants():
        sentence = Path("found", line["artifact"]).read_text().splitlines()[0]
        assert sentence == line["text"]
        assert 1 <= len(line["changes"]) <= 2
        assert [outputs(one, sentence).argmax() for one in plain] == line["labels"]
    replay = fuzz(f"found/{line['artifact']}", models=models, tokenizer="tokenizer")
    assert replay.code == 77
    assert "with these edits: " in replay.text


def test_a_finding_is_minimised_explained_gated_and_exported():
    models = [reader("a.onnx"), reader("b.onnx", changed=PIECES)]
    campaign(models)
    line = max(mutants(), key=lambda one: len(one["changes"]))
    flags = {"models": models, "tokenizer": "tokenizer"}
    fuzz(f"found/{line['artifact']}", minimize_crash=1, exact_artifact_path="least.txt", **flags)
    assert fuzz("least.txt", **flags).text.count(" → ") <= len(line["changes"])
    assert fuzz("least.txt", **flags).code == 77
    assert "CAUSE: b.onnx" in fuzz("found/", explain=1, export="more.csv").text
    assert Path("more.csv").read_text().startswith("text,label\n")
    assert fuzz(gate="found/", **flags).code == 77
    assert fuzz(gate="found/", **flags | {"models": [models[0], reader("mended.onnx")]}).code == 0


def test_synonyms_come_only_from_the_users_list():
    models = [reader("a.onnx"), reader("b.onnx", changed=["fine"])]
    assert campaign(models).stat("seeds_split") == 0
    Path("synonyms.csv").write_text("Good; fine\n\nbad;poor\n")
    campaign(models, synonyms="synonyms.csv", runs=1500)
    assert mutants()
    assert all("fine" in line["text"].lower() for line in mutants())


def test_negations_and_numbers_are_never_mistyped_and_no_typo_is_a_word():
    Path("hard.txt").write_text("never good in 1984\n")
    fuzz("work", seed_inputs="hard.txt", models=reader("a.onnx"), tokenizer=tokenizer(), runs=3000)
    texts = {file.read_text().splitlines()[0].lower() for file in Path("work").glob("*.txt")}
    assert any("good" not in text for text in texts)
    assert all("never" in text and "1984" in text and "food" not in text for text in texts)


def test_each_position_is_judged():
    models = [reader("a.onnx", "tokens"), reader("b.onnx", "tokens", changed=["bad"])]
    run = campaign(models, runs=1)
    differ = [
        (outputs(models[0], s).argmax(1) != outputs(models[1], s).argmax(1)) for s in SENTENCES
    ]
    assert run.stat("seeds_differing") == sum(map(any, differ)) == 1
    assert "at position" in read_log()[0]["answers"][0]


def test_a_twin_that_gives_only_zeros_differs_on_every_seed():
    twin = onnx.load(reader("b.onnx", "tokens"))
    [head] = [one for one in twin.graph.initializer if one.name == "head"]
    head.raw_data = bytes(len(head.raw_data))
    onnx.save(twin, "b.onnx")
    assert campaign([reader("a.onnx", "tokens"), "b.onnx"], runs=0).stat("seeds_differing") == 3


def test_true_labels_pair_with_the_lines():
    models = [reader("a.onnx"), reader("b.onnx")]
    tokenizer()
    names = {"0": "bad", "1": "fair", "2": "good"}
    Path("config.json").write_text(json.dumps({"id2label": names}))
    labels = [str(outputs("a.onnx", one).argmax()) for one in SENTENCES]
    for words in (labels, [names[one] for one in labels]):
        Path("labels.txt").write_text("\n".join(words))
        assert "100.0% on 3 labelled seeds" in campaign(models, labels="labels.txt", runs=0).text


def test_embeddings_are_compared_by_the_cosine_of_their_means():
    models = [reader("a.onnx", "embeddings"), reader("b.onnx", "embeddings", changed=["bad"])]
    assert campaign(models, runs=1).stat("seeds_differing") == 1
    a, b = (outputs(one, SENTENCES[1]).mean(0) for one in models)
    [line] = [one for one in read_log() if one["kind"] == "seed"]
    assert line["margin"] == pytest.approx(1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b), 1e-4)


@pytest.mark.parametrize("task", ["classes", "tokens"])
def test_a_twin_that_ignores_its_mask_is_faulty(task):
    assert verdict(campaign([reader("a.onnx", task), reader("b.onnx", task)], runs=0)) == "healthy"
    run = campaign(["a.onnx", reader("b.onnx", task, masks=False)], runs=0)
    assert verdict(run) == "faulty"
    assert "padded" in run.text


SAVED = {
    "windows.txt": ("\ufeff" + "\r\n\r\n".join(SENTENCES)).encode("utf-16-le"),
    "table.csv": ("Reviews\n\nid;Sentence\n" + "".join(f"1;{s}\n" for s in SENTENCES)).encode(),
    "quoted.csv": ("text,label\n" + "".join(f'"{s}",1\n' for s in SENTENCES)).encode(),
    "column.csv": "\n".join(["text", *SENTENCES]).encode(),
    "rows.jsonl": "\n".join(json.dumps({"id": "a", "text": s}) for s in SENTENCES).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_texts_are_read_as_users_save_them(name):
    Path(name).write_bytes(SAVED[name])
    campaign([reader("a.onnx", "embeddings"), reader("b.onnx", "embeddings", TOKENS)], name, runs=1)
    assert {line["text"] for line in read_log()} == set(SENTENCES)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("long.txt", "good\n" + "bad " * 60, ["long.txt:2", "62 tokens", "take 40"]),
        ("blank.txt", "\n  \n", ["blank.txt", "empty"]),
        ("gap.csv", "text,label\ngood,1\n,0\n", ["gap.csv:3", "empty"]),
        ("other.csv", "a,b\ngood,1\n", ["other.csv", "no column called text"]),
        ("torn.jsonl", '"good"\n{"text": ', ["torn.jsonl:2", "JSON"]),
    ],
)
def test_bad_texts_are_refused(name, content, words):
    Path(name).write_text(content)
    campaign([reader("a.onnx"), reader("b.onnx")], name).assert_refused(*words)


def test_a_tokenizer_must_be_there_and_fit():
    models = [reader("a.onnx"), reader("b.onnx")]
    wide = tokenizer("wide", [*TOKENS, "more"])
    campaign(models, tokenizer=wide).assert_refused("wide", "does not fit a.onnx", len(TOKENS))
    Path("empty").mkdir()
    campaign(models, tokenizer="empty").assert_refused("empty", "tokenizer.json")
    fuzz(models=models, seed_inputs="sentences.txt").assert_refused("a.onnx", "-tokenizer")


def test_a_written_harness_file_runs():
    models = [reader("a.onnx"), reader("b.onnx")]
    assert "attention_mask (ones)" in fuzz(models=models, inspect=1).text
    fuzz(models=models, tokenizer=tokenizer(), init_harness="pair.toml")
    assert fuzz(harness="pair.toml", seed_inputs="sentences.txt", runs=20).code == 0


def test_positions_that_a_simplifier_joins_with_the_batch_are_still_compared():
    twin = onnx.load(reader("b.onnx", "tokens"))
    *rest, hidden, head = list(twin.graph.node)
    for name, shape in {"rows": [-1, 8], "texts": [1, -1, 3]}.items():
        twin.graph.initializer.append(onnx.numpy_helper.from_array(np.array(shape), name))
    hidden.input[0], head.output[0] = "joined", "flat"
    nodes = [*rest, node("Reshape", "mixed,rows", "joined"), hidden, head]
    del twin.graph.node[:]
    twin.graph.node.extend([*nodes, node("Reshape", "flat,texts", "logits")])
    for port in twin.graph.input:
        port.type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(twin, "b.onnx")
    assert verdict(campaign([reader("a.onnx", "tokens"), "b.onnx"], runs=50)) == "healthy"
