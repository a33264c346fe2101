import json
import os
import shutil
import tempfile
from functools import cache

import pytest

# Set before the libraries are imported. Parallel workers inherit the folder, and share its graphs.
_OWNS_CACHE = "PYTEST_XDIST_WORKER" not in os.environ
if _OWNS_CACHE:
    os.environ["SIMPLETAG_CACHE"] = tempfile.mkdtemp(prefix="simpletag-tests-")
    os.environ["HF_HOME"] = os.path.join(os.environ["SIMPLETAG_CACHE"], "huggingface")
os.environ.update(HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")


def pytest_unconfigure():
    if _OWNS_CACHE:
        shutil.rmtree(os.environ["SIMPLETAG_CACHE"], ignore_errors=True)


@pytest.fixture
def corpora():
    if not os.environ.get("SIMPLETAG_DATA"):
        pytest.skip("set SIMPLETAG_DATA to run the tests on real corpora")


@pytest.fixture(scope="session")
def tokenizer():
    from tiny import tiny_tokenizer

    return tiny_tokenizer()


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tokenizer):
    """Returns the folder of a tiny model that has learnt the toy language, by head."""
    from tiny import HEADS, tiny_model, toy_examples

    from simpletag.inference.loading import save_model
    from simpletag.trainer.fitting import Hardware
    from simpletag.trainer.plans import Plan
    from simpletag.trainer.recipes import Settings
    from simpletag.trainer.runs import train

    @cache
    def folder_of(head):
        folder = tmp_path_factory.mktemp(head)
        save_model(tiny_model(head), tokenizer, folder / "random")
        rates = {"learning_rate": 3e-3, "head_learning_rate": 5e-3}
        settings = Settings(HEADS[head][0], steps=300, evaluations=2, **rates)
        dev = {"toy-language": toy_examples(40, seed=1)}
        plan = Plan(settings, toy_examples(400), dev, ["A toy language."], folder / "random")
        train(plan, folder / "model", Hardware("fp32"))
        return folder / "model"

    return folder_of


@pytest.fixture(scope="session")
def extractor():
    from simpletag import Extractor

    return Extractor()


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, checks its status, and returns what it printed."""
    from simpletag.cli import main

    def run(*arguments, status=0):
        capsys.readouterr()
        returned = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run


@pytest.fixture
def write_jsonl(tmp_path):
    def write(rows, name="labels.jsonl"):
        path = tmp_path / name
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
        return path

    return write


@pytest.fixture
def page():
    """A page in headless Chromium. It may reach only this machine, and must raise no error."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("install Chromium to run the browser tests")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        errors, page.blocked = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.route(
            lambda url: not url.startswith(("file:", "data:", "blob:", "http://127.0.0.1")),
            lambda route: (page.blocked.append(route.request.url), route.abort()),
        )
        yield page
        browser.close()
    assert not errors
