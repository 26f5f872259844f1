import functools
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import kdc

HERE = Path(__file__).parent
MAX_GROWTH = 2**29  # Bytes that any one batch may add to the peak memory of the process that serves it.


@pytest.fixture(scope="session")
def historian():
    """A router that reads history."""
    return kdc.load(HERE / "format-1/best.keras")


@pytest.fixture(scope="session")
def transformer():
    """A router that also corrects typos and reads long requests in parts."""
    return kdc.load(HERE / "format-2/best.keras")


@pytest.fixture(scope="session")
def exported(tmp_path_factory, request):
    """The version folder of the model that a fixture of that name gives, written when first asked for."""
    folder = tmp_path_factory.mktemp("exports")
    return functools.cache(lambda name: kdc.export(request.getfixturevalue(name), folder / name))


@pytest.fixture(scope="session")
def signatures(exported):
    @functools.cache
    def signatures(model):
        [graph] = SavedModel.FromString((exported(model) / "saved_model.pb").read_bytes()).meta_graphs
        return {name: found for name, found in graph.signature_def.items() if not name.startswith("__")}

    return signatures


@pytest.fixture(scope="session")
def served(exported, signatures):
    """Call a signature through the C API, in a process that has neither TensorFlow's Python nor kdc."""
    if sys.platform != "linux":
        pytest.skip("The C library's name and the memory figure are Linux's.")
    library = Path(tf.__file__).with_name("libtensorflow_cc.so.2")
    command = [sys.executable, "-I", "-S", HERE / "c_api.py", library]

    def served(model, name, /, **inputs):
        signature = signatures(model)[name]
        assert inputs.keys() == set(signature.inputs)
        feeds = {
            port.name: (port.dtype, [one.encode() if isinstance(one, str) else one for one in inputs[key]])
            for key, port in signature.inputs.items()
        }
        fetches = {key: port.name for key, port in signature.outputs.items()}
        pickle.dump((str(exported(model)), feeds, list(fetches.values())), process.stdin)
        process.stdin.flush()
        error, outputs, growth = pickle.load(process.stdout)
        assert error is None, error
        assert growth < MAX_GROWTH
        return {key: np.reshape(values, shape) for key, (shape, values) in zip(fetches, outputs, strict=True)}

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield served
