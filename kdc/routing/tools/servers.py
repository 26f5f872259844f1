"""Enabling all of a server's tools by its name, in the graph."""

from collections.abc import Sequence

import tensorflow as tf

from kdc.ops.sequences import Sequences
from kdc.routing.tools.names import ToolNames
from kdc.text.words import lookup_table


class Servers(tf.Module):
    """Turns lists of the names of servers and domains into the numbers of the domains that they stand for."""

    def __init__(self, names: ToolNames, domains: Sequence[str]) -> None:
        super().__init__()
        groups = names.groups(domains)
        self.count, self.table = len(groups), lookup_table(list(groups), range(len(groups)), -1)
        with tf.init_scope():
            self.members = tf.constant([number for group in groups.values() for number in group])
            self.bounds = tf.cumsum([0, *map(len, groups.values())])

    def __call__(self, lists: tf.Tensor) -> Sequences:
        names = Sequences.split(lists)
        groups = names._replace(values=self.table.lookup(tf.strings.strip(names.values))).distinct(self.count)
        places = tf.ragged.range(*(tf.gather(self.bounds, groups.values + end) for end in (0, 1)))
        rows = tf.gather(groups.rows, places.value_rowids())
        return Sequences.from_rows(tf.gather(self.members, places.values), rows, groups.size)
