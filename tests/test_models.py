import math

import pytest
import torch
from tiny import ENCODERS, HEADS, tiny_model, toy_examples
from transformers import AutoModel, AutoModelForTokenClassification

from benchmarks.reproduce import ABLATIONS
from simpletag import CATTForTokenClassification, SimpleTagConfig, SimpleTagError
from simpletag.attention_grid import ConvBlock
from simpletag.encoding import encode_with_attention
from simpletag.tagging_head import MultiHeadSelection


def batch_of(model, tokenizer, examples):
    return model.collate(model.encode_examples(examples, tokenizer).features)


def unlabelled(*texts):
    return [{"text": text, "triplets": []} for text in texts]


def close(first, second):
    torch.testing.assert_close(first, second, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_any_encoder_trains_reloads_and_ignores_padding(encoder, head, tokenizer, tmp_path):
    model = tiny_model(head, encoder).train()
    loss = model(**batch_of(model, tokenizer, toy_examples(6))).loss
    loss.backward()
    assert loss.isfinite() and model.get_input_embeddings().weight.grad.any()

    model.eval().save_pretrained(tmp_path)
    reloaded = AutoModel.from_pretrained(tmp_path)
    examples = unlabelled("The bed was okay.", "I think the wine list was really good but slow.")
    alone = model(**batch_of(model, tokenizer, examples[:1]))
    padded = reloaded(**batch_of(model, tokenizer, examples))
    for name in {"logits", "word_logits", "pair_logits"} & alone.keys():
        close(padded[name][tuple(map(slice, alone[name].shape))], alone[name])


@pytest.mark.parametrize("encoder", ENCODERS)
def test_training_reads_attention_before_dropout(encoder):
    ids = torch.tensor([[2, 10, 11, 12, 3]])
    _, maps = encode_with_attention(tiny_model("tags", encoder).train().encoder, ids, ids * 0 + 1)
    assert [tuple(layer.shape) for layer in maps] == [(1, 4, 5, 5)] * 2
    close(torch.stack(list(maps)).sum(-1), torch.ones(2, 1, 4, 5))


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_each_ablation_uses_all_of_its_head(ablation, tokenizer):
    model = tiny_model("tags", "bert", {"num_hidden_layers": 6}, **ABLATIONS[ablation]).train()
    model(**batch_of(model, tokenizer, toy_examples(4))).loss.backward()
    assert all(parameter.grad is not None for parameter in model.head.parameters())


def test_selection_is_a_rotary_product():
    torch.manual_seed(0)
    selection = MultiHeadSelection(tiny_model("tags").config, classes=4, size=8)
    states = torch.randn(1, 5, 32)

    def rotation(position):
        matrix = torch.zeros(8, 8)
        for k in range(4):
            angle = position * 10_000 ** (-2 * k / 8)
            matrix[k, k] = matrix[k + 4, k + 4] = math.cos(angle)
            matrix[k + 4, k], matrix[k, k + 4] = math.sin(angle), -math.sin(angle)
        return matrix

    queries, keys = (side(states).view(5, 4, 8) for side in (selection.query, selection.key))
    scores = selection(states)[0]
    for i in range(5):
        for j in range(5):
            for c in range(4):
                expected = (rotation(i) @ queries[i, c]) @ (rotation(j) @ keys[j, c]) / 8**0.5
                close(scores[i, j, c], expected)


def test_tagging_head_follows_the_equations(tokenizer):
    model = tiny_model("tags", conv_blocks=1)
    batch = batch_of(model, tokenizer, [next(e for e in toy_examples(9) if e["triplets"])])
    head, block = model.head, model.head.grid.blocks[0]
    block.norm.running_mean.normal_()
    tokens, attentions = encode_with_attention(
        model.encoder, batch["input_ids"], batch["attention_mask"]
    )
    starts = batch["word_starts"][0].tolist()
    words = range(len(starts))

    def stacked(i, j):
        scores = [layer[0, :, starts[i], starts[j]] for layer in attentions]
        return torch.cat([*scores, head.grid.relative_positions.weight[j - i + 32]])

    def refined(i, j):
        total = block.convolution.bias + sum(
            block.convolution.weight[:, :, di + 1, dj + 1] @ stacked(i + di, j + dj)
            for di in (-1, 0, 1)
            for dj in (-1, 0, 1)
            if i + di in words and j + dj in words
        )
        return block.norm(total.relu()[None])[0]

    states, branch = tokens[:, starts], head.branches
    from_tokens = branch["tokens_to_pairs"](states)[0]
    outputs, loss = model(**batch), 0
    for i in words:
        word = branch["tokens_to_words"](states[0, i]) + branch["attention_to_words"](refined(i, i))
        close(outputs.word_logits[0, i], word)
        loss -= word.log_softmax(-1)[batch["labels"][0, i]]
        for j in words:
            pair = from_tokens[i, j] + branch["attention_to_pairs"](refined(i, j))
            close(outputs.pair_logits[0, i, j], pair)
            tag = 0
            for a, b, c, d, sentiment in batch["triplet_labels"][0].tolist():
                if (a <= i <= b and c <= j <= d) or (a <= j <= b and c <= i <= d):
                    tag = sentiment + 1
            loss -= pair.log_softmax(-1)[tag]
    close(outputs.loss, loss / len(starts))


def test_batch_norm_statistics_leave_out_padding():
    torch.manual_seed(0)
    block, grid = ConvBlock(3).train(), torch.randn(1, 6, 6, 3)
    is_cell = torch.zeros(1, 6, 6, dtype=torch.bool)
    is_cell[:, :4, :4] = True
    close(block(grid, is_cell)[:, :4, :4], block(grid[:, :4, :4], is_cell[:, :4, :4]))


def test_constituent_layer_follows_the_equations():
    layer = tiny_model("catt").layers[0]
    for parameter in layer.parameters():
        parameter.data.normal_(std=0.3)
    n, states, earlier = 5, torch.randn(1, 5, 32), torch.rand(1, 5)
    output, links, matrix = layer(states, torch.ones(1, n, dtype=torch.bool), earlier)

    normed = layer.attention_norm(states)[0]
    queries, keys = layer.adjacent.query(normed), layer.adjacent.key(normed)

    def choice(i, j):
        scores = {
            k: math.exp((queries[i] @ keys[k]).item() / 32**0.5)
            for k in (i - 1, i + 1)
            if 0 <= k < n
        }
        return scores[j] / sum(scores.values())

    adjacent = torch.tensor([math.sqrt(choice(i, i + 1) * choice(i + 1, i)) for i in range(n - 1)])
    grown = earlier[0, :-1] + (1 - earlier[0, :-1]) * adjacent
    close(links[0, :-1], grown)
    expected = torch.tensor(
        [[grown[min(i, j) : max(i, j)].prod() for j in range(n)] for i in range(n)]
    )
    close(matrix[0], expected)

    q, k, v = layer.query_key_value(normed).view(n, 3, 4, 8).unbind(1)
    heads = [(expected * (q[:, h] @ k[:, h].T / 8**0.5).softmax(-1)) @ v[:, h] for h in range(4)]
    attended = states[0] + layer.output(torch.cat(heads, dim=-1))
    close(output[0], attended + layer.feed_forward(attended))


def test_catt_without_layers_is_a_stock_token_classifier(tmp_path):
    tiny_model("catt", constituent_layers=0).save_pretrained(tmp_path)
    model = AutoModelForTokenClassification.from_pretrained(tmp_path)
    ids, labels = torch.tensor([[2, 10, 11, 3]]), torch.tensor([[-100, 4, 0, -100]])
    outputs = model(ids, labels=labels)
    assert model.config.num_labels == 13
    close(outputs.logits, model.classifier(model.encoder(ids).last_hidden_state))
    close(outputs.loss, torch.nn.functional.cross_entropy(outputs.logits[0], labels[0]))


def test_constituents_only_grow_from_layer_to_layer():
    first, second = tiny_model("catt")(
        torch.tensor([[2, 10, 11, 3]]), output_constituents=True
    ).constituents
    assert (second >= first).all() and (second > first).any()


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("texts", [["great"], ["great", "We came on Monday."]])
def test_one_word_and_unlabelled_batches_have_finite_gradients(head, bf16, texts, tokenizer):
    model = tiny_model(head).train()
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss = model(**batch_of(model, tokenizer, unlabelled(*texts))).loss
    loss.backward()
    assert loss > 0
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


def test_from_encoder_keeps_the_weights_and_no_local_path(tmp_path):
    encoder = tiny_model("tags").encoder
    encoder.save_pretrained(tmp_path)
    model = CATTForTokenClassification.from_encoder(tmp_path, constituent_layers=1)
    close(model.encoder.state_dict(), encoder.state_dict())
    assert str(tmp_path) not in model.config.to_json_string()


@pytest.mark.parametrize(
    "settings",
    [
        {"head": "other"},
        {"linking": "other"},
        {"format_version": 99},
        {"tokens_to_words": False, "attention_to_words": False},
    ],
)
def test_impossible_configs_are_refused(settings):
    with pytest.raises(SimpleTagError):
        SimpleTagConfig(**settings)
