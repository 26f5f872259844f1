"""Build the benchmarks' corpora from their public sources.

    python -m benchmarks.corpora DATA [NAME ...] [--source SOURCE=FOLDER ...]

Each corpus becomes a folder of DATA, whole or not at all, and one that is there already is left alone. The
benchmarks build those that they lack. Files come from a fixed commit on GitHub, unless --source names a copy
of the repository. Only the files that kdc's TFDS builders download are held to checksums. No download has
been run against GitHub itself.

The users of skills-70, skills-90 and skills-small are simulated. The last is for long trainings: 300 skills
for clinc150's intents, 70% inclusion, and 12,000 / 2,000 / 5,000 rows. A NumPy release that changes its
random streams would change their rows.

How a build compares with the corpora behind the published figures, apart from runs of spaces, which kdc
tidies on reading:

- Equal, row for row: skills-70, skills-90, clinc150 and banking77 (their few-shot files aside), ubuntu-irc,
  tools/bfcl-live and tools/bfcl-multiturn. The IRC logs came from a copy, and BFCL's files from its package
  bfcl-eval 2026.3.23, not from the fixed commits.
- Equal for one original file, with the same files and the same rule for the rest: sgd-routing, sgd-chat and
  kdconv.
- Never built from the original files: the few-shot files, hint3, xsid, tools/metatool, tools/seal-tools,
  locomo, cast2020 and molweni. Their rules were inferred from the published rows and agree with excerpts of
  the originals, but a build may differ.
"""

import os

from kdc.cli.quiet import ENVIRONMENT

os.environ.update(ENVIRONMENT | os.environ)  # TensorFlow, which the TFDS builders load, stays quiet.
