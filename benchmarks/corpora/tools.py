"""Catalogues of tools in the shape of MCP's `tools/list`, and requests with the tools that they need."""

from collections import defaultdict
from operator import itemgetter

from benchmarks.corpora.splits import divide, packed, split_files

THIRDS = ["dev", "test", "test"]
METATOOL_BUCKETS = ["dev", "test", "test", "usage", "usage", *[None] * 15]
BFCL = "berkeley-function-call-leaderboard/bfcl_eval/data"
BFCL_LIVE = ("live_multiple", "live_simple", "live_parallel", "live_parallel_multiple")
BFCL_APIS = (
    "gorilla_file_system",
    "math_api",
    "message_api",
    "posting_api",
    "ticket_api",
    "trading_bot",
    "travel_booking",
    "vehicle_control",
)


def metatool(source):
    """A quarter of the single-tool requests, and the awareness task's requests that need no tool."""
    tools = source.json("dataset/plugin_des.json").items()
    rows = [_request(row["Query"], [row["Tool"]]) for row in source.csv("dataset/data/all_clean_data.csv")]
    awareness = source.json("dataset/tmp_dataset/Task1.json")
    needless = [_request(row["query"], []) for row in awareness if row["label"] == "negative"]
    return _files(
        [{"name": name, "description": description} for name, description in tools],
        divide(rows, itemgetter("text"), METATOOL_BUCKETS) | {"no-tool": needless},
    )


def seal_tools(source):
    """Both official test files, split anew."""
    tools = [
        _tool(
            api["api_name"],
            api["api_description"],
            {"type": "object", "properties": api["parameters"], "required": api["required"]},
        )
        for api in source.json_lines("Seal-Tools_Dataset/tool.jsonl")
    ]
    rows = [
        _request(row["query"], [call["api"] for call in row["calling"]])
        for name in ("test_in_domain", "test_out_domain")
        for row in source.json_lines(f"Seal-Tools_Dataset/{name}.jsonl")
    ]
    return _files(tools, divide(rows, itemgetter("text"), THIRDS))


def bfcl_live(source):
    """Users' requests. All their tools are pooled, and a name keeps its commonest definition."""
    definitions, rows = defaultdict(list), []
    for category in BFCL_LIVE:
        for task, calls in _tasks(source, category):
            for function in task["function"]:
                definitions[function["name"]].append(_function(function))
            rows.append(
                _request(task["question"][0][-1]["content"], [name for call in calls for name in call])
            )
    tools = [max(rivals, key=rivals.count) for rivals in definitions.values()]
    return _files(tools, divide(rows, itemgetter("text"), THIRDS))


def bfcl_multiturn(source):
    """A row for each turn that calls a tool. A task is never divided."""
    functions = [
        each for api in BFCL_APIS for each in source.json_lines(f"{BFCL}/multi_turn_func_doc/{api}.json")
    ]
    splits = divide(_tasks(source, "multi_turn_base"), lambda pair: pair[0]["id"], THIRDS)
    rows = {split: [row for pair in pairs for row in _turns(*pair)] for split, pairs in splits.items()}
    return _files(map(_function, functions), rows)


def _tasks(source, category):
    """BFCL's tasks, each with the calls that answer it. Their ids can differ, but their order is the same."""
    tasks, answers = (
        source.json_lines(f"{folder}/BFCL_v4_{category}.json") for folder in (BFCL, f"{BFCL}/possible_answer")
    )
    return [(task, answer["ground_truth"]) for task, answer in zip(tasks, answers, strict=True)]


def _turns(task, answers):
    texts = [turn[-1]["content"] for turn in task["question"]]
    for index, calls in enumerate(answers):
        if calls:
            history = {"history": texts[:index]} if index else {}
            yield _request(texts[index], [call.partition("(")[0] for call in calls]) | history


def _function(function):
    return _tool(function["name"], function["description"], function["parameters"])


def _tool(name, description, schema):
    return {"name": name, "description": description, "inputSchema": schema}


def _request(text, tools):
    return {"text": text, "labels": list(dict.fromkeys(tools))}


def _files(tools, splits):
    return {"tools.json.gz": packed({"tools": list(tools)})} | split_files(splits)
