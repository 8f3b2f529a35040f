"""A wholly fine-tuned ResNet-18 on the folds of a finished task. Needs the cnn extra.

python benchmarks/embedding_resnet.py results/STUDY/TASK SHEET

It does what the task does: it predicts each fold from the others, and then trains on all rows.
Its predictions are saved as resnet.csv in the current folder.
"""

from timing import cpu_seconds  # isort: skip

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import timm
import torch
from sklearn.metrics import balanced_accuracy_score

from retinaflow.io.images import read_grey
from retinaflow.learn.cnn import BATCH, CONTRASTS, IMAGENET_GREY, IMAGENET_SPREAD, ZOOMS

SIDE, EPOCHS, RATE = 224, 20, 1e-3
MOST_TURN = 10  # degrees
# Where the processor has bfloat16, it about halves the time; elsewhere it is far slower.
BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


def augment(bscan, random):
    """Turned, zoomed, mirrored and changed in contrast, but never upside down."""
    turn = random.uniform(-MOST_TURN, MOST_TURN)
    move = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), turn, random.uniform(*ZOOMS))
    moved = cv2.warpAffine(bscan, move, (SIDE, SIDE))[:, :: random.choice([1, -1])]
    return ((moved - moved.mean()) * random.uniform(*CONTRASTS) + moved.mean()).clip(0, 1)


def logits(model, bscans):
    pixels = (np.array(bscans, np.float32)[:, None] - IMAGENET_GREY) / IMAGENET_SPREAD
    with torch.autocast("cpu", enabled=BFLOAT16):
        return model(torch.from_numpy(pixels).to(memory_format=torch.channels_last)).float()


def fine_tuned(bscans, y):
    """Classes weigh equally in the loss, so the most probable class is a balanced decision."""
    torch.manual_seed(0)
    random, labels = np.random.default_rng(0), torch.as_tensor(y)
    classes, batches = int(y.max()) + 1, -(-len(y) // BATCH)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, in_chans=1, num_classes=classes)
    model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=EPOCHS * batches)
    loss = torch.nn.CrossEntropyLoss(weight=1 / labels.bincount())
    for _ in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(y)), batches):
            optimiser.zero_grad()
            views = [augment(bscan, random) for bscan in bscans[batch]]
            loss(logits(model, views), labels[batch]).backward()
            optimiser.step()
            schedule.step()
    return model.eval()


def main(task, sheet):
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    rows = pd.read_csv(Path(task, "predictions.csv"), dtype={"sample": str}).query("repeat == 0")
    paths = pd.read_csv(sheet, dtype=str).set_index("sample")["path"][rows["sample"]]
    greys = (read_grey(Path(sheet).parent / path) for path in paths)
    bscans = np.array([cv2.resize(g, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for g in greys])
    bscans = bscans / np.float32(255)
    y, classes = pd.factorize(rows["label"])

    def cross_validate():
        for fold in sorted(set(rows["fold"])):
            test = (rows["fold"] == fold).to_numpy()
            model = fine_tuned(bscans[~test], y[~test])
            with torch.inference_mode():  # with the mirror image, as the task has it
                scores = logits(model, bscans[test]) + logits(model, bscans[test][..., ::-1])
            rows.loc[test, "resnet"] = classes[scores.argmax(dim=1).numpy()]

    folds_s = cpu_seconds(cross_validate)
    rows[["sample", "fold", "label", "resnet"]].to_csv("resnet.csv", index=False)
    for name, column in (("The task", "predicted"), ("ResNet-18", "resnet")):
        accuracy = balanced_accuracy_score(rows["label"], rows[column])
        errors = (rows["label"] != rows[column]).sum()
        print(f"{name}: balanced accuracy {accuracy:.3f}, {errors} errors in {len(rows)}")
    final_s = cpu_seconds(partial(fine_tuned, bscans, y))
    precision = "bfloat16" if BFLOAT16 else "float32"
    print(f"In {precision}, the folds took {folds_s:.0f} CPU s, the final model {final_s:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
