"""A router that TFX's own Trainer trains and its Pusher ships.

Give this file to a Trainer as its `module_file`, or run a local pipeline over a folder of CSV files:

    python pipelines/tfx_router.py CSV_FOLDER saved_models/tfx-router WORK_FOLDER ['{"epochs": 6}']
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tfx import v1 as tfx

from kdc.pipeline.train import train
from kdc.serving.export import write_saved_model


def run_fn(fn_args: tfx.components.FnArgs) -> None:
    """Train on the `train` split, with `eval` as the dev set. `custom_config` holds the settings."""
    data, dev = _rows(fn_args.train_files), _rows(fn_args.eval_files)
    with tempfile.TemporaryDirectory() as scratch:  # TFX's folders may be in a bucket, and kdc's are local.
        output = Path(scratch, "router.keras")
        model = train("domains", data, output, dev=dev, **fn_args.custom_config or {})
        write_saved_model(model, exported := Path(scratch, "exported"))
        for file in filter(Path.is_file, exported.rglob("*")):
            _copy(file, f"{fn_args.serving_model_dir}/{file.relative_to(exported).as_posix()}")
        _copy(output, f"{fn_args.model_run_dir}/{output.name}")


def _rows(patterns: list[str]) -> Iterator[dict[str, Any]]:
    """ExampleGen's records as rows for kdc's readers. A feature with one value is read as a table's cell."""
    files = sorted(file for pattern in patterns for file in tf.io.gfile.glob(pattern))
    for record in tf.data.TFRecordDataset(files, "GZIP").as_numpy_iterator():
        row = {}
        for name, feature in tf.train.Example.FromString(record).features.feature.items():
            values = [value.decode() for value in feature.bytes_list.value]
            values += [*feature.int64_list.value, *feature.float_list.value]
            row[name] = values[0] if len(values) == 1 else values or None
        yield row


def _copy(file: Path, target: str) -> None:
    tf.io.gfile.makedirs(target.rpartition("/")[0])
    tf.io.gfile.copy(str(file), target, overwrite=True)


def pipeline(data: str, output: str, work: str, settings: dict[str, Any]) -> tfx.dsl.Pipeline:
    """CsvExampleGen, Trainer and Pusher, with a tenth of the rows as the dev set."""
    splits = [
        tfx.proto.SplitConfig.Split(name=name, hash_buckets=tenths)
        for name, tenths in {"train": 9, "eval": 1}.items()
    ]
    examples = tfx.components.CsvExampleGen(
        input_base=data, output_config=tfx.proto.Output(split_config=tfx.proto.SplitConfig(splits=splits))
    )
    trainer = tfx.components.Trainer(
        module_file=str(Path(__file__).resolve()),
        examples=examples.outputs["examples"],
        custom_config=settings,
    )
    folder = tfx.proto.PushDestination.Filesystem(base_directory=output)
    pusher = tfx.components.Pusher(
        model=trainer.outputs["model"], push_destination=tfx.proto.PushDestination(filesystem=folder)
    )
    return tfx.dsl.Pipeline(
        pipeline_name="router",
        pipeline_root=f"{work}/artifacts",
        components=[examples, trainer, pusher],
        metadata_connection_config=tfx.orchestration.metadata.sqlite_metadata_connection_config(
            f"{work}/metadata.db"
        ),
        beam_pipeline_args=["--runner=FnApiRunner"],  # Beam's default may download a runner.
    )


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    folders = [str(Path(folder).resolve()) for folder in sys.argv[1:4]]
    tfx.orchestration.LocalDagRunner().run(pipeline(*folders, json.loads("".join(sys.argv[4:]) or "{}")))
