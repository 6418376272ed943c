"""`python -m benchmarks.ablation DATASET...`: what each part of `auto` adds and costs, as Markdown."""

import argparse

import numpy as np

from eval import Dataset, build_index, load_dataset, score_index
from retrieval.config import AUTO, AUTO_FEATURES, AUTO_RANKER

PAPER = "pud:beta1=0.1:beta2=0.75@mr1:k=8:alpha=0.95:sigma=2"


def variants() -> dict[str, str]:
    features = AUTO_FEATURES.split("+")
    names = [feature.split("/")[0].split(":")[0] for feature in features]
    equal = "+".join(
        feature.replace(name, f"{name}:weight=1", 1) for name, feature in zip(names, features, strict=True)
    )
    without = {
        f"without `{name}`": "+".join(features[:n] + features[n + 1 :]) + f"@{AUTO_RANKER}"
        for n, name in enumerate(names)
    }
    return {
        "`auto`": AUTO,
        **without,
        "without whitening": f"{AUTO_FEATURES.replace('/whiten96', '')}@{AUTO_RANKER}",
        "with equal weights": f"{equal}@{AUTO_RANKER}",
        "always the wide graph": f"{AUTO}@{AUTO_RANKER}:k=15:alpha=0.93",
        "always the small graph": f"{AUTO}@{AUTO_RANKER}:k=6:alpha=0.8",
        "without a graph": AUTO_FEATURES,
        **{f"`auto@{ranker}`": f"{AUTO}@{ranker}" for ranker in ("qe", "kreciprocal", "rrf")},
        f"`pud@{AUTO_RANKER}`": f"pud@{AUTO_RANKER}",
        "the PUD paper's Corel-1K settings": PAPER,
    }


def measure(dataset: Dataset, config: str) -> tuple[str, float]:
    """The score on all classes and on each alternate half of them, and the seconds to describe an image."""
    metric = "ns" if dataset.headline == "ns" else "p@20"
    result = score_index(dataset, build_index(dataset, config), [metric])
    values = result.values[metric] * (1 if metric == "ns" else 100)
    second = np.array([dataset.classes.index(dataset.labels[query]) % 2 == 1 for query in dataset.queries])
    figure = ("{:.3f}" if metric == "ns" else "{:.1f}").format
    text = f"{figure(values.mean())} ({figure(values[~second].mean())}, {figure(values[second].mean())})"
    return text, result.seconds_per_image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", metavar="DATASET", nargs="+", help="the cost is that on the first")
    datasets = [load_dataset(name, protocol="query-counted") for name in parser.parse_args().datasets]
    print("| |", " | ".join(dataset.title for dataset in datasets), "| ms an image |")
    print("|---" * (len(datasets) + 2) + "|")
    for name, config in variants().items():
        cells, costs = zip(*(measure(dataset, config) for dataset in datasets), strict=True)
        print(f"| {name} |", " | ".join(cells), f"| {1000 * costs[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
