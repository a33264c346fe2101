"""Times PyABSA's triplet model with an untrained head, installed into a folder of its own.

Its package contacts the network on import, so only the model's file is loaded, by path.
"""

import importlib.util
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import torch

from simpletag.trainer.recipes import BERT

RELEASE = "pyabsa==2.4.2"
MODEL_FILE = "pyabsa/tasks/AspectSentimentTripletExtraction/models/model.py"
PADDING, BATCH = 80, 16
# Its English defaults, with the ten tags of its grid.
SETTINGS = {"hidden_dim": 768, "gcn_dim": 300, "output_dim": 10, "num_layers": 1, "pooling": "avg"}


def load_model():
    with tempfile.TemporaryDirectory() as folder:
        install = ("-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, RELEASE)
        subprocess.run([sys.executable, *install], check=True)
        spec = importlib.util.spec_from_file_location("peer_model", Path(folder, MODEL_FILE))
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    vocabularies = {"get": lambda _: 100}
    config = SimpleNamespace(
        pretrained_bert=BERT, emb_dropout=0.5, device="cpu", **SETTINGS, **vocabularies
    )
    return module.EMCGCN(config).eval()


@torch.inference_mode()
def seconds(token_ids):
    model = load_model()
    ids = torch.tensor([(row + [0] * PADDING)[:PADDING] for row in token_ids])

    def forward(batch):
        # Its parser would fill these; their values don't change the cost.
        pairs = dict.fromkeys(model.inputs[2:], torch.ones(len(batch), PADDING, PADDING).long())
        model({"token_ids": batch, "masks": (batch > 0).float(), **pairs})

    forward(ids[:2])
    start = time.perf_counter()
    for batch in ids.split(BATCH):
        forward(batch)
    return time.perf_counter() - start
