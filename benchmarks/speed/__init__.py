"""kdc's speed beside its fastest peers, through Python, the command line and the SavedModel.

A side is one system doing one job, in a process of its own. Sides run one after the other, on all the
cores that this command may use; `taskset` narrows them. A figure is the median of some repeats after a
warm-up, except that a whole command counts from its launch to its exit.
"""

import os

from kdc.cli.quiet import ENVIRONMENT

os.environ.update(ENVIRONMENT | os.environ)  # TensorFlow runs as it does in the commands.
