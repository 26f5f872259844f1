"""Made-up dialogues that state some facts in a random order and then ask for one.

Each function gives a dialogue's turns, which end in the answer, and the index of the turn with the fact.
"""

import random

import kdc

_DETAILS = {
    (
        "I am going to {}",
        "which city was it?",
        "you go to {}",
    ): "Oslo Lima Cairo Paris Tokyo Dublin Madrid Seoul",
    (
        "I would like {}",
        "what did I order?",
        "you ordered {}",
    ): "soup curry pancakes risotto noodles salad toast",
    ("wake me at {}", "when is my alarm?", "it rings at {}"): "five six seven eight nine ten eleven noon",
    ("I like {}", "what will you play?", "I will play {}"): "jazz rock soul folk reggae blues opera techno",
    ("I drive a {} car", "which colour is it?", "it is {}"): "red green blue black white grey yellow",
}
_CHINESE = {
    ("我要去{}", "我去哪个城市？", "你去{}"): "北京 上海 广州 成都 杭州 西安 南京 武汉",
    ("我想吃{}", "我点了什么？", "你点了{}"): "面条 饺子 米饭 火锅 烤鸭 豆腐",
    ("我养了一只{}", "我的宠物是什么？", "是{}"): "猫 狗 兔子 乌龟 鹦鹉",
}
_ATTRIBUTES = {"pet": "cat dog fish bird", "drink": "tea milk juice water", "sport": "golf judo chess rugby"}
_SMALL_TALK = ("nice weather today", "how are you?", "one moment", "tell me more", "sorry, go on")


def _asked(draw, details, count, between):
    turns, facts = [], []
    for (stated, question, answer), values in draw.sample(list(details.items()), count):
        value = draw.choice(values.split())
        facts.append((len(turns), question, answer.format(value)))
        turns += [stated.format(value), *between()]
    source, *last = draw.choice(facts)
    return [*turns, *last], source


def acknowledged(draw):
    """Three facts of five kinds, each followed by the assistant's word."""
    return _asked(draw, _DETAILS, 3, lambda: [draw.choice(["noted", "okay", "got it"])])


def among_small_talk(draw):
    """Five facts, with up to two other turns after each."""
    return _asked(draw, _DETAILS, 5, lambda: draw.sample(_SMALL_TALK, draw.randrange(3)))


def chinese(draw):
    return _asked(draw, _CHINESE, 3, lambda: ["好的"])


def echoed(draw):
    """The answer shares more words with the question than with the fact, and there are few values."""
    details = {
        (
            f"my favourite {name} is {{}}",
            f"can you tell me my favourite {name}?",
            f"I can tell you: your favourite {name} is {{}}",
        ): values
        for name, values in _ATTRIBUTES.items()
    }
    return _asked(draw, details, 3, list)


def keyed(draw):
    """The facts are all of one kind, so only a key tells them apart."""
    codes = " ".join(str(draw.randrange(100, 1000)) for _ in range(20))
    doors = ("north", "south", "east", "west", "back", "side")
    details = {
        (f"the {door} door has the code {{}}", f"how do I open the {door} door?", "type {}"): codes
        for door in doors
    }
    return _asked(draw, details, 3, lambda: ["noted"])


SHAPES = {each.__name__: each for each in (acknowledged, among_small_talk, chinese, echoed, keyed)}


def dialogues(shape, count, seed):
    """Conversations, and the index of each one's fact."""
    draw = random.Random(seed)
    turns, sources = zip(*(SHAPES[shape](draw) for _ in range(count)), strict=True)
    return [kdc.Conversation(list(map(kdc.Message, each))) for each in turns], sources
