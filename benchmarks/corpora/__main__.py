"""Build the corpora that are named and missing."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import benchmarks.corpora
from benchmarks.corpora.catalogue import CORPORA, build
from benchmarks.corpora.sources import SOURCES
from kdc.errors import KdcError


def corpora_named(name):
    """One corpus, or all those in a folder such as `tools`."""
    if not (found := [corpus for corpus in CORPORA if name in (corpus, corpus.partition("/")[0])]):
        raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(CORPORA)}")
    return found


def local_source(argument):
    name, _, folder = argument.partition("=")
    if name not in SOURCES or not folder:
        raise argparse.ArgumentTypeError(f"expected SOURCE=FOLDER, with one of {', '.join(SOURCES)}")
    if not (path := Path(folder).expanduser()).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {folder}")
    return replace(SOURCES[name], folder=path)


def parse(words):
    parser = argparse.ArgumentParser(
        "python -m benchmarks.corpora",
        description=benchmarks.corpora.__doc__,
        epilog="sources:\n" + "\n".join(f"  {name:<12}{source}" for name, source in SOURCES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of corpora")
    parser.add_argument(
        "names", nargs="*", type=corpora_named, metavar="NAME", help=f"by default all: {', '.join(CORPORA)}"
    )
    parser.add_argument(
        "--source",
        nargs="+",
        action="extend",
        default=[],
        type=local_source,
        metavar="SOURCE=FOLDER",
        help="a copy of a source's repository, to read in place of a download",
    )
    return parser.parse_args(words)


def main(words=None):
    options = parse(words)
    sources, failed = SOURCES | {source.name: source for source in options.source}, []
    for name in dict.fromkeys(name for found in options.names or [CORPORA] for name in found):
        if (options.data.expanduser() / name).is_dir():
            print(f"{name} is there already", file=sys.stderr)
            continue
        credits = "; ".join(str(sources[each]) for each in CORPORA[name][1:])
        print(f"Building {name}, from {credits}", file=sys.stderr)
        try:
            build(options.data, name, sources)
        except (KdcError, OSError) as error:  # The other corpora are still worth having.
            print(error, file=sys.stderr)
            failed.append(name)
    if failed:
        sys.exit(f"Not built: {', '.join(failed)}")


if __name__ == "__main__":
    main()
