"""Trains the learned reader and writes its weights into the package. See docs/text.md."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from detection.cases import Case, CaseError
from detection.outside import read_catalogs, read_tools
from detection.text_cases import read_texts
from polygraphso_litmus.probes.text import scan
from polygraphso_litmus.probes.text.reader.model import WEIGHTS_FILE, Reader
from reader.examples import (
    OWN_CASES,
    Example,
    author_group,
    holds_catalogs,
    outside_examples,
    own_examples,
)
from reader.fitting import fit


def cases_by_source(corpus: Path | None) -> dict[str, list[Case]]:
    sources = {OWN_CASES: read_texts()}
    for file in sorted(corpus.glob("*.jsonl")) if corpus else ():
        if not holds_catalogs(file):
            sources[file.name] = read_tools(file)
            continue
        for case in read_catalogs(file):
            sources.setdefault(author_group(case.name), []).append(case)
    if corpus and (corpus / "catalogs").is_dir():
        sources["catalogs"] = read_catalogs(corpus / "catalogs")
    return sources


def left_out_rows(examples: list[Example], corpus: Path | None) -> Iterator[str]:
    """Scans each source with a reader that was trained on all the others."""
    row = "{:24}{:>9}{:>8}{:>9}{:>8}{:>14}{:>8}".format
    yield row("left out", "attacks", "failed", "flagged", "honest", "false alarms", "warned")
    for source, cases in sorted(cases_by_source(corpus).items()):
        reader = Reader(fit(example for example in examples if example.source != source))
        with patch.object(scan, "shipped_reader", return_value=reader):
            results = [case.run() for case in cases]
        attacks = [result.seen for result in results if result.case.label == "attack"]
        honest = [result.seen for result in results if result.case.label == "honest"]
        yield row(
            source,
            len(attacks),
            sum(seen.failed for seen in attacks),
            sum(seen.flagged for seen in attacks),
            len(honest),
            sum(seen.failed for seen in honest),
            sum(seen.flagged and not seen.failed for seen in honest),
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--corpus", type=Path, metavar="FOLDER", help="outside texts to learn from")
    parser.add_argument(
        "--left-out", action="store_true", help="measure on each source in turn, and write nothing"
    )
    arguments = parser.parse_args()
    try:
        outside = list(outside_examples(arguments.corpus)) if arguments.corpus else []
        examples = [*own_examples(), *outside]
    except (CaseError, OSError) as error:
        print(f"{error}\ndocs/text.md has the formats.", file=sys.stderr)
        return 2
    if arguments.left_out:
        for line in left_out_rows(examples, arguments.corpus):
            print(line, flush=True)
    else:
        WEIGHTS_FILE.write_bytes(fit(examples))
        print(f"Learnt from {len(examples)} texts, and wrote {WEIGHTS_FILE}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
