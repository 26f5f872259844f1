"""Run the chosen sides, and print the tables that they belong to."""

import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import benchmarks.speed
from benchmarks.common import arguments
from benchmarks.speed.bench import MODELS, Bench
from benchmarks.speed.catalogue import COMPARISONS, SIDES
from benchmarks.speed.measuring import CORES, in_own_process
from benchmarks.speed.tables import show


def parse():
    parser = arguments(benchmarks.speed.__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        default=list(COMPARISONS),
        choices=[*COMPARISONS, *SIDES],
        metavar="NAME",
        help=f"comparisons ({', '.join(COMPARISONS)}), or single sides ({', '.join(SIDES)})",
    )
    parser.add_argument("--repeats", type=int, default=5, help="of each timing inside a process")
    parser.add_argument("--rounds", type=int, default=1, help="through all the sides, for their medians")
    parser.add_argument("--smoke", action="store_true", help="only see that it runs, and record nothing")
    parser.add_argument("--recorded", action="store_true", help="run nothing, and print the last figures")
    for name in MODELS:
        parser.add_argument(f"--{name}", type=Path, help="a .keras file, in place of the one in --runs")
    return parser.parse_args()


def main():
    options = parse()
    records = options.runs / "speed"
    records.mkdir(parents=True, exist_ok=True)
    chosen = [COMPARISONS[name].sides if name in COMPARISONS else [name] for name in options.only]
    wanted = dict.fromkeys(side for sides in chosen for side in sides)
    earlier = {path.stem: json.loads(path.read_text()) for path in records.glob("*.json")}
    fresh, rounds, failed = {}, defaultdict(list), []
    with tempfile.TemporaryDirectory() as scratch:
        models = {name: getattr(options, name) for name in MODELS}
        repeats = 1 if options.smoke else options.repeats
        bench = Bench(options.data, options.runs, Path(scratch), models, repeats, options.smoke)
        for side in () if options.recorded else [*wanted] * options.rounds:
            print(f"{side}, on {CORES} cores", file=sys.stderr)
            function, *inputs = SIDES[side]
            try:
                rounds[side].append(in_own_process(function, bench, *inputs))
            except Exception as error:  # The other sides are still worth having.
                print(error.__cause__ or error, file=sys.stderr)
                failed.append(side)
                continue
            fresh[side] = {name: median(each[name] for each in rounds[side]) for name in rounds[side][0]}
            if not options.smoke:
                (records / f"{side}.json").write_text(json.dumps(fresh[side]))
    for name, comparison in COMPARISONS.items():
        if name in options.only or any(side in options.only for side in comparison.sides):
            show(comparison, fresh, earlier)
    if failed:
        sys.exit(f"These sides failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
