"""A wholly fine-tuned ResNet-18 on the folds of a finished task. Needs the cnn extra.

python benchmarks/embedding_resnet.py results/STUDY/TASK SHEET [EPOCHS [FOLDS]]
"""

from timing import cpu_seconds  # isort: skip

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import timm
import torch
from sklearn.metrics import balanced_accuracy_score

from retinaflow.io.images import read_grey
from retinaflow.learn.cnn import BATCH, IMAGENET_GREY, IMAGENET_SPREAD, augment

SIDE, EPOCHS, RATE = 224, 20, 1e-3


def tensor(images):
    pixels = (np.array(images, np.float32) - IMAGENET_GREY) / IMAGENET_SPREAD
    return torch.from_numpy(pixels).permute(0, 3, 1, 2)


def fine_tuned(images, y, epochs):
    """Classes weigh equally in the loss, so the most probable class is a balanced decision."""
    torch.manual_seed(0)
    random, labels = np.random.default_rng(0), torch.as_tensor(y)
    classes, batches = int(y.max()) + 1, -(-len(y) // BATCH)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, in_chans=1, num_classes=classes)
    optimiser = torch.optim.AdamW(model.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=epochs * batches)
    loss = torch.nn.CrossEntropyLoss(weight=1 / labels.bincount())
    for _ in range(epochs):
        for batch in np.array_split(random.permutation(len(y)), batches):
            optimiser.zero_grad()
            views = tensor([augment(image, random) for image in images[batch]])
            loss(model(views), labels[batch]).backward()
            optimiser.step()
            schedule.step()
    return model.eval()


def main(task, sheet, epochs=EPOCHS, folds=None):
    torch.set_num_threads(1)
    rows = pd.read_csv(Path(task, "predictions.csv"), dtype={"sample": str}).query("repeat == 0")
    paths = pd.read_csv(sheet, dtype=str).set_index("sample")["path"][rows["sample"]]
    greys = (read_grey(Path(sheet).parent / path) for path in paths)
    images = np.array([cv2.resize(g, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for g in greys])
    images = images[..., None] / np.float32(255)
    y, classes = pd.factorize(rows["label"])
    predicted = np.full(len(y), -1)

    def cross_validate():
        for fold in sorted(set(rows["fold"]))[:folds]:
            test = (rows["fold"] == fold).to_numpy()
            model = fine_tuned(images[~test], y[~test], epochs)
            with torch.inference_mode():
                predicted[test] = model(tensor(images[test])).argmax(dim=1)

    seconds, tested = cpu_seconds(cross_validate), predicted >= 0
    ours = balanced_accuracy_score(rows["label"][tested], rows["predicted"][tested])
    theirs = balanced_accuracy_score(rows["label"][tested], classes[predicted[tested]])
    print(f"Balanced accuracy on {tested.sum()} samples: the task {ours:.3f}, ResNet {theirs:.3f}")
    print(f"The ResNet took {seconds:.0f} CPU s; benchmarks/workflow.py times the task")


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:]))
