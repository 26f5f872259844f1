"""Build the benchmarks' corpora from their public sources.

    python -m benchmarks.corpora DATA [NAME ...] [--source SOURCE=FOLDER ...]

Each corpus becomes a folder of DATA, whole or not at all. One that is there already is left alone.
Its files are downloaded from a fixed commit on GitHub, unless `--source` names a copy of the repository.
"""

import os

from kdc.cli.quiet import ENVIRONMENT

os.environ.update(ENVIRONMENT | os.environ)  # TensorFlow, which the TFDS builders load, stays quiet.
