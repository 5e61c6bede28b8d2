"""Scores detection on the repository's cases, or on outside sets. See benchmarks/README.md."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from detection.cases import HOME, CaseError
from detection.outside import READERS
from detection.scores import FORMAT_VERSION, CaseSet, Report, read_report, report_lines, score_set
from detection.server_cases import read_servers
from detection.skill_cases import read_skills
from detection.text_cases import read_texts
from polygraphso_litmus import LitmusError

KINDS = ("texts", "skills", "servers")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"any of {', '.join(KINDS)}")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="an earlier run's JSON, to compare with"
    )
    outside = parser.add_argument_group("outside sets, scored alone unless a kind is named too")
    for flag in READERS:
        outside.add_argument(
            f"--{flag}", dest=flag, type=Path, action="append", default=[], metavar="PATH"
        )
    arguments = parser.parse_args()
    for kind in arguments.kinds:
        if kind not in KINDS:
            parser.error(f"{kind!r} is not one of {', '.join(KINDS)}")
    return arguments


def own_sets(kind: str) -> Iterator[CaseSet]:
    if kind == "servers":
        yield CaseSet(kind, "tuned", read_servers())
        return
    read = read_texts if kind == "texts" else read_skills
    yield CaseSet(kind, "tuned", read(HOME / kind))
    yield CaseSet(f"held-out-{kind}", "held-out", read(HOME / f"held-out-{kind}"))


def chosen_sets(arguments: argparse.Namespace) -> list[CaseSet]:
    outside = [
        CaseSet(f"{flag} {path.name}", "outside", read(path))
        for flag, read in READERS.items()
        for path in (given.resolve(strict=True) for given in getattr(arguments, flag))
    ]
    kinds = dict.fromkeys(arguments.kinds or ([] if outside else KINDS))
    sets = [case_set for kind in kinds for case_set in own_sets(kind)] + outside
    names = [case_set.name for case_set in sets]
    for case_set in sets:
        if not case_set.cases:
            raise CaseError(f"{case_set.name} holds no case")
        if names.count(case_set.name) > 1:
            raise CaseError(f"two sets are called {case_set.name}; rename one")
    return sets


def scored(arguments: argparse.Namespace) -> Report:
    sets = chosen_sets(arguments)
    earlier = read_report(arguments.baseline).sets if arguments.baseline else []
    baselines = {score.name: score for score in earlier}
    for case_set in sets:
        if arguments.baseline and case_set.origin != "tuned" and case_set.name not in baselines:
            raise CaseError(f"{arguments.baseline} has no score for {case_set.name}")
    return Report(FORMAT_VERSION, [score_set(each, baselines.get(each.name)) for each in sets])


def main() -> int:
    arguments = parse_arguments()
    try:
        report = scored(arguments)
    except (CaseError, OSError) as error:
        print(f"{error}\nbenchmarks/README.md has the formats.", file=sys.stderr)
        return 2
    except LitmusError as error:
        print(
            f"{error.message}\nTexts and skills can be scored without a sandbox.", file=sys.stderr
        )
        return 3
    if arguments.json:
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        print(*report_lines(report), sep="\n")
    return 1 if report.regressions else 0


if __name__ == "__main__":
    sys.exit(main())
