"""Questions, with the earlier messages that they need."""

import re

from benchmarks.corpora.splits import split_files

UNANSWERABLE = 5  # LoCoMo's adversarial category.


def locomo(source):
    """Every other conversation, with its answerable questions whose evidence names a message."""
    return split_files({"dev": list(map(_long_chat, source.json("data/locomo10.json")[::2]))})


def _long_chat(sample):
    chat = sample["conversation"]
    sessions = sorted(int(found[1]) for key in chat if (found := re.fullmatch(r"session_(\d+)", key)))
    turns = [turn for session in sessions for turn in chat[f"session_{session}"]]
    questions = []
    for each in sample["qa"]:
        evidence = re.findall(r"D\d+:\d+", " ".join(each["evidence"]))  # Some entries hold several.
        needed = [index for index, turn in enumerate(turns) if turn["dia_id"] in evidence]
        if needed and each["category"] != UNANSWERABLE:
            questions.append({"text": each["question"], "needed": needed})
    messages = [{"speaker": turn["speaker"], "text": turn["text"]} for turn in turns]
    return {"id": sample["sample_id"], "messages": messages, "questions": questions}


def cast2020(source):
    """Each follow-up needs the turns whose question or result it depends on."""
    rows = []
    for topic in source.json("2020/automatic_evaluation_topics_annotated_v1.1.json"):
        messages = [{"role": "user", "text": turn["raw_utterance"]} for turn in topic["turn"]]
        for index, turn in enumerate(topic["turn"][1:], 1):
            numbers = {*turn.get("query_turn_dependence", ()), turn.get("result_turn_dependence")}
            needed = [earlier for earlier in range(index) if earlier + 1 in numbers]
            rows.append({"messages": messages[: index + 1], "needed": needed})
    return split_files({"dev": rows})
