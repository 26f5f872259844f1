"""Each corpus, from tiny files in its source's format."""

import zlib

import pytest

import kdc
from benchmarks.corpora import dialogues, intents, skills, tools


def keys(modulus, *remainders):
    """For each remainder, a text whose CRC-32 leaves it."""
    found = {zlib.crc32(text.encode()) % modulus: text for text in (f"text {n}" for n in range(200))}
    return [found[remainder] for remainder in remainders]


def column(splits, key):
    return {split: [row[key] for row in rows] for split, rows in splits.items() if split != "tools"}


def few_shot(corpus):
    return {
        f"Datasets/{corpus}/train_{shots}/{name}": lines
        for shots in (5, 10)
        for name, lines in {"seq.in": f"one\n{shots} more\n", "label": "a\nb\n"}.items()
    }


CLINC150 = {
    "data/domains.json": {"utility": ["weather"], "home": ["lights"]},
    "data/data_full.json": {
        key: rows
        for split in ("train", "val", "test")
        for key, rows in {
            split: [[f"{split} rain", "weather"], [f"{split} lamp", "lights"]],
            f"oos_{split}": [[f"{split} who won", "oos"]],
        }.items()
    },
}
BANK_DEV, BANK_TRAIN = keys(10, 0, 1)
BANKING77 = {
    "banking_data/train.csv": f"text,category\r\n{BANK_TRAIN},card\r\n{BANK_DEV},card\r\n",
    "banking_data/test.csv": 'text,category\r\n"\nLost, €1",card\r\n',
}


def test_clinc150_keeps_its_splits_and_gains_the_few_shot_files(build):
    corpus = build("clinc150", {"clinc150": CLINC150, "few-shot": few_shot("CLINC150")})
    assert corpus.keys() == {"train", "dev", "test", "train-5shot", "train-10shot"}
    assert column(corpus, "text")["dev"] == ["val rain", "val lamp", "val who won"]
    assert corpus["train-10shot"] == [{"text": "one", "label": "a"}, {"text": "10 more", "label": "b"}]


def test_banking77_takes_dev_from_train_by_the_text_as_written(build):
    padded = next(text for n in range(99) if not zlib.crc32((text := f" card {n}").encode()) % 10)
    files = BANKING77 | {"banking_data/train.csv": BANKING77["banking_data/train.csv"] + f"{padded},card\r\n"}
    texts = column(build("banking77", {"banking77": files, "few-shot": few_shot("BANKING77")}), "text")
    assert [texts["train"], texts["dev"], texts["test"]] == [[BANK_TRAIN], [BANK_DEV, padded], ["\nLost, €1"]]


def test_the_skills_sets_draw_on_in_scope_rows_and_only_the_large_ones_on_banking77(build, monkeypatch):
    for name in ("SMALL", "LARGE"):
        monkeypatch.setattr(skills, name, {"skills": 24, "sizes": {"train": 5, "dev": 150}})
    small = build("skills-small", {"clinc150": CLINC150})
    assert set(column(small, "text")["dev"]) == {"val rain", "val lamp"}
    for percent in (70, 90):
        dev = build(f"skills-{percent}", {"clinc150": CLINC150, "banking77": BANKING77})["dev"]
        assert {row["text"] for row in dev} == {"val rain", "val lamp", BANK_DEV}
        assert sum(row["label"] in row["enabled"] for row in dev) / 1.5 == pytest.approx(percent, abs=9)


def test_hint3_calls_undetected_traffic_out_of_scope(build):
    files = {
        "dataset/v1/train/curekart_train.csv": 'sentence,label\n"Order, please ",ORDER\n',
        "dataset/v1/test/curekart_test.csv": "sentence,label\nHm,NO_NODES_DETECTED\n",
    }
    assert build("hint3/curekart", {"hint3": files}) == {
        "train": [{"text": "Order, please ", "label": "ORDER"}],
        "test": [{"text": "Hm", "label": "oos"}],
    }


def test_xsid_shares_no_text_between_a_languages_splits(build, monkeypatch):
    def conll(texts):
        return "".join(
            f"# intent = ask\n# text-en = no\n# text = {text} \n1\tx\task\tO\n\n" for text in texts
        )

    monkeypatch.setattr(intents, "XSID_LANGUAGES", "da nl")
    given = {"da.valid": "abccdefagt", "da.test": "et", "nl.valid": "ta", "nl.test": "z"}
    corpus = build("xsid", {"xsid": {f"data/xSID-0.7/{name}.conll": conll(given[name]) for name in given}})
    assert column(corpus, "text") == {"train": [*"bccdfg", "a"], "dev": ["a", "t"], "test": [*"et", "z"]}
    assert corpus["dev"][1] == {"text": "t", "label": "ask", "language": "nl"}


@pytest.fixture
def sgd(monkeypatch):
    """The second training file is left out."""
    monkeypatch.setattr(dialogues, "SGD_FILES", {"dev": 1, "test": 1, "train": 2})
    monkeypatch.setattr(dialogues, "SGD_LEFT_OUT", {"dev": (), "test": (), "train": {2}})
    said = [("A bus.", "Bus", "Inn"), ("Booked.", "Bus"), ("Thanks. A car?", "Bus", "Car"), ("Sure.", "Car")]
    turns = [
        {"speaker": speaker, "utterance": text, "frames": [{"service": name} for name in services]}
        for speaker, (text, *services) in zip(["USER", "SYSTEM"] * 2, said, strict=True)
    ]
    return {
        f"{split}/dialogues_00{file}.json": [
            {"dialogue_id": f"{file}_{n}", "turns": turns} for n in range(30)
        ]
        for split, file in (("dev", 1), ("test", 1), ("train", 1), ("train", 2))
    }


def test_sgd_is_split_by_dialogue_and_alike_for_chat_and_routing(build, sgd):
    chat, routing = (build(name, {"sgd": sgd}) for name in ("sgd-chat", "sgd-routing"))
    ids = [f"{split}-1_{number}" for split in ("dev", "test", "train") for number in range(30)]
    assert column(chat, "id") == {
        split: [key for key in ids if zlib.crc32(key.encode()) % 20 in remainders]
        for split, remainders in {"dev": [0], "test": [1], "train": range(3, 20)}.items()
    }
    assert chat["dev"][0]["messages"][1] == {"speaker": "system", "text": "Booked."}
    requests = [
        {"text": "A bus.", "label": "Bus", "enabled": [], "history": []},
        {"text": "Thanks. A car?", "label": "Car", "enabled": ["Bus"], "history": ["A bus.", "Booked."]},
    ]
    assert routing == {split: requests * len(chats) for split, chats in chat.items()}


def test_kdconv_uses_only_the_official_dev_and_test_and_needs_them_all(build, capsys):
    chats = [{"messages": [{"message": "看过吗？"}, {"message": "看过。"}]}] * 8
    files = {f"data/{name}": chats for name in ("film/train.json", *dialogues.KDCONV_FILES)}
    with pytest.raises(SystemExit):
        build("kdconv", {"kdconv": {name: chats for name in files if "music/test" not in name}})
    assert "no files for music/test.json" in capsys.readouterr().err

    corpus = build("kdconv", {"kdconv": files})
    assert sum(map(len, corpus.values())) == 6 * 8
    assert {zlib.crc32(key.encode()) % 10 for key in column(corpus, "id")["test"]} == {1}
    assert corpus["dev"][0]["messages"][1] == {"speaker": "b", "text": "看过。"}


def test_ubuntu_irc_copies_logs_with_their_annotations(build, data, capsys):
    day = {"ascii": "[10:00] <ann> disk is full\n[10:01] <bob> since when?\n", "annotation": "0 0 -\n0 1 -\n"}
    files = {f"data/{split}/day.{kind}.txt": day[kind] for split in ("train", "dev", "test") for kind in day}
    with pytest.raises(SystemExit):
        build("ubuntu-irc", {"ubuntu-irc": dict(list(files.items())[:-1])})
    assert "test/day" in capsys.readouterr().err

    build("ubuntu-irc", {"ubuntu-irc": files | {"data/dev/day.raw.txt": "Not needed."}})
    written = (data / "ubuntu-irc").glob("*/*")
    assert {f"data/{path.parent.name}/{path.name}": path.read_text() for path in written} == files


def test_molweni_keeps_links_to_earlier_messages(build):
    edus = [{"text": text, "speaker": "ann"} for text in "abcd"]
    relations = [{"x": x, "y": y, "type": "QAP"} for x, y in ((2, 3), (0, 2), (3, 1), (0, 3))]
    [chat] = build(
        "molweni", {"molweni": {"DP/dev.json": [{"id": "7", "edus": edus, "relations": relations}]}}
    )["dev"]
    assert [message.get("parents") for message in chat["messages"]] == [[0], None, [0], [0, 2]]


def test_locomo_keeps_every_other_chat_and_its_answerable_questions(build):
    chat = {"speaker_a": "ann", "session_2_date_time": "noon"} | {
        f"session_{number}": [{"speaker": "ann", "dia_id": f"D{number}:1", "text": f"day {number}"}]
        for number in (1, 10, 2)
    }
    asked = [("packed", 1, ["D10:1; D1:1", "D7:7"]), ("baseless", 3, []), ("adversarial", 5, ["D1:1"])]
    qa = [dict(zip(("question", "category", "evidence"), each, strict=True)) for each in asked]
    samples = [{"sample_id": name, "conversation": chat, "qa": qa} for name in "abc"]
    first, last = build("locomo", {"locomo": {"data/locomo10.json": samples}})["dev"]
    assert [first["id"], last["id"]] == ["a", "c"]
    assert [message["text"] for message in first["messages"]] == ["day 1", "day 2", "day 10"]
    assert first["questions"] == [{"text": "packed", "needed": [0, 2]}]


def test_cast2020_joins_both_kinds_of_dependence(build):
    turns = [{"raw_utterance": text} for text in "abc"]
    turns[2] |= {"query_turn_dependence": [2], "result_turn_dependence": 1}
    files = {"2020/automatic_evaluation_topics_annotated_v1.1.json": [{"turn": turns}]}
    rows = build("cast2020", {"cast2020": files})["dev"]
    assert [(len(row["messages"]), row["needed"]) for row in rows] == [(2, []), (3, [0, 1])]


def test_metatool_takes_a_quarter_of_the_requests_and_those_that_need_no_tool(build):
    dev, test, usage, unused = keys(20, 0, 2, 4, 5)
    requests = "".join(f"{text},Maps\n" for text in (unused, usage, test, dev))
    files = {
        "dataset/plugin_des.json": {"Maps": "Find a way."},
        "dataset/data/all_clean_data.csv": "Query,Tool\n" + requests,
        "dataset/tmp_dataset/Task1.json": [
            {"query": label, "label": label} for label in ("positive", "negative")
        ],
    }
    assert build("tools/metatool", {"metatool": files}) == {
        "tools": [{"tools": [{"name": "Maps", "description": "Find a way."}]}],
        "no-tool": [{"text": "negative", "labels": []}],
    } | {
        split: [{"text": text, "labels": ["Maps"]}]
        for split, text in (("dev", dev), ("test", test), ("usage", usage))
    }


def test_seal_tools_pools_both_test_files(build, data):
    dev, test = keys(3, 0, 2)
    api = {"api_name": "go", "api_description": "Travel.", "parameters": {"to": {"description": "A town"}}}
    calling = [{"api": name} for name in ("go", "eat", "go")]
    files = {
        "Seal-Tools_Dataset/tool.jsonl": (api | {"required": ["to"]},),
        "Seal-Tools_Dataset/test_in_domain.jsonl": ({"query": test, "calling": calling},),
        "Seal-Tools_Dataset/test_out_domain.jsonl": ({"query": dev, "calling": calling[:1]},),
    }
    assert column(build("tools/seal-tools", {"seal-tools": files}), "labels") == {
        "dev": [["go"]],
        "test": [["go", "eat"]],
    }
    assert kdc.read_tools(data / "tools/seal-tools/tools.json.gz") == [
        kdc.Tool("go", "Travel.", (("to", "A town"),))
    ]


def bfcl(category, tasks, answers):
    return {
        f"{tools.BFCL}/BFCL_v4_{category}.json": tuple(tasks),
        f"{tools.BFCL}/possible_answer/BFCL_v4_{category}.json": tuple(
            {"ground_truth": each} for each in answers
        ),
    }


def function(name, description=""):
    return {"name": name, "description": description, "parameters": {"type": "dict"}}


def test_bfcl_live_keeps_the_users_words_and_a_tools_commonest_definition(build):
    files, texts = {}, keys(6, 0, 1, 2, 3)
    for category, text, meaning in zip(tools.BFCL_LIVE, texts, "abbc", strict=True):
        question = [[{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]]
        files |= bfcl(
            category, [{"question": question, "function": [function("go", meaning)]}], [[{"go": {}}] * 2]
        )
    corpus = build("tools/bfcl-live", {"bfcl": files})
    assert corpus["tools"] == [
        {"tools": [{"name": "go", "description": "b", "inputSchema": {"type": "dict"}}]}
    ]
    assert corpus["dev"] == [{"text": text, "labels": ["go"]} for text in (texts[0], texts[3])]


def test_bfcl_multiturn_keeps_a_task_whole_and_skips_turns_without_calls(build):
    question = [[{"role": "user", "content": text}] for text in "abc"]
    answers = [["cd(folder='(x)')", "ls()", "cd('..')"], [], ["ls()"]]
    files = bfcl(
        "multi_turn_base", [{"id": key, "question": question} for key in keys(3, 0, 1)], [answers] * 2
    )
    files |= {f"{tools.BFCL}/multi_turn_func_doc/{api}.json": (function(api),) for api in tools.BFCL_APIS}
    corpus = build("tools/bfcl-multiturn", {"bfcl": files})
    rows = [{"text": "a", "labels": ["cd", "ls"]}, {"text": "c", "labels": ["ls"], "history": ["a", "b"]}]
    assert corpus["dev"] == corpus["test"] == rows
    assert len(corpus["tools"][0]["tools"]) == 8
