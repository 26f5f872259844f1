"""tensorflow-datasets builders for five public corpora, and the `tfds:` names that load them as records.

A name is `tfds:NAME[/CONFIG][:SPLIT][@FOLDER]`. The split is `train` unless one is named, and may be any TFDS
expression, such as `train[:10%]+dev`, where `dev` stands for `validation`. Records come in the order of the
original files, and the splits are the official ones. Builds are kept under `~/tensorflow_datasets`, or
`TFDS_DATA_DIR`.

Any other text-classification set that TFDS knows gives utterances, such as `tfds:glue/sst2:dev`, and in
Python so does an imported builder of your own. kdc reads its `supervised_keys`, or else the only text feature
and the first class label by name. Sets of sentence pairs, of several labels an example, or of scores are
refused before any download. Only the data's own host is contacted, so community names such as
`huggingface:imdb` are not available.

Importing this package registers the builders with `tfds.load`, and `builder.info.citation` has each one's
BibTeX entry. An utterance has the features `index`, `text`, `label` (a `ClassLabel`), `enabled`, `history`
and `group`. A conversation has `index`, `id` and `messages`. TFDS shuffles examples, and `index` is the place
in the original files.

```python
builder = Clinc150()  # Or Clinc150(folder="oos-eval").
builder.download_and_prepare()
train = builder.as_dataset(split="train", as_supervised=True)
```
"""

from kdc.datasets.tfds.banking77 import Banking77
from kdc.datasets.tfds.clinc150 import Clinc150
from kdc.datasets.tfds.kdconv import KdConv
from kdc.datasets.tfds.loading import load_conversations, load_utterances
from kdc.datasets.tfds.sgd import SchemaGuidedDialogue
from kdc.datasets.tfds.ubuntu_irc import UbuntuIrc

__all__ = [
    "Banking77",
    "Clinc150",
    "KdConv",
    "SchemaGuidedDialogue",
    "UbuntuIrc",
    "load_conversations",
    "load_utterances",
]
