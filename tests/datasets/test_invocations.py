import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.datasets.invocations import extract_invocations
from kdc.errors import KdcError
from kdc.records import Utterance

SKILLS = [
    "Zoo",
    "Zoo Keeper",
    "Time to Sleep",
    "The Café",
    "Chef's Table",
    "C++ (help)",
    "sky_a",
    "u. s. parks",
    '"BBC News"',
    "दिन",
    "दान",
]


@pytest.mark.parametrize(
    ("line", "text", "label"),
    [
        ("Alexa, ask Zoo Keeper to play a lion sound", "play a lion sound", "Zoo Keeper"),
        ("ASK ZOO  KEEPER\nFOR a Lion!", "a Lion!", "Zoo Keeper"),
        ("ask zoo about opening hours", "opening hours", "Zoo"),
        ("OK Google, please tell time to sleep to stop", "stop", "Time to Sleep"),
        ("open the Zoo Keeper skill and roar", "roar", "Zoo Keeper"),
        ("launch the cafe\u0301, and order tea", "order tea", "The Café"),
        ("ask Chef’s Table what's for dinner?", "what's for dinner?", "Chef's Table"),
        ("use c++ help to explain templates", "explain templates", "C++ (help)"),
        ("Alexa, will it rain, using Sky A?", "will it rain", "sky_a"),
        ("tell a joke with a lion from my zoo keeper", "tell a joke with a lion", "Zoo Keeper"),
        ("ask Zoo to play sounds from Time to Sleep", "play sounds from Time to Sleep", "Zoo"),
        ("ask zoo keeper tell me a fact", "tell me a fact", "Zoo Keeper"),
        ("ask Zoo Keeper: roar", "roar", "Zoo Keeper"),
        ("ask US Parks for a trail", "a trail", "u. s. parks"),
        ("ask the B.B.C. news for headlines", "headlines", "BBC News"),
        ("ask ZooKeeper to roar", "roar", "Zoo Keeper"),
        ('"Alexa, ask zoo keeper for a fact"', "a fact", "Zoo Keeper"),
        ('ask zoo keeper "what do lions eat?"', "what do lions eat?", "Zoo Keeper"),
        ('"ask zoo ""what is new?"""', "what is new?", "Zoo"),
        ("Alexa, ask 'Zoo Keeper' to ‘tell me what’s new’", "tell me what’s new", "Zoo Keeper"),
        ('“play a lion sound” from "Zoo".', "play a lion sound", "Zoo"),
        ('ask Zoo to play "Roar"', 'play "Roar"', "Zoo"),
        ('ask Zoo for "Roar" or "Purr"', '"Roar" or "Purr"', "Zoo"),
        ("ask दान for help", "help", "दान"),
    ],
)
def test_a_line_gives_its_request_and_skill(line, text, label):
    assert extract_invocations([line], SKILLS) == [Utterance(text, label)]


@pytest.mark.parametrize(
    "line",
    [
        "Alexa",
        "ask Zoo Keeper",
        "ask Zoo to",
        "ask Zoology to help",
        "ask Zoo Guide to help",
        "with Zoo",
        "hi Zoo",
        "open Zoo, please",
    ],
)
def test_a_line_that_lacks_either_is_left_out_and_reported(line, caplog):
    assert len(extract_invocations(["ask Zoo to roar", line, " "], SKILLS)) == 1
    assert "Left out 1 of 2 lines" in caplog.text and repr(line) in caplog.text


def test_other_fields_are_kept():
    fields = {"enabled": ("Zoo",), "history": ("hi",), "group": "u1"}
    assert extract_invocations([Utterance("ask Zoo to roar", **fields)], SKILLS) == [
        Utterance("roar", "Zoo", **fields)
    ]


@pytest.mark.parametrize(("skills", "problem"), [(["", "?"], "No skill names"), (["A-B", "a b"], "the same")])
def test_unusable_names_are_refused(skills, problem):
    with pytest.raises(KdcError, match=problem):
        extract_invocations([], skills)


PHRASES = st.lists(st.sampled_from(["red", "fox", "skill", "the", "ß"]), min_size=1, max_size=4).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(PHRASES, min_size=1, max_size=8), PHRASES)
def test_every_skill_is_found_among_overlapping_names(skills, request):
    for pattern in ["Alexa, ask {skill} to {request}", "{request} using {skill}"]:
        lines = [pattern.format(skill=skill.upper(), request=request) for skill in skills]
        assert extract_invocations(lines, skills) == [Utterance(request, skill) for skill in skills]
