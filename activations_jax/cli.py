"""The `activations-jax` command. Each command imports what it needs, so that `--help` is quick."""

import argparse
import gc
import sys
from collections.abc import Sequence

import activations_jax as aj
from activations_jax.errors import UsageError
from activations_jax.spelling import spell_out_what_cannot_be_printed

SPEC = 'a name, a formula such as "x*cos(2*x)", or FILE.py:name'


def main(argv: Sequence[str] | None = None) -> int:
    spell_out_what_cannot_be_printed()
    gc.set_threshold(100_000)  # importing and tracing make many objects, and little garbage
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    try:
        if arguments.command in (_run, _search):
            arguments.overrides = _overrides(others)
        elif others:
            parser.error(f"unrecognized arguments: {' '.join(others)}")
        return arguments.command(arguments) or 0
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (OSError, KeyboardInterrupt) as error:
        failed = isinstance(error, OSError)
        advice = _how_to_resume(failed) if arguments.command in (_run, _search) else []
        print(f"Stopped: {str(error) or 'interrupted'}.", *advice, file=sys.stderr)
        return 1 if failed else 130


def _how_to_resume(failed: bool) -> list[str]:
    from activations_jax.study.storage import IF_FULL

    return ["The same command carries on from the last checkpoint.", *[IF_FULL] * failed]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="activations-jax", description=aj.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: object, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(command=command)
        return added

    run = add("run", _run, "Train and compare activations. Override any key with --config.KEY=VALUE.")
    run.add_argument(
        "--config", metavar="NAME_OR_FILE[:PRESET]", help="quickstart, mnist_mlp, ... or FILE.py"
    )
    run.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="KEY=A,B,...",
        help="make a suite, with a setting for each value; several give every combination",
    )
    run.add_argument("--workdir", help="where results go, and a study resumes (default: runs/NAME-HASH)")
    run.add_argument("--dry-run", action="store_true", help="print the plan and an estimate of its time")
    cluster = run.add_argument_group("several hosts")
    cluster.add_argument("--distributed", action="store_true", help="join the Slurm job or TPU pod")
    cluster.add_argument("--coordinator", metavar="HOST:PORT", help="or join by the first host's address")
    cluster.add_argument("--processes", type=int, help="how many hosts")
    cluster.add_argument("--process-id", type=int, help="which of them this is, from 0")

    search = add("search", _search, "Search for new activations, and confirm the best in a study.")
    search.add_argument("--config", metavar="NAME_OR_FILE[:PRESET]", help="the setting; keys as for run")
    search.add_argument("--candidates", type=int, required=True, help="how many distinct formulas to train")
    search.add_argument("--workdir", help="where it is kept, and resumes (default: runs/search-NAME-HASH)")

    report = add(
        "report", _report, "Write the report of a study's or a suite's folder, or of several together."
    )
    report.add_argument("folders", nargs="+", metavar="DIR")
    report.add_argument("--baseline", metavar="SPEC", help="default: the study's first activation")
    report.add_argument(
        "--out", metavar="DIR", help="default: the folder itself, or a new one beside several"
    )

    xor = add("xor", _xor, "Train one neuron on XOR from 100 random starts, and draw its decision regions.")
    xor.add_argument("specs", nargs="*", metavar="SPEC", help=SPEC)
    xor.add_argument("--out", default="xor.png", metavar="FILE")

    add("list", _list, "Print the catalogue of activations.")
    add("describe", _describe, "Compute an activation's properties.").add_argument("spec", help=SPEC)
    add("check", _check, "Test an activation's implementation.").add_argument("spec", help=SPEC)

    plot = add("plot", _plot, "Draw activations and their derivatives.")
    plot.add_argument("specs", nargs="*", metavar="SPEC", help=f"{SPEC} (default: the whole catalogue)")
    plot.add_argument("--out", default="activations.png", metavar="FILE", help="a PNG, SVG or PDF file")
    plot.add_argument("--grid", action=argparse.BooleanOptionalAction, help="a panel for each, or overlaid")
    plot.add_argument("--limits", nargs=2, type=float, default=(-5.0, 5.0), metavar=("LOW", "HIGH"))

    export = add("export", _export, "Write an activation as a PyTorch module, or as LaTeX.")
    export.add_argument("spec", help='a name, or a formula such as "x*cos(2*x)"')
    export.add_argument("--to", required=True, metavar="torch|latex")
    export.add_argument("--out", metavar="FILE", help="default: print it")
    return parser


def _overrides(words: list[str]) -> dict[str, str]:
    """`--config.KEY=VALUE` or `--config.KEY VALUE`. A key alone is True."""
    overrides, words = {}, list(words)
    while words:
        word = words.pop(0)
        key, equals, value = word.removeprefix("--config.").partition("=")
        if not word.startswith("--config."):
            meant = key.lstrip("-").removeprefix("config.")
            fix = f"--config.{meant}={value}" if equals else "--config=NAME, or --config.KEY=VALUE"
            raise UsageError(f"Cannot read the argument {word!r}. Did you mean {fix}?")
        if not equals:
            value = words.pop(0) if words and not words[0].startswith("--") else "True"
        overrides[key] = value
    return overrides


def _varied(flags: list[str]) -> dict[str, str]:
    varied: dict[str, str] = {}
    for flag in flags:
        key, equals, values = flag.partition("=")
        if not equals:
            raise UsageError(
                f"--vary is {flag!r}, and must be a key and its values, as in model.depth=2,8,16."
            )
        if key in varied:
            raise UsageError(f"{key} is varied twice. Give all its values in one --vary.")
        varied[key] = values
    return varied


def _specs(arguments: argparse.Namespace) -> list[str]:
    return [spec for word in arguments.specs for spec in aj.functions.split_specs(word)]


def _run(arguments: argparse.Namespace) -> None:
    from activations_jax.study.config import resolve
    from activations_jax.study.cores import use_cores
    from activations_jax.study.suite_config import is_suite, resolve_suite
    from activations_jax.study.tuning import runs_at_once
    from activations_jax.training import hosts

    cluster = arguments.coordinator, arguments.processes, arguments.process_id
    if arguments.distributed or cluster != (None, None, None):
        hosts.join(*cluster)
    config = aj.load_config(arguments.config, arguments.overrides, vary=_varied(arguments.vary))
    studies = resolve_suite(config).values() if is_suite(config) else [resolve(config)]
    use_cores(min(map(runs_at_once, studies)))
    if arguments.dry_run:
        from activations_jax.api import make_runner
        from activations_jax.data.memory_guard import refusing_exhaustion
        from activations_jax.study.dry_run import dry_run

        with refusing_exhaustion():
            print(dry_run(make_runner(config, arguments.workdir)))
    elif study := aj.run_study(config, arguments.workdir):
        print(f"{study.report.text}\n\nReport: {study.report.path}")


def _search(arguments: argparse.Namespace) -> None:
    from activations_jax.study.cores import use_cores

    config = aj.load_config(arguments.config, arguments.overrides)
    use_cores(arguments.candidates)
    study = aj.search(config, arguments.workdir, candidates=arguments.candidates)
    print(f"{study.report.text}\n\nReport: {study.report.path}")


def _report(arguments: argparse.Namespace) -> None:
    from activations_jax.report.folders import write_report

    report = write_report(arguments.folders, arguments.baseline, arguments.out)
    print(f"{report.text}\n\nReport: {report.path}")


def _xor(arguments: argparse.Namespace) -> None:
    print(aj.xor(_specs(arguments), arguments.out))


def _list(_: argparse.Namespace) -> None:
    for activation in map(aj.functions.get, aj.functions.names()):
        print(f"{activation.name:<16}{activation.family:<18}{activation.formula}")


def _describe(arguments: argparse.Namespace) -> None:
    print(aj.describe(arguments.spec))


def _check(arguments: argparse.Namespace) -> int:
    from activations_jax.analysis.check import CheckFailed

    try:
        print(aj.check(arguments.spec))
    except CheckFailed as failure:
        print(failure)
        return 1
    return 0


def _plot(arguments: argparse.Namespace) -> None:
    aj.plot(*_specs(arguments), out=arguments.out, grid=arguments.grid, limits=tuple(arguments.limits))
    print(f"Figure: {arguments.out}")


def _export(arguments: argparse.Namespace) -> None:
    from activations_jax.export.exporting import export, save

    text = export(arguments.spec, arguments.to)
    print(text if arguments.out is None else save(text, arguments.out))
