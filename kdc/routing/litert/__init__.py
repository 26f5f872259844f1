"""A router as a LiteRT folder. Writing one needs TensorFlow, and answering from one does not.

- `encoder.tflite` is the backbone's encoder, from word pieces to a vector for each text.
- `answer.tflite` is the rest of the backbone, from those vectors to ranked domains.
- `match.tflite` and `synonyms.tflite` take in new tools, in a router from tools.
- `tokenizer.json` has the vocabulary and the folding, for `tokenizers` 1.0 or later. It gives the graph's ids
  for the characters that Python's Unicode tables know.
- `kdc.json` has the domains, the threshold, and the words that typos are corrected to.

Mentions, typos and clauses are handled in Python, by the same RE2 patterns as in the graph. Before the folder
is written, it answers 64 made-up requests, and is refused if its scores differ from the model's by more than
0.05 on average. Linkers and dialogue models are not converted, as their graphs work on strings throughout.
"""
