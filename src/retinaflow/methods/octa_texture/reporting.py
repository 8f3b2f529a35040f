"""The paper's tables, and pictures of what the descriptors see."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from retinaflow.io.images import luminance
from retinaflow.learn.kernel.grid import KernelGrid, layer_combinations
from retinaflow.methods.octa_texture.evaluation import best_first
from retinaflow.methods.octa_texture.extractors import TextureHistogram
from retinaflow.methods.octa_texture.method import OctaTexture
from retinaflow.report.blocks import COLOURS, Block, Gallery, Plot, Section, Table, new_figure
from retinaflow.report.classification import ClassificationReporter, classifiers_text
from retinaflow.report.results import StudyResults, TaskResults
from retinaflow.study.samples import Sample

VARIANTS = {"whole": "whole", "pca": "PCA"}
FIVE_METRICS = ("auc", "accuracy", "sensitivity", "specificity", "precision")
LABELS_SHOWN = 6
BARS = 256  # wider histograms are drawn with neighbouring bins merged


@dataclass
class TextureReporter(ClassificationReporter):
    method: OctaTexture

    def task_sections(self, results: StudyResults, task: TaskResults) -> list[Section]:
        board, layers = task.leaderboard, results.study.layers
        best = next(e for e in self.method.extractors() if e.title == board["descriptor"].iloc[0])
        labels = [label for some in results.planned(task).classes.values() for label in some]
        return [
            *super().task_sections(results, task),
            Section("Texture", partial(_textures, results, labels, best)),
            Section("Layers and features", partial(_paper_tables, board, layers)),
            Section("Principal components", partial(_variance_plots, task["components"])),
        ]

    def study_sections(self, results: StudyResults) -> list[Section]:
        if results.study.tasks:  # each shows its own best descriptor
            return []
        labels = sorted({sample.label for sample in results.study.samples})[:LABELS_SHOWN]
        return [Section("Texture", _textures(results, labels, self.method.extractors()[0]))]

    def measuring_text(self, results: StudyResults) -> str:
        settings, layers = self.method.settings, results.study.layers
        families = {
            "lbp_riu2": "rotation-invariant uniform local binary patterns at (points, radius)",
            "lbp": "local binary patterns at (points, radius)",
            "brief": "BRIEF at (patch size, pairs)",
        }
        descriptors = [
            f"{families[family]} " + ", ".join(f"({a}, {b:g})" for a, b in sorted(set(listed)))
            for family, listed in settings.descriptors
            if listed
        ]
        text = (
            f"Each en-face image{results.layers_text} was summarised by histograms of dense "
            f"texture codes: {'; '.join(descriptors)}."
        )
        if not results.tasks:
            return text
        combined = "each combination of layers" if len(layers) > 1 else "the layer"
        if not isinstance(settings.classifiers, KernelGrid):
            return (
                f"{text} The histograms of {combined} were used as standardised relative "
                f"frequencies. {classifiers_text(settings.classifiers)}"
            )
        variants = {
            "whole": "as relative frequencies, centred and scaled to a total variance of 10",
            "pca": "standardised and reduced to the principal components that held "
            f"{100 * settings.pca_variance:g}% of their variance",
        }
        kinds = results.tasks[0].leaderboard["classifier"].unique()
        names = {"knn": "k-nearest-neighbour", "svm": "support vector"}
        used = ", or ".join(variants[name] for name in settings.variants[::-1])
        return (
            f"{text} The histograms of {combined} were used {used}, with all scaling fitted on "
            f"training rows. Each such set of features was given to {settings.classifiers.size} "
            f"{' and '.join(names[kind] for kind in sorted(kinds))} classifiers."
        )


def _paper_tables(leaderboard: pd.DataFrame, layers: list[str]) -> list[Block]:
    keys = ["layers", "variant"]
    best = best_first(leaderboard).drop_duplicates(keys).set_index(keys)
    variants = [name for name in VARIANTS if name in best.index.unique("variant")]
    best = best.reindex(pd.MultiIndex.from_product([list(layer_combinations(layers)), variants]))
    shown = pd.DataFrame(
        {
            "descriptor": best["descriptor"],
            "classifier": best["id"].str.rpartition(" | ")[2],
            **{name: _with_sd(best[name], best[f"{name}_sd"]) for name in FIVE_METRICS},
        }
    ).rename_axis(["layers", "features"])
    blocks: list[Block] = [
        "These tables follow the paper: mean ± SD over folds, for the candidate with the best mean "
        "AUC. Each figure is optimistic, since the eyes that measure it also chose it."
    ]
    for variant in variants:
        table = shown.xs(variant, level="features")[["descriptor", "classifier", "auc"]]
        caption = (
            f"The best candidate for each combination of layers: {VARIANTS[variant]} features."
        )
        blocks.append(Table(f"best_{variant}", caption, table.reset_index()))
    if len(variants) == 2:
        areas = {VARIANTS[name]: shown["auc"].xs(name, level="features") for name in variants}
        gain = best["auc"].xs("pca", level=1) - best["auc"].xs("whole", level=1)
        table = pd.DataFrame(areas).assign(gain_from_PCA=gain).reset_index()
        blocks.append(Table("whole_against_pca", "AUC of whole against PCA features.", table))
    caption = (
        "Five metrics of the same candidates. Each decides at its classifier's own threshold, "
        "which can put all eyes in one class although it ranks them well."
    )
    table = shown[list(FIVE_METRICS)].rename(index=VARIANTS, level="features").reset_index()
    return [*blocks, Table("five_metrics", caption, table)]


def _with_sd(means: pd.Series, spreads: pd.Series) -> pd.Series:
    text = means.map("{:.2f}".format) + " ± " + spreads.map("{:.2f}".format)
    return text.where(means.notna(), "–")


def _variance_plots(table: pd.DataFrame) -> list[Block]:
    if table.empty:
        return []
    shares, kept = table["share_of_variance"], int(table["kept"].sum())
    figure, (each, together) = new_figure(7, 2.6, ncols=2, sharex=True)
    edges = np.arange(len(table) + 1) + 0.5
    each.stairs(shares, edges, fill=True, color="0.75", label="left out")
    each.stairs(shares[:kept], edges[: kept + 1], fill=True, color=COLOURS[0], label="kept")
    each.set(xlabel="Component", ylabel="Share of variance")
    each.legend(reverse=True)
    together.plot(table["component"], shares.cumsum())
    together.plot(kept, shares[:kept].sum(), "o", color=COLOURS[0])
    together.set(xlabel="Components", ylabel="Cumulative share", ylim=(0, 1.03))
    for axes in (each, together):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    caption = (
        f"Explained variance in the best PCA candidate, {table['descriptor'].iloc[0]} of "
        f"{table['layers'].iloc[0]}, on all rows: {kept} of {len(table)} components are kept."
    )
    return [Plot("explained_variance", caption, figure)]


def _examples(results: StudyResults, labels: list[str]) -> dict[str, Sample]:
    """One sample for each label that has a usable one. Aliases are in no telling order."""
    excluded = set(results.flags.query("severity == 'excluded'")["sample"])
    usable = [s for s in results.study.samples if results.alias(s.id) not in excluded]
    by_label = {s.label: s for s in sorted(usable, key=lambda s: results.alias(s.id))}
    return {label or "no label": by_label[label] for label in labels if label in by_label}


def _textures(results: StudyResults, labels: list[str], extractor: TextureHistogram) -> list[Block]:
    if not (examples := _examples(results, labels)):
        return []
    descriptor = extractor.descriptor()
    blocks: list[Block] = []
    histograms: dict[str, dict[str, np.ndarray]] = {layer: {} for layer in results.study.layers}
    for number, (label, sample) in enumerate(examples.items(), 1):
        pictures = []
        for scan in sample.scans:
            image = luminance(results.picture(sample.id, scan.layer))
            pictures += [(scan.layer, image), (f"{scan.layer}: codes", descriptor.codes(image))]
            histograms[scan.layer][label] = descriptor.histogram(image)
        caption = f"{label}: sample {results.alias(sample.id)} and its {extractor.name} code maps."
        blocks.append(Gallery(f"codes_{number}", caption, pictures, 200))
    caption = f"The {extractor.name} histograms of those images."
    return [*blocks, Plot("histograms", caption, _histogram_figure(histograms))]


def _histogram_figure(histograms: dict[str, dict[str, np.ndarray]]) -> Figure:
    columns = min(len(histograms), 2)
    rows = -(-len(histograms) // columns)
    figure, grid = new_figure(8.4, 2.2 * rows, nrows=rows, ncols=columns, squeeze=False)
    for axes, (layer, by_label) in zip(grid.flat, histograms.items(), strict=False):
        for label, counts in by_label.items():
            merged = counts.reshape(min(len(counts), BARS), -1).sum(axis=1)
            edges = np.linspace(0, len(counts), len(merged) + 1) - 0.5
            axes.stairs(merged / merged.sum(), edges, baseline=None, linewidth=0.8, label=label)
        axes.set(title=layer, xlabel="Code", ylabel="Share of pixels", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    for axes in grid.flat[len(histograms) :]:
        axes.remove()
    figure.legend(*grid.flat[0].get_legend_handles_labels(), loc="outside right upper")
    return figure
