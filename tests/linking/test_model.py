from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import kdc
from kdc.evaluation.threads import link_figures
from kdc.linking.selection import needs


def changed(conversations, change):
    return [kdc.Conversation([change(message) for message in each.messages]) for each in conversations]


def f1(model, conversations):
    return link_figures(conversations, [model.link(each) for each in conversations])["link_f1"]


def assert_alike(links, others):
    assert [(link.index, link.parent, link.thread) for link in links] == [
        (link.index, link.parent, link.thread) for link in others
    ]
    assert [link.score for link in links] == pytest.approx([link.score for link in others], abs=1e-4)


@pytest.fixture(scope="module")
def log(chats):
    return [message for chat in chats[0][:25] for message in chat.messages]  # Longer than one call's 512.


def test_labels_teach_what_the_prior_misses(linker, chats):
    assert f1(linker, chats[1]) >= 90
    assert linker.evaluate(linker.dataset(chats[1]), return_dict=True, verbose=0)[
        "accuracy"
    ] == pytest.approx(f1(linker, chats[1]))


def test_a_link_depends_on_nothing_later_and_not_on_how_the_messages_came(linker, log):
    whole, follower = linker.link(log), linker.follow()
    assert_alike(linker.link(log[:40]), whole[:40])
    assert_alike([*map(follower.add, log[:30]), *follower.extend(log[30:])], whole)
    assert all(link.thread == whole[link.parent].thread <= link.parent <= link.index for link in whole)


def test_other_names_and_another_day_change_nothing(linker, chats):
    def disguise(message):
        text = message.text.replace("otter", "zebra").replace("wren", "quail")
        speaker = message.speaker.replace("otter", "zebra").replace("wren", "quail")
        return kdc.Message(text, speaker, message.time.replace(year=1965))

    assert_alike(linker.link(changed(chats[1], disguise)[0]), linker.link(chats[1][0]))


@pytest.mark.parametrize(("missing", "least"), [("time", 80), ("speaker", 40)])
def test_missing_times_or_speakers_do_not_break_it(linker, chats, missing, least):
    assert f1(linker, changed(chats[1], lambda message: replace(message, **{missing: None}))) >= least


def test_odd_chats_get_an_answer_for_each_message(linker):
    assert linker.link([]) == []
    assert linker.select([], 3) == linker.select(["hi"], 3) == []
    links = linker.link(["", "   ", "🍕" * 5000, "ok"])
    assert [link.index for link in links] == [0, 1, 2, 3]
    assert all(0 < link.score <= 1 for link in links)


def test_selection_keeps_the_parent_and_passes_over_system_lines(linker, chats):
    messages = chats[1][0].messages
    replies = [end for end in range(1, len(messages)) if messages[end].parents != (end,)]
    assert all(messages[end].parents[0] in linker.select(messages[: end + 1], 3) for end in replies)
    prompt = [kdc.Message("be brief", role="system"), *messages]  # Longer than the window.
    assert linker.select(prompt, 100) == list(range(1, len(messages)))
    assert len(linker.select(prompt, 20)) == 20
    with pytest.raises(kdc.KdcError, match="at least 0"):
        linker.select(prompt, -1)


def test_need_flows_to_ancestors():
    spoken = tf.range(3) < tf.range(4)[:, None]
    inputs = {"index": tf.range(4), "alone": tf.ones([4, 1], tf.bool), "spoken": spoken}
    weights = tf.constant([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0.5, 0.5, 0], [0, 1.0, 0, 0]])
    [found] = needs(inputs, weights, tf.constant([3])).numpy()
    assert found == pytest.approx([1, 0.6 * 0.5, 0.6 * 0.5 + 0.6 * 0.3])


def test_a_saved_and_an_exported_linker_answer_like_the_live_one(linker, log, tmp_path):
    linker.save(tmp_path / "linker.keras")
    for other in map(kdc.load, (tmp_path / "linker.keras", kdc.export(linker, tmp_path / "linker"))):
        assert_alike(other.link(log), linker.link(log))
    assert other.select(log, 4) == linker.select(log, 4)


def test_without_labels_no_link_is_read_and_hidden_mentions_teach(new_linker, fit, chats):
    train, dev = chats
    model = new_linker(train, unlabelled=True, epochs=12)
    false = changed(train, lambda message: replace(message, parents=(0,), thread="t"))
    assert new_linker(false, unlabelled=True, epochs=12).get_config() == model.get_config()
    for (features, label), (others, other) in zip(model.dataset(train), model.dataset(false), strict=True):
        assert np.array_equal(label, other) and np.array_equal(features["text"], others["text"])

    before = f1(model, train[:10])
    fit(model, train, dev)
    assert "val_accuracy" not in model.history.history
    assert model.teacher.epoch == 11
    assert f1(model, train[:10]) > before + 3


def test_a_notice_is_not_taught_as_a_reply_however_well_it_fits_those_before(new_linker, chats):
    model = new_linker(chats[0], unlabelled=True)
    runs = changed(chats[0][:4], lambda message: kdc.Message(message.text, role="system"))
    before = model.evaluate(model.dataset(runs), return_dict=True, verbose=0)
    model.backbone.matching.kernel.assign(100 * model.backbone.matching.kernel)
    assert model.evaluate(model.dataset(runs), return_dict=True, verbose=0) == pytest.approx(before)
