"""`cbir eval`."""

import argparse

from cbir import scoring
from retrieval.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scoring.add_arguments(parser)
    parser.add_argument("--feedback", type=int, metavar="ROUNDS", help="also simulate a user who marks the results")
    parser.add_argument("--marks", type=int, metavar="K", help="results marked in each round (default the dataset's k)")


def run(arguments: argparse.Namespace) -> None:
    from cbir.terminal import print_json
    from eval import build_index, evaluate, simulate_feedback
    from eval.evaluation import parse_configs
    from eval.records import table_records
    from eval.tables import feedback_table
    from retrieval.vectors import describe_on_decode

    if arguments.marks is not None and arguments.feedback is None:
        raise InputError("--marks belongs to simulated feedback. Add --feedback ROUNDS.")
    configs = parse_configs(arguments.config or "auto")
    scoring.check_exports(arguments, len(configs))
    features = [feature for config in configs for feature in config.features]
    dataset = scoring.open_dataset(arguments, describe_on_decode(features, arguments.seed))
    dataset.require_ground_truth()
    curves = {}
    for config in configs if arguments.feedback is not None else []:
        index = build_index(dataset, config, arguments.seed)
        curves[str(config)] = simulate_feedback(dataset, index, arguments.feedback, arguments.marks)
    report = evaluate(dataset, configs, arguments.metrics, scoring.seeds(arguments))
    if arguments.json:
        records = scoring.records(arguments, report)
        for record, curve in zip(records, curves.values(), strict=False):
            record["feedback"] = table_records(curve)
        print_json(records)
    else:
        tables = [feedback_table(report.label(config), curve) for config, curve in curves.items()]
        scoring.show(arguments, report, report, *tables)
    scoring.write_exports(arguments, report)
