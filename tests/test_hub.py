import json
import re
import shutil
import threading
from pathlib import Path

import pytest
from huggingface_hub import ModelCard
from stand_in_hub import StandInHub
from tiny import HEADS, WITHOUT_PACKAGE, run_python, tiny_model, toy_examples
from transformers import TrainingArguments

from simpletag import AspectSentimentTrainer, Extractor
from simpletag.model_cards.cards import describe, read_facts
from simpletag.samples import SAMPLE_SENTENCES

TEXT = "The pizza was great."


def test_saved_folders_and_checkpoints_work_offline_without_the_package(
    trained, tokenizer, tmp_path
):
    for head in HEADS:
        shutil.copytree(trained(head), tmp_path / head)
    arguments = TrainingArguments(tmp_path, max_steps=1, use_cpu=True)
    data = {"processing_class": tokenizer, "train_dataset": toy_examples(4)}
    AspectSentimentTrainer(tiny_model("tags", "modernbert"), arguments, **data).train()
    script = f"""
import json, torch, transformers as hf
found = {{}}
for name in {[*HEADS, "checkpoint-1"]}:
    extract = hf.pipeline("aspect-sentiment", model=name, trust_remote_code=True)
    found[name] = extract({TEXT!r})
    model = hf.AutoModel.from_pretrained(name, trust_remote_code=True)
    features = model.encode_examples({toy_examples(8)}, extract.tokenizer).features
    arguments = hf.TrainingArguments("work", max_steps=2, use_cpu=True)
    options = dict(data_collator=model.collate, processing_class=extract.tokenizer)
    trainer = hf.Trainer(model, arguments, train_dataset=features, **options)
    trainer.train()
    trainer.save_model(name + "_again")
    again = hf.pipeline("aspect-sentiment", model=name + "_again", trust_remote_code=True)
    assert isinstance(again({TEXT!r}), list)
    torch.testing.assert_close(again.model.state_dict(), model.state_dict())
    tuned, first = (p.model.get_input_embeddings().weight for p in (again, extract))
    assert not tuned.equal(first)
hf.AutoModelForTokenClassification.from_pretrained("catt_again", trust_remote_code=True)
print(json.dumps(found))
"""
    printed = run_python("-c", WITHOUT_PACKAGE + script, cwd=tmp_path, HF_HOME=tmp_path / "empty")
    for name, found in json.loads(printed.splitlines()[-1]).items():
        assert found == Extractor(tmp_path / name, backend="torch")(TEXT)
        assert found or name == "checkpoint-1"


def test_the_card_states_what_happened(trained):
    folder = trained("catt")
    card = ModelCard.load(folder / "README.md")
    (result,) = card.data.eval_results
    assert (result.dataset_name, result.metric_value) == (
        "toy-language",
        round(100 * read_facts(folder).scores[0].value, 2),
    )
    extractor = Extractor(folder, backend="torch")
    assert all(w["output"]["text"] == describe(extractor(w["text"])) for w in card.data.widget)
    assert "A toy language." in card.text and "| steps | 300 |" in card.text


@pytest.fixture
def hub(tmp_path):
    with StandInHub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": 0, "HF_HUB_DISABLE_XET": 1}
        settings |= {"HF_TOKEN": "hf_dummy", "HF_HOME": tmp_path / "home"}
        hub.python = lambda script: run_python("-c", script, cwd=tmp_path, **settings)
        yield hub
        hub.shutdown()


def commands(*lines):
    calls = (f"print('status', main({[*map(str, line)]}))" for line in lines)
    return "\n".join(["from simpletag.cli import main", *calls])


def download(hub, name, folder):
    for path, content in hub.repositories[name]["files"].items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def test_publish_then_load_in_a_fresh_process(hub, trained, tmp_path):
    folder = shutil.copytree(trained("tags"), tmp_path / "mine")
    (folder / "private_labels.csv").write_text("secret")
    printed = hub.python(
        commands(
            ("publish", folder, "org/simpletag-bert"),
            ("publish", trained("catt"), "org/catt-bert", "--public"),
            ("publish", folder, "org/catt-bert"),
            ("publish", folder, "org/demo", "--space"),
            ("extract", "--text", TEXT, "-m", "org/simpletag-bert", "--backend", "torch"),
        )
    )
    assert re.findall(r"status (\d)", printed) == ["0", "0", "1", "0", "0"] and "great" in printed
    assert [repository["private"] for repository in hub.repositories.values()] == [
        True,
        False,
        True,
    ]
    files = hub.repositories["org/simpletag-bert"]["files"]
    assert "private_labels.csv" not in files and b"transformers>=5" in files["requirements.txt"]

    download(hub, "org/simpletag-bert", tmp_path / "endpoint")
    snippet = re.search(r"(?s)```python\n(.*?)```", files["README.md"].decode())[1]
    assert '"org/simpletag-bert"' in snippet
    script = f"""{snippet}
from transformers import AutoModel
for name in ("org/simpletag-bert", "org/catt-bert"):
    print(type(AutoModel.from_pretrained(name, trust_remote_code=True)).__name__)
from endpoint.handler import EndpointHandler
print(EndpointHandler("endpoint")({{"inputs": [{TEXT!r}]}}))
"""
    extractor = Extractor(folder, backend="torch")
    assert hub.python(WITHOUT_PACKAGE + script).splitlines() == [
        str(extractor(SAMPLE_SENTENCES[0])),
        "SimpleTagForTripletExtraction",
        "CATTForTokenClassification",
        str(extractor([TEXT])),
    ]

    download(hub, "org/demo", tmp_path / "space")
    run_app = (
        "import gradio, simpletag; gradio.Blocks.launch = lambda *_, **__: 0;"
        "print(simpletag.__file__);"
        "import simpletag.inference.extractor as e; "
        "e._choose = lambda *_: ('torch', 'cpu'); import app"
    )
    assert Path(run_python("-c", run_app, cwd=tmp_path / "space").strip()).is_relative_to(tmp_path)


def test_a_pushed_corpus_opens_by_name(hub, corpora):
    script = commands(("data", "semeval", "--push", "org/semeval"))
    script += (
        "\nimport datasets; print(len(datasets.load_dataset('org/semeval', 'rest15')['test']))"
    )
    assert hub.python(script).splitlines()[-2:] == ["status 0", "685"]
    assert hub.repositories["org/semeval"]["private"]


def test_publishing_without_a_token(cli, trained, monkeypatch):
    monkeypatch.delenv("HF_TOKEN", raising=False)
    assert "hf auth login" in cli("publish", trained("tags"), "org/name", status=1).err
