"""Fine-tune either model with the stock `transformers.Trainer`.

python examples/stock_trainer.py simpletag google-bert/bert-base-uncased labels.jsonl my-model
python examples/stock_trainer.py catt google-bert/bert-base-uncased labels.jsonl my-model
"""

import json
import sys
from pathlib import Path

from transformers import AutoTokenizer, Trainer, TrainingArguments

from simpletag import CATTForTokenClassification, SimpleTagForTripletExtraction

MODELS = {"simpletag": SimpleTagForTripletExtraction, "catt": CATTForTokenClassification}

architecture, encoder, labels, output = sys.argv[1:]
examples = [json.loads(line) for line in Path(labels).read_bytes().splitlines()]

model = MODELS[architecture].from_encoder(encoder)
tokenizer = AutoTokenizer.from_pretrained(encoder)
features, unrepresented = model.encode_examples(examples, tokenizer)
print("Labels that the model can't represent:", dict(unrepresented))

trainer = Trainer(
    model,
    TrainingArguments(output, num_train_epochs=10, save_strategy="no"),
    data_collator=model.collate,
    train_dataset=features,
    processing_class=tokenizer,
)
trainer.train()
trainer.save_model()
