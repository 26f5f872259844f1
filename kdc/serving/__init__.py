"""SavedModels for TF Serving.

An error in the graph would fail every request of a server's batch, so no value raises one. A row's answer and
its shape do not depend on the other rows, apart from float rounding. What is past a limit is skipped before
the network sees it, though a row at the limits still takes longer, and its batch waits for it.

- Invalid UTF-8 becomes U+FFFD.
- The first 10,000 `enabled` names and the first 256 `candidates` are read.
- The last `history_turns` turns of `history` are read, and the last 31 of a `conversation`, or 32 for
  `attention`. A linker reads the last 512 messages, or 192 for `select`. The numbers 31, 32 and 192 follow
  the setting `window`.
- A `time` is unknown unless it is a decimal number.
- A `beam` becomes the nearest value from 1 to 64. A `temperature` is at most 100, and NaN or a negative one
  counts as 0.
- A `tf.Example` is rejected if it is broken, has numbers in place of text, or has over 1 MiB, 256 features or
  10,000 items in a list.
"""
