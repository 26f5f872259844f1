import gzip
import json
import random
from dataclasses import asdict
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pytest

from kdc import KdcError, Tool, read_tools
from kdc.readers.tools import holds_tools, offered_tools, parse_tools

SCHEMA = {"type": "object", "properties": {"unit": {"description": "Scale", "enum": ["C", "F"]}}}
WEATHER = Tool("weather", "查询天气", (("unit", "Scale C F"),))
NAMED = {"name": "weather", "description": "查询天气"}
MCP = {**NAMED, "inputSchema": SCHEMA}
CAB = {"name": "cab", "description": "Book a cab"}
BOTH = [WEATHER, Tool("cab", "Book a cab")]
HI = [{"role": "user", "content": "hi"}]


def lines(*values):
    return "\n".join(map(json.dumps, values))


def parameters(schema):
    return list(parse_tools([{"name": "a", "inputSchema": schema}])[0].parameters)


@pytest.mark.parametrize(
    "definition",
    [
        MCP,
        {**MCP, "title": "Weather", "annotations": {"readOnlyHint": True}},
        {"type": "function", "function": {**NAMED, "parameters": SCHEMA}},
        {"type": "function", **NAMED, "parameters": SCHEMA},
        {**NAMED, "parameters": json.dumps(SCHEMA)},
        {**NAMED, "parameters": SCHEMA["properties"]},
        {**NAMED, "parameters": {"unit": "Scale C F"}},
        {**NAMED, "parameters": [{"name": "unit", "description": "Scale", "enum": ["C", "F"]}]},
        {"type": "custom", **NAMED, "input_schema": SCHEMA},
        {"toolSpec": {**NAMED, "inputSchema": {"json": SCHEMA}}},
        SimpleNamespace(**NAMED, title=None, annotations=None, input_schema=SCHEMA),
        SimpleNamespace(type="function", function=SimpleNamespace(**NAMED, parameters=SCHEMA)),
        SimpleNamespace(
            **NAMED, args_schema=object, tool_call_schema=SimpleNamespace(model_json_schema=SCHEMA.copy)
        ),
        asdict(WEATHER),
        WEATHER,
    ],
)
def test_each_api_gives_the_same_tool(definition):
    assert parse_tools([definition, definition]) == [WEATHER, WEATHER]
    assert read_tools([definition, definition]) == read_tools(definition) == [WEATHER]


def test_a_title_that_says_more_than_the_name_is_read():
    titled = [{**CAB, "title": "打车"}, {"name": "ls", "annotations": {"title": "List files"}}]
    assert [tool.description for tool in parse_tools(titled)] == ["打车: Book a cab", "List files"]


def test_built_in_tools_are_named_and_described():
    search, bash, editor, new, docs, crm, sql = parse_tools(
        [
            {"type": "web_search_preview_2025_03_11"},
            {"type": "bash_20250124", "name": "bash"},
            {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"},
            {"type": "telescope_20300101"},
            {
                "type": "mcp",
                "server_label": "docs",
                "server_description": "Manuals",
                "allowed_tools": ["ask"],
            },
            {"type": "namespace", "name": "crm", "description": "Customers", "tools": [CAB]},
            {"type": "custom", "custom": {"name": "sql", "description": "Run SQL"}},
        ]
    )
    assert (search.name, bash.name, new) == ("web_search", "bash", Tool("telescope"))
    assert "web" in search.description and "shell" in bash.description and "edit" in editor.description
    assert docs == Tool("docs", "Manuals", (("ask", ""),))
    assert (crm, sql) == (Tool("crm", "Customers", (("cab", "Book a cab"),)), Tool("sql", "Run SQL"))


def test_a_changed_definition_is_read_anew():
    definition = {"name": "a", "parameters": {"properties": {"x": {}}}}
    parse_tools([definition])
    definition["parameters"]["properties"]["x"]["description"] = "Now"
    assert parse_tools([definition]) == [Tool("a", "", (("x", "Now"),))]


def test_nested_parameters_follow_the_outer_ones():
    schema = {
        "properties": {
            "stops": {"description": "Route", "items": {"$ref": "#/$defs/a~1stop"}},
            "home": {"anyOf": [{"$ref": "#/$defs/a~1stop"}, {"type": "null"}]},
            "seats": {"oneOf": [{"const": 1}, {"enum": [2.5, None], "description": "Most"}]},
            "same": {"$ref": "#/properties/seats/oneOf/0"},
            "far": {"$ref": "https://example.invalid/far.json"},
            "lost": {"$ref": "#/$defs/lost"},
        },
        "allOf": [{"properties": {"free": True, "loose": "str"}}],
        "$defs": {
            "a/stop": {"description": "A stop", "properties": {"next": {"$ref": "#/$defs/a~1stop"}}},
            "unused": {"properties": {"never": {}}},
        },
    }
    outer = [("stops", "Route A stop"), ("home", "A stop"), ("seats", "1 Most 2.5"), ("same", "1")]
    rest = [("far", ""), ("lost", ""), ("free", ""), ("loose", "str"), ("next", "A stop")]
    assert parameters(schema) == outer + rest


@pytest.mark.parametrize("schema", [None, True, {}, {"type": "object"}, {"type": "dict", "properties": []}])
def test_a_schema_may_say_nothing(schema):
    assert parameters(schema) == []


@pytest.mark.parametrize("seed", range(20))
def test_any_graph_of_references_gives_the_properties_that_it_reaches(seed):
    rng = random.Random(seed)
    edges = {node: rng.sample(range(30), rng.randrange(4)) for node in range(30)}
    defs = {
        str(node): {"properties": {f"{node}-{end}": {"$ref": f"#/$defs/{end}"} for end in ends}}
        for node, ends in edges.items()
    }
    reached = {0}
    for _ in edges:
        reached |= {end for node in reached for end in edges[node]}
    expected = [(f"{node}-{end}", "") for node in reached for end in edges[node]]
    assert sorted(parameters({"$ref": "#/$defs/0", "$defs": defs})) == sorted(expected)


def test_huge_schemas_are_read_up_to_the_limits():
    doubling = deep = {}
    for _ in range(200):
        doubling = {"properties": {"left": doubling, "right": doubling}}
    assert parameters(doubling) == [("left", ""), ("right", "")]
    for level in range(12_000):
        deep = {"properties": {str(level): deep}}
    assert len(parameters(deep)) == 9_999  # The whole is the first of 10,000 schemas.
    long = {"description": "x" * 60_000}
    assert [len(words) for _, words in parameters({"properties": dict.fromkeys("abc", long)})] == [
        60_000,
        40_000,
    ]


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        (
            {"name": "b", "inputSchema": "oops"},
            "tool 'b': `inputSchema` must be a JSON Schema.*; write it as",
        ),
        ({"name": "b", "parameters": {"properties": ["x"]}}, "tool 'b': `properties` must be an object"),
        ({"name": "b", "parameters": {"properties": {"x": 5}}}, "tool 'b': parameter 'x': .*; write it"),
        ({"name": "b", "parameters": {"properties": {"x": {"enum": 5}}}}, "'x': `enum` must be a list"),
        ({"name": "b", "description": ["x"]}, "tool 'b': `description` must be text"),
        ({"type": "function", "function": {"description": "x"}}, "tool 2: has no name; give it a `name`"),
        ("b", "tool 2: must be an object such as"),
        ({**CAB, "description": "Other"}, "two different tools named 'cab'.* a file for each server"),
    ],
)
def test_a_fault_names_the_file_the_tool_and_the_remedy(write, definition, message):
    with pytest.raises(KdcError, match=f"a.json: .*{message}"):
        read_tools(write("a.json", {"tools": [CAB, definition]}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"mcpServers": {"a": {"command": "npx"}}}, "configuration.*save each server's answer"),
        ({"servers": {"a": {"url": "https://example.invalid"}}, "inputs": []}, "configuration"),
        ({"jsonrpc": "2.0", "error": {"message": "Method not found"}}, "error .*Method not found"),
        ({"tools": {"a": CAB}}, "`tools` must be a list"),
        ({"tools": []}, "holds no tools"),
        ('{"tools": [{"name": "a", "inputSchema": {},}]}', "not valid JSON"),
    ],
)
def test_what_is_meant_as_tools_and_lists_none_is_refused(write, content, message):
    path = write("a.json", content)
    assert holds_tools(path)
    with pytest.raises(KdcError, match=message):
        read_tools(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", [MCP, CAB]),
        ("a.jsonl", lines(MCP, CAB, MCP)),
        ("a.json", f"event: message\ndata: {lines({'result': {'tools': [MCP, CAB]}})}\n\n"),
        ("a.txt", {"tools": [MCP, CAB]}),
        ("a.json.gz", gzip.compress(lines({"jsonrpc": "2.0", "result": {"tools": [MCP, CAB]}}).encode())),
        ("a.json", [{"tools": [MCP], "nextCursor": "2"}, {"tools": [CAB]}]),
        ("a.jsonl", lines({"jsonrpc": "2.0", "method": "tools/list"}, {"result": {"tools": [MCP, CAB]}})),
        (
            "a.tsv",
            f"Tool name\tDescription\tParameters\nweather\t查询天气\t{lines(SCHEMA)}\ncab\tBook a cab\t",
        ),
    ],
    ids=range(8),
)
def test_each_kind_of_file_gives_the_same_tools(write, name, content):
    path = write(name, content)
    assert (read_tools(path), holds_tools(path), offered_tools(path)) == (BOTH, True, [])


def test_tables_of_tools(write, tmp_path):
    table = {"Tool": ["cab", 7], "Summary": ["Book a cab", None], "Server": ["town", None]}
    frame = pd.DataFrame(table).astype({"Tool": str})
    frame.to_parquet(tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for row in [list(table), *zip(*table.values(), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for source in frame, tmp_path / "a.parquet", tmp_path / "a.xlsx", write("a.csv", frame.to_csv()):
        tools = read_tools(source, columns={"description": "Summary"})
        assert tools == [Tool("cab", "Book a cab", server="town"), Tool("7")]
    listed = write("b.csv", 'name,parameters\ncab,"from, to"')
    assert read_tools(listed) == [Tool("cab", "", (("from", ""), ("to", "")))]
    with pytest.raises(KdcError, match="no column 'Sumary'"):
        read_tools(frame, columns={"description": "Sumary"})


def test_equal_names_on_two_servers_stay_apart(write, tmp_path, caplog):
    write("servers/maps.v2.JSON.gz", gzip.compress(lines({"tools": [CAB]}).encode()))
    write("servers/name.csv", "name,description\ncab,Book a cab")
    write("servers/README.md", "Ours")
    by_name = {"maps.v2": SimpleNamespace(tools=[CAB], nextCursor=None), "name": [CAB]}
    saved = write("all.json", {"maps.v2": {"tools": [CAB]}, "name": [CAB]})
    for source in tmp_path / "servers", by_name, saved:
        assert [tool.domain for tool in read_tools(source)] == ["maps.v2/cab", "name/cab"]
    assert holds_tools(tmp_path / "servers") and holds_tools(saved)
    assert caplog.messages == [f"{tmp_path / 'servers'}: other files, not read: 1"]


def test_a_server_may_be_named_as_a_requests_key_is():
    assert [tool.domain for tool in read_tools({"messages": [CAB], "sky": [MCP]})] == [
        "messages/cab",
        "sky/weather",
    ]


def test_a_log_offers_each_tool_as_it_was_last_defined(write, tmp_path):
    first = [{"messages": HI}, {"input": "hi", "tools": [{"name": "weather"}]}]
    later = [
        {"messages": HI, "functions": [CAB]},
        {"messages": HI, "toolConfig": {"tools": [{"toolSpec": NAMED}]}},
    ]
    expected = [Tool("weather", "查询天气"), Tool("cab", "Book a cab")]
    whole = write("log.json", first + later)
    write("days/9.jsonl", lines(*first))
    write("days/10.jsonl", lines(*later))
    assert read_tools(whole) == offered_tools(whole) == offered_tools(tmp_path / "days") == expected
    assert not holds_tools(whole) and not holds_tools(tmp_path / "days")


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "name,description,query\na,b,c"},
        {"a.csv": "text,tool\nhi,cab"},
        {"a.csv": "hello,greet"},
        {"a.txt": "name,description"},
        {"a.jsonl": lines({"text": "hi", "tools": ["cab"], **CAB})},
        {"a.json": {**CAB, "intents": [{"intent": "a", "examples": []}]}},
        {"package.json": CAB, "config.yml": "language: en"},
        {"channels.json": [CAB], "general/2026-03-01.json": []},
    ],
)
def test_other_data_holds_and_offers_no_tools(write, tmp_path, files):
    paths = [write(*file) for file in files.items()]
    for source in tmp_path, paths[-1]:
        assert (holds_tools(source), offered_tools(source)) == (False, [])


def test_stdin_is_read_only_when_asked_for(pipe):
    pipe(lines([MCP, CAB]))
    for source in "-", "tfds:clinc_oos":
        assert (holds_tools(source), offered_tools(source)) == (False, [])
    assert read_tools("-") == BOTH
