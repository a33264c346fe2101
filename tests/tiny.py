"""Tiny real parts: a toy language, tokenizers trained on it, and small random encoders."""

import os
import random
import subprocess
import sys

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, PreTrainedTokenizerFast

from simpletag.modeling import ARCHITECTURES
from simpletag.samples import sample_reviews
from simpletag.triplets import make_triplet

ASPECTS = ("pizza", "screen", "bed", "staff", "battery life", "wine list")
OPINIONS = {"great": "positive", "really good": "positive", "okay": "neutral", "awful": "negative"}
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]

_SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
}
_IDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
ENCODERS = {
    "bert": _SIZES,
    "roberta": {**_SIZES, **_IDS},
    "electra": {**_SIZES, "embedding_size": 16},
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 4, "d_inner": 64},
    "deberta-v2": {**_SIZES, "relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "modernbert": {**_SIZES, **_IDS, "cls_token_id": 2, "sep_token_id": 3},
}
HEADS = {
    "tags": ("simpletag", {"relative_position_size": 8, "selection_size": 8}),
    "span_pairs": (
        "simpletag",
        {"head": "span_pairs", "grid_channels": 16, "selection_size": 8, "span_size": 16},
    ),
    "catt": ("catt", {"constituent_layers": 2, "constituent_heads": 4, "feed_forward_size": 32}),
}


def toy_examples(count, seed=0):
    chance = random.Random(seed)
    examples = []
    for _ in range(count):
        text, triplets = "", []
        for aspect in chance.sample(ASPECTS, chance.choice((0, 1, 1, 2, 2))):
            opinion = chance.choice(list(OPINIONS))
            text += " but the " if text else chance.choice(("The ", "Our ", "I think the "))
            aspect_span = len(text), len(text) + len(aspect)
            text += f"{aspect} {chance.choice(('was', 'is'))} {opinion}"
            opinion_span = len(text) - len(opinion), len(text)
            triplets.append(make_triplet(text, aspect_span, opinion_span, OPINIONS[opinion]))
        examples.append({"text": f"{text or 'We came on Monday'}.", "triplets": triplets})
    return examples


def tiny_tokenizer(kind="bpe"):
    options = {"vocab_size": 400, "special_tokens": SPECIAL, "show_progress": False}
    if kind == "wordpiece":
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(**options)
    elif kind == "bpe":
        tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = trainers.BpeTrainer(**options)
    else:
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(unk_token="[UNK]", **options)
    texts = [example["text"] for example in toy_examples(500)] + sample_reviews()
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]", unk_token="[UNK]")


def tiny_model(head, encoder="bert", encoder_options=None, **settings):
    torch.manual_seed(0)
    name, defaults = HEADS[head]
    architecture = ARCHITECTURES[name]
    options = {"vocab_size": 400, **ENCODERS[encoder], **(encoder_options or {})}
    config = architecture.config_class(
        encoder_config=AutoConfig.for_model(encoder, **options), **{**defaults, **settings}
    )
    return architecture(config).eval()


def brief(triplets):
    return [(t["aspect"], t["opinion"], t["sentiment"]) for t in triplets]


def run_python(*arguments, cwd=None, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def run_two_processes(*arguments):
    launcher = ("torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")
    return run_python("-m", *launcher, "--nproc-per-node=2", *arguments)


# Put before a script, this makes the installed package impossible to import.
WITHOUT_PACKAGE = "import sys; sys.modules['simpletag'] = None\n"
