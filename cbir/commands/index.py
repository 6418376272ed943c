"""`cbir index`, and the up-to-date index that `cbir search` starts from."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from cbir import options

if TYPE_CHECKING:
    from retrieval import Index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index_arguments(parser)
    parser.add_argument("--relearn", action="store_true", help="learn the codebooks again, even after a small change")
    parser.add_argument("--output", metavar="FILE", help="also save the index here, for Index.load")


def add_index_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("-c", "--config", default="auto", help="a configuration string (default auto)")
    options.add_seed(parser)
    options.add_cluster(parser)
    options.add_own_methods(parser)


def run(arguments: argparse.Namespace) -> None:
    index = current_index(arguments, arguments.relearn)
    if arguments.output:
        index.save(arguments.output)
    print(f"{len(index):,} images are indexed with {index.explicit}")


def current_index(arguments: argparse.Namespace, relearn: bool = False) -> Index:
    """The folder's index from the cache, brought up to date, or a new one."""
    from cbir.terminal import name_skipped, notice
    from retrieval import Index, InputError, cache
    from retrieval.config import parse_config

    config = parse_config(arguments.config)
    identity = str(Path(arguments.folder).expanduser().resolve()), config.expanded, [step.key for step in config.steps]
    file = cache.indexes_folder() / f"{cache.digest(identity, arguments.seed)}.cbir"
    try:
        index = Index.load(file)
    except InputError:  # absent or damaged, and only a cache
        index, changed = Index.build(arguments.folder, config, seed=arguments.seed), True
    else:
        changes = index.update(relearn=relearn)
        if changed := bool(changes):
            counts = f"{len(changes.added)} added, {len(changes.removed)} removed, {len(changes.changed)} changed"
            codebooks = f"; codebooks {changes.codebooks}" if changes.codebooks else ""
            notice(f"Updated the index: {counts}{codebooks}{'; graph relearned' if index.state else ''}.")
    name_skipped(index.collection.skipped)
    if changed:
        try:
            index.save(file)
            cache.trim_indexes()
        except InputError as error:
            notice(f"{error} The next run will build the index again.")
    return index
