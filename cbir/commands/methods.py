"""`cbir methods`."""

import argparse

from cbir import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_own_methods(parser)


def run(arguments: argparse.Namespace) -> None:
    from cbir.terminal import print_table
    from retrieval.registry import Descriptor, Encoder, Ranker, Sampler, Transform, methods

    rows = []
    for kind in (Descriptor, Sampler, Encoder, Transform, Ranker):
        for name, method in methods(kind).items():
            size = getattr(method, "size", None)
            note = " (a reconstruction)" if method.reconstruction else ""
            rows.append((method.kind, f"{name}{size.default if size else ''}", method.summary.rstrip(".") + note))
            rows += [("", f"  :{param.name}={param.default}", param.help) for param in method.params]
    print_table(("kind", "name and settings", "what it does"), rows)
