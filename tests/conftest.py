import gc
import os

os.environ |= {"NO_GCE_CHECK": "true", "HF_HUB_OFFLINE": "1", "TF_CPP_MIN_LOG_LEVEL": "2"}

import pytest
from hypothesis import settings
from xdist.scheduler import LoadFileScheduling

import kdc
from kdc.cli.quiet import ENVIRONMENT
from kdc.datasets.demo import demo_chats, demo_conversations, demo_utterances

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")

SMALL_ROUTER = {"pretrained": None, "word_width": 32, "units": 16, "hidden": 32}
SMALL_DIALOGUE_MODEL = {"word_width": 16, "units": 8, "decoder_units": 24}
SMALL_LINKER = {"pretrained": None, "word_width": 16, "units": 8, "hidden": 32, "window": 16, "shortlist": 4}


def pytest_configure():
    os.environ.update(ENVIRONMENT | os.environ)  # As the commands do.
    gc.set_threshold(50_000)
    import tensorflow as tf

    tf.debugging.disable_traceback_filtering()  # It slows tracing, which is most of the tests' time.
    [cpu] = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture(scope="session")
def utterances():
    """Train and dev."""
    return kdc.split(demo_utterances())


@pytest.fixture(scope="session")
def conversations():
    """Train and dev."""
    return kdc.split(demo_conversations())


@pytest.fixture(scope="session")
def new_router():
    return lambda rows, *recipe, **changes: kdc.DomainClassifier.from_examples(
        rows, *recipe, **SMALL_ROUTER | changes
    )


@pytest.fixture(scope="session")
def new_dialogue_model():
    return lambda rows, **changes: kdc.DialogueModel.from_examples(rows, **SMALL_DIALOGUE_MODEL | changes)


@pytest.fixture(scope="session")
def fit():
    def fit(model, train, dev=None, **options):
        validation = model.dataset(dev) if dev else None
        model.fit(model.dataset(train, shuffle=True), validation_data=validation, verbose=0, **options)
        return model

    return fit


@pytest.fixture(scope="session")
def router(utterances, new_router, fit):
    """The default recipe on the demo corpus, with a few requests in other scripts."""
    train, dev = utterances
    foreign = {
        "école": "school",
        "दिन": "day",
        "दान": "gift",
        "今天天气怎么样": "sky_a",
        "我要点披萨": "pizza",
        "🍕": "pizza",
        "⏰": "alarm",
    }
    train = train + [kdc.Utterance(text, label) for text, label in foreign.items()] * 8
    return fit(new_router(train, epochs=6), train, dev)


@pytest.fixture(scope="session")
def speaker(conversations, new_dialogue_model, fit):
    train, dev = conversations
    return fit(new_dialogue_model(train, word_width=32, units=32, decoder_units=64, epochs=8), train, dev)


@pytest.fixture(scope="session")
def chats():
    """Train and dev: busy channels with known links."""
    return demo_chats()[2:], demo_chats()[:2]


@pytest.fixture(scope="session")
def new_linker():
    return lambda rows, **changes: kdc.ReplyLinker.from_examples(rows, **SMALL_LINKER | changes)


@pytest.fixture(scope="session")
def linker(chats, new_linker, fit):
    train, dev = chats
    return fit(new_linker(train, epochs=8), train, dev)


@pytest.fixture
def tiny_encoder(tmp_path_factory):
    """The folder of a sentence encoder."""
    import tiny_bert

    return tiny_bert.write(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def scramble():
    """Give every trainable weight random values, so that no term hides behind a zero."""
    import numpy as np

    def scramble(layer, spread=0.4):
        random = np.random.default_rng(0)
        for weight in layer.trainable_weights:
            weight.assign(random.normal(0, spread, weight.shape))
        return layer

    return scramble


@pytest.fixture(scope="session")
def logged():
    """The tags in a TensorBoard folder."""
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

    def logged(folder):
        events = (event for path in folder.rglob("events.*") for event in EventFileLoader(str(path)).Load())
        return {value.tag for event in events for value in event.summary.value}

    return logged


class Scheduling(LoadFileScheduling):
    """The serving tests go to one worker, so that each model is exported once."""

    def _split_scope(self, nodeid):
        return "serving" if nodeid.startswith("tests/serving/") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return Scheduling(config, log)


def pytest_make_parametrize_id(val, argname):
    """Bytes may hold a time, as gzip's do, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None
