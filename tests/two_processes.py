"""Run by `test_training`, alone and under torchrun: one step and one evaluation of each model."""

import json
import sys
from pathlib import Path

from tiny import tiny_model, tiny_tokenizer, toy_examples
from torch import distributed
from transformers import TrainingArguments

from simpletag import AspectSentimentTrainer
from simpletag.inference.loading import load_model

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def measure(folders, output, batch_size, accumulation, **options):
    arguments = TrainingArguments(
        output,
        use_cpu=True,
        max_steps=1,
        optim="sgd",
        learning_rate=1.0,
        max_grad_norm=0,
        save_strategy="no",
        per_device_train_batch_size=batch_size,
        gradient_accumulation_steps=accumulation,
        **options,
    )
    results = {}
    for head, folder in folders.items():
        # BatchNorm is the one layer that depends on how a batch is split.
        settings = {"conv_blocks": 0} if head == "tags" else {}
        model = tiny_model(head, "bert", NO_DROPOUT, dropout=0.0, **settings)
        before = model.get_input_embeddings().weight.detach().clone()
        data = {"processing_class": tiny_tokenizer(), "train_dataset": toy_examples(8)}
        AspectSentimentTrainer(model, arguments, **data).train()
        step = (model.get_input_embeddings().weight - before).norm().item()

        model, tokenizer = load_model(Path(folder))
        trainer = AspectSentimentTrainer(model, arguments, processing_class=tokenizer)
        examples = toy_examples(7, seed=3)
        examples[-1] = {**examples[0], "text": "We came on Monday, and we came on Monday again."}
        scores = trainer.evaluate(examples)
        results[head] = {
            "step": step,
            "scored": len(trainer.extract(examples)),
            "f1": scores["eval_f1"],
        }
    return results, trainer.is_world_process_zero()


if __name__ == "__main__":
    results, is_first = measure(json.loads(sys.argv[1]), sys.argv[2], 2, 2, ddp_backend="gloo")
    if is_first:
        Path(sys.argv[2], "results.json").write_text(json.dumps(results))
    # A process that exits with its group still open can abort.
    distributed.barrier()
    distributed.destroy_process_group()
