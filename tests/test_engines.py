import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import numpy as np
import onnx
import pandas
import pytest
from tiny import HEADS, brief, run_python, toy_examples

from simpletag import DEFAULT_MODEL, Extractor, SimpleTagError, prediction
from simpletag.inference import exporting, graph_cache
from simpletag.inference.model_files import content_key
from simpletag.inference.onnx_engine import open_session
from simpletag.samples import sample_reviews

TEXTS = [example["text"] for example in toy_examples(30, seed=2)] + ["pizza", "bed awful " * 90]


@pytest.mark.parametrize("head", HEADS)
def test_an_export_matches_pytorch_at_other_shapes(head, trained, cli, tmp_path):
    cli("export", "-m", trained(head), "-o", tmp_path / "out", "--fp32")
    session = open_session((tmp_path / "out/model.onnx").read_bytes())
    reference = Extractor(trained(head), backend="torch")
    batches = prediction.make_batches(TEXTS, reference.segmenter, max_tokens=300)
    for batch, expected in reference.engine.score(batches):
        found = session.run(None, batch.inputs)[0]
        assert found.shape == expected[0].shape
        if head == "span_pairs":  # near-ties may order the candidates differently
            found, expected = found.max((1, 2)), [expected[0].max((1, 2))]
        np.testing.assert_allclose(found, expected[0], atol=1e-3)


def test_a_model_saved_before_calibration_existed_still_runs(trained, tmp_path):
    old = shutil.copytree(trained("span_pairs"), tmp_path / "old")
    config = json.loads((old / "config.json").read_bytes())
    del config["calibration"]
    (old / "config.json").write_text(json.dumps(config))
    found, expected = (Extractor(m, backend="torch")(TEXTS) for m in (old, trained("span_pairs")))
    assert any(found) and [*map(brief, found)] == [*map(brief, expected)]


def test_a_users_catt_model_compiles_on_first_use(trained):
    fast, reference = Extractor(trained("catt")), Extractor(trained("catt"), backend="torch")
    assert fast.backend == "onnx"
    assert [*map(brief, fast(TEXTS[:30]))] == [*map(brief, reference(TEXTS[:30]))]
    assert {t["opinion"] for found in fast(TEXTS) for t in found} == {None}


def test_the_stored_probe_is_one_integer_product():
    source = """<ir_version: 8, opset_import: ["": 13]>
    saturation (uint8[64, 64] rows, int8[64, 64] weights) => (int32[64, 64] sums) {
        sums = MatMulInteger(rows, weights)
    }"""
    stored = onnx.load(Path(exporting.__file__).with_name("saturation.onnx"))
    assert stored == onnx.parser.parse_model(source)


def test_int8_agrees_with_pytorch(extractor):
    texts = sample_reviews()
    assert exporting._agreement(Extractor(backend="torch")(texts), extractor(texts)) > 0.95


def test_a_relu_between_products_is_folded_into_the_rounding():
    chance = np.random.default_rng(0)
    stored = {
        "first": chance.normal(size=(128, 128)) * ([10] + [1] * 127),
        "bias": chance.normal(size=128),
        "second": chance.normal(size=(128, 128)),
    }
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 20]>
    feed_forward (float[count, 128] rows) => (float[count, 128] result) {
        product = MatMul(rows, first)
        sums = Add(bias, product)
        hidden = Relu(sums)
        result = MatMul(hidden, second)
    }""")
    for name, value in stored.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value.astype("f"), name))
    sample, rows = chance.normal(size=(2, 400, 128)).astype("f")
    quantized = exporting.quantize(model, 63, [{"rows": sample}])
    assert not {"Relu", "Mul"} & {node.op_type for node in quantized.graph.node}
    (found,) = open_session(quantized.SerializeToString()).run(None, {"rows": rows})
    expected = (rows @ stored["first"] + stored["bias"]).clip(min=0) @ stored["second"]
    assert np.linalg.norm(found - expected) < 0.04 * np.linalg.norm(expected)


@pytest.mark.parametrize("is_fixed", [True, False])
def test_both_kinds_of_scale_survive_an_outlying_channel(is_fixed):
    chance = np.random.default_rng(0)
    weights, bias = chance.normal(size=(128, 128)), chance.normal(size=128)
    stored = {"weights": weights, "bias": bias}
    graph = onnx.helper.make_graph(
        [
            onnx.helper.make_node("MatMul", ["rows", "weights"], ["product"]),
            onnx.helper.make_node("Add", ["bias", "product"], ["sums"]),
        ],
        "linear",
        [onnx.helper.make_tensor_value_info("rows", onnx.TensorProto.FLOAT, ["count", 128])],
        [onnx.helper.make_empty_tensor_value_info("sums")],
        [onnx.numpy_helper.from_array(v.astype("f"), name) for name, v in stored.items()],
    )
    opsets = [onnx.helper.make_opsetid("", 20)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9)
    sample, rows = (chance.normal(size=(2, 200, 128)) * ([10] + [1] * 127)).astype("f")

    quantized = exporting.quantize(model, 63, [{"rows": sample}] * is_fixed)
    (sums,) = open_session(quantized.SerializeToString()).run(None, {"rows": rows})
    assert ("ReduceMax" not in {node.op_type for node in quantized.graph.node}) == is_fixed
    assert np.std(sums - (rows @ weights + bias)) < 0.05 * np.std(sums)


def test_a_model_that_quantises_badly_runs_in_fp32(trained, monkeypatch):
    def ruin(model, *_):
        ruined = onnx.ModelProto.FromString(model.SerializeToString())
        for tensor in ruined.graph.initializer:
            if tensor.data_type == tensor.FLOAT and len(tensor.dims) == 2:
                tensor.raw_data = bytes(len(tensor.raw_data))
        return ruined

    monkeypatch.setattr(exporting, "quantize", ruin)
    assert exporting.compile_model(trained("span_pairs"), 127).precision == "fp32"


def test_a_warm_start_imports_neither_torch_nor_transformers(extractor):
    script = (
        "import sys; from simpletag.cli import main; main(['extract', '--text', 'Nice bed.']);"
        "assert not {'torch', 'transformers', 'onnx'} & sys.modules.keys()"
    )
    assert "positive" in run_python("-c", script)


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    calls = []
    monkeypatch.setenv("SIMPLETAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(graph_cache, "_compile", lambda *_: calls.append(1) or b"graph" * 99_999)
    return calls


def cached_graph(_=None):
    return graph_cache.compiled_graph(DEFAULT_MODEL, "key", int8=True)


def test_the_cache_survives_races_and_damage(compilations, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        (graph,) = set(pool.map(cached_graph, range(4)))
    (entry,) = (tmp_path / "cache/graphs").iterdir()
    compilations.clear()
    assert cached_graph() == graph and not compilations
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cached_graph() == cached_graph() == graph and len(compilations) == 1


def test_an_unwritable_cache_does_not_stop_the_run(compilations, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file in the way")
    assert cached_graph().startswith(b"graph")
    assert "SIMPLETAG_CACHE" in caplog.text


def test_the_key_follows_the_content_and_not_the_place(trained, tmp_path):
    copy = shutil.copytree(trained("span_pairs"), tmp_path / "copy")
    assert content_key(copy) == content_key(trained("span_pairs"))
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps({**config, "threshold": 0.99}))
    assert content_key(copy) != content_key(trained("span_pairs"))


def test_the_command_never_runs_a_models_own_code(trained, tmp_path, cli):
    copy = shutil.copytree(trained("tags"), tmp_path / "copy")
    for file in copy.glob("*.py"):
        file.write_text("raise SystemExit('this ran')")
    assert (
        "great"
        in cli("extract", "--text", "The bed was great.", "-m", copy, "--backend", "torch").out
    )


def test_damaged_models_and_wrong_choices_get_clear_errors(trained, tmp_path):
    copy = shutil.copytree(trained("tags"), tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"cut")
    cases = [
        ({"model": copy, "backend": "torch"}, "damaged"),
        ({"model": tmp_path}, "not a model"),
        ({"model": "nowhere"}, "No model folder"),
        ({"backend": "fast"}, "Unknown backend"),
        ({"backend": "onnx", "device": "cuda"}, "runs on the CPU"),
        ({"device": "abacus"}, "can't use the device"),
    ]
    for options, message in cases:
        with pytest.raises(SimpleTagError, match=message):
            Extractor(**options)


def test_streaming_keeps_order_across_groups_and_reads_lazily(extractor, monkeypatch):
    texts = ["", "", "Nice bed.", "", "", "", "", "Bad zip. Nice strap.", "", ""]
    expected = extractor(texts)
    monkeypatch.setattr(prediction, "GROUP_TEXTS", 2)
    assert extractor(texts) == expected
    source = iter(["Nice bed."] * 100_000)
    next(extractor.stream(source))
    assert len(list(source)) > 99_000


def test_pandas_and_datasets(extractor):
    texts = ["Nice bed.", None, "Bad zip.", "The pizza was great."]
    expected = extractor(texts)
    assert extractor(pandas.Series(texts, index=[9, 3, 5, 1], dtype="string")) == expected
    assert pickle.loads(pickle.dumps(extractor))(texts) == expected
    mapped = datasets.Dataset.from_dict({"text": texts}).map(
        lambda batch: {"triplets": extractor(batch["text"])}, batched=True, num_proc=2
    )
    assert list(mapped["triplets"]) == expected
