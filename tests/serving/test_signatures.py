"""Every signature, run through TensorFlow's C API, gives the live model's answers."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import kdc
from kdc.serving.examples import example_of

REQUESTS = [
    ("ÉCOLE", ()),
    ("e\u0301cole", ()),
    ("will it rain today", ("nope", "sky_b", "news")),
    ("qzxv plorkk", ("alarm",)),
    ("", ()),
]
COLUMNS = {"text": [text for text, _ in REQUESTS], "enabled": ["\n".join(names) for _, names in REQUESTS]}
TALK = ["where are you going?", "I am going to Lima", "anything else?", "which city was it?"]
TALKS = ["\n".join(TALK), "hello"]


@pytest.mark.parametrize("name", ["serving_default", "only_enabled"])
def test_a_router(served, router, name):
    answers = served("router", name, **COLUMNS)
    live = [router.route(*request, only_enabled=name == "only_enabled") for request in REQUESTS]
    assert answers["domain"].tolist() == [answer.domain or "" for answer in live]
    for key in ("score", "in_scope"):
        assert_allclose(answers[key], [getattr(answer, key) for answer in live], atol=1e-5)
    assert_allclose(answers["attention"][2], [0, *live[2].attention.values(), *[0] * 253], atol=1e-5)
    if name == "only_enabled":
        assert answers["domains"][2].tolist() == ["sky_b", "news", "", "", ""]


def test_a_router_reads_the_latest_turns_and_the_first_names(served, historian):
    history = ["play a song", "call a cab", "will it rain"]
    enabled = "\n".join(["nope"] * 9_999 + ["sky_b", "sky_a"])
    answers = served(
        "historian", "only_enabled", text=["now"], enabled=[enabled], history=["\n".join(history)]
    )
    live = historian.route("now", ["sky_b"], history, only_enabled=True)
    assert answers["domains"][0].tolist() == ["sky_b", "", "", "", ""]
    assert_allclose(answers["history_attention"][0], live.history_attention[:0:-1], atol=1e-5)


def test_classify_ranks_as_the_default_does_and_gives_a_rejected_request_no_class(served):
    examples = [example_of({"text": [text], "enabled": names}) for text, names in REQUESTS]
    answers, plain = (
        served("router", "classify", inputs=examples),
        served("router", "serving_default", **COLUMNS),
    )
    accepted = plain["domain"] != ""
    assert accepted[2] and not accepted[4]
    assert answers["classes"][accepted].tolist() == plain["domains"][accepted].tolist()
    assert_allclose(answers["scores"][accepted], plain["scores"][accepted], atol=1e-5)
    assert (answers["classes"][~accepted] == "").all() and not answers["scores"][~accepted].any()


def test_classify_is_what_the_classify_api_asks_for(signatures):
    classify = signatures("router")["classify"]
    assert classify.method_name == "tensorflow/serving/classify"
    assert {key: port.dtype for key, port in classify.inputs.items()} == {"inputs": tf.string}
    outputs = {key: (port.dtype, len(port.tensor_shape.dim)) for key, port in classify.outputs.items()}
    assert outputs == {"classes": (tf.string, 2), "scores": (tf.float32, 2)}
    assert signatures("router")["serving_default"].method_name == "tensorflow/serving/predict"


def test_a_dialogue_model_replies(served, speaker):
    for name in ("reply", "serving_default"):
        replies = served("speaker", name, conversation=TALKS)["reply"]
        assert replies.tolist() == [speaker.reply(TALK), speaker.reply(["hello"])]
    options = {"beam": [3, 1, 1], "temperature": [0, 1.5, np.nan], "seed": [0, 2, 2]}
    assert served("speaker", "generate", conversation=TALKS[:1] * 3, **options)["reply"].tolist() == [
        speaker.reply(TALK, beam=3),
        speaker.reply(TALK, temperature=1.5, seed=2),
        speaker.reply(TALK),
    ]


def test_a_dialogue_model_attends_and_ranks(served, speaker):
    answers = served("speaker", "attention", conversation=[*TALKS, "\n".join(TALK * 10)])
    assert_allclose(answers["attention"][0, 3, :3], speaker.attention(TALK).attention[3], atol=1e-5)
    assert answers["parents"][1].tolist() == [0, *[-1] * 31]
    assert answers["first"].tolist() == [0, 0, 8]

    offered = ["you go to Oslo", "you go to Lima"]
    scores = served("speaker", "rank", conversation=TALKS, candidates=["\n".join(offered), ""])["scores"]
    live = [candidate.score for candidate in sorted(speaker.rank(TALK, offered), key=lambda one: one.index)]
    assert_allclose(scores, [[*live, *[-1e9] * 254], [-1e9] * 256], atol=1e-5)


def test_a_linker(served, linker, chats):
    messages = [kdc.Message(one.text, speaker=one.speaker) for one in chats[1][0].messages[:20]]
    inputs = {key: ["\n".join(getattr(one, key) for one in messages)] for key in ("text", "speaker")}
    inputs |= {"time": [""], "role": [""]}
    live = linker.link(messages)
    for name in ("link", "serving_default"):
        answers = served("linker", name, **inputs)
        for key, padding in {"parent": -1, "thread": -1, "score": 0}.items():
            assert_allclose(
                answers[key][0], [*(getattr(one, key) for one in live), *[padding] * 492], atol=1e-5
            )
    kept = served("linker", "select", **inputs, keep=[2])["keep"][0]
    assert len(kept := set(kept[kept >= 0])) == 2 and kept < set(linker.select(messages, 3))


@pytest.mark.parametrize("model", ["router", "speaker", "linker"])
def test_serving_can_read_and_replay_a_warm_up_request_for_each_signature(
    served, exported, signatures, model
):
    records = tf.data.TFRecordDataset(str(exported(model) / "assets.extra/tf_serving_warmup_requests"))
    requests = [
        PredictionLog.FromString(record).predict_log.request for record in records.as_numpy_iterator()
    ]
    assert sorted(request.model_spec.signature_name for request in requests) == sorted(signatures(model))
    for request in requests:
        name = request.model_spec.signature_name
        types = {key: port.dtype for key, port in signatures(model)[name].inputs.items()}
        assert {key: tensor.dtype for key, tensor in request.inputs.items()} == types
        answers = served(
            model, name, **{key: tf.make_ndarray(one).tolist() for key, one in request.inputs.items()}
        )
        assert {len(values) for values in answers.values()} == {1}
