"""SimpleTag's Figure 3: t-SNE of attention features, adding layers from low to high.

pip install scikit-learn
python -m benchmarks.attention_tsne runs/ablation-full-res15
"""

import sys
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from simpletag.data_scripts.corpora import load_set
from simpletag.encoding import encode_with_attention
from simpletag.inference.loading import load_model
from simpletag.inference.pictures import COLOURS

from .recorded import RESULTS, write_json

PICTURE = Path(__file__).parent.parent / "docs/attention-tsne.png"


@torch.no_grad()
def labelled_cells(model, tokenizer):
    """Return `(cells, layers, heads)` and each cell's class, from gold spans' first words."""
    cells, classes = [], []
    for feature in model.encode_examples(load_set("res15", "test"), tokenizer).features:
        ids, starts = torch.tensor([feature["input_ids"]]), feature["word_starts"]
        maps = torch.cat(list(encode_with_attention(model.encoder, ids, torch.ones_like(ids))[1]))
        tagged = {}
        for aspect, _, opinion, _, sentiment in feature["triplet_labels"]:
            if sentiment >= 0:
                tagged |= {(aspect, aspect): 3, (opinion, opinion): 4}
                tagged[min(aspect, opinion), max(aspect, opinion)] = sentiment
        cells += [maps[:, :, starts[i], starts[j]].numpy() for i, j in tagged]
        classes += tagged.values()
    return np.array(cells), np.array(classes)


if __name__ == "__main__":
    cells, classes = labelled_cells(*load_model(Path(sys.argv[1])))
    figure, accuracy = Figure(figsize=(12, 4), layout="constrained"), {}
    for third, axes in enumerate(figure.subplots(1, 3), 1):
        layers = cells.shape[1] * third // 3
        features, title = cells[:, :layers].reshape(len(cells), -1), f"Layers 1-{layers}"
        accuracy[title] = cross_val_score(KNeighborsClassifier(), features, classes).mean()
        points = TSNE(random_state=0).fit_transform(features)
        for at, (name, colour) in enumerate(COLOURS.items()):
            axes.scatter(*points[classes == at].T, s=6, color=colour, label=name)
        axes.set(title=title, xticks=[], yticks=[])
    axes.legend(markerscale=2)
    figure.savefig(PICTURE, dpi=80)
    write_json(RESULTS / "attention-neighbours.json", accuracy)
