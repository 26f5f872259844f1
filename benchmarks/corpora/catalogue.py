"""The corpora by name, and building one."""

from functools import partial

from benchmarks.corpora import dialogues, intents, links, questions, skills, tools
from kdc.errors import DataError, KdcError
from kdc.files import check_output, draft_folder, flush

# Each corpus's folder, the converter that returns its files' bytes by name, and the sources that it is given.
CORPORA = {
    "skills-small": (skills.small, "clinc150"),
    "skills-70": (partial(skills.large, [0.7]), "clinc150", "banking77"),
    "skills-90": (partial(skills.large, [0.7, 0.9]), "clinc150", "banking77"),
    "clinc150": (intents.clinc150, "clinc150", "few-shot"),
    "banking77": (intents.banking77, "banking77", "few-shot"),
    "hint3/sofmattress": (partial(intents.hint3, "sofmattress"), "hint3"),
    "hint3/curekart": (partial(intents.hint3, "curekart"), "hint3"),
    "xsid": (intents.xsid, "xsid"),
    "sgd-routing": (dialogues.sgd_routing, "sgd"),
    "sgd-chat": (dialogues.sgd_chat, "sgd"),
    "kdconv": (dialogues.kdconv, "kdconv"),
    "ubuntu-irc": (links.ubuntu_irc, "ubuntu-irc"),
    "molweni": (links.molweni, "molweni"),
    "tools/metatool": (tools.metatool, "metatool"),
    "tools/bfcl-live": (tools.bfcl_live, "bfcl"),
    "tools/bfcl-multiturn": (tools.bfcl_multiturn, "bfcl"),
    "tools/seal-tools": (tools.seal_tools, "seal-tools"),
    "locomo": (questions.locomo, "locomo"),
    "cast2020": (questions.cast2020, "cast2020"),
}


def build(data, name, sources):
    """Write a corpus in `data`, whole or not at all. `sources` is like `SOURCES`."""
    convert, *needed = CORPORA[name]
    target = check_output(data / name, folder=True)
    try:
        files = convert(*(sources[each] for each in needed))
    except KdcError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        repositories = " or ".join(sources[each].repository for each in needed)
        raise DataError(name, f"a file is not in the format of {repositories}: {error!r}") from error
    with draft_folder(target) as folder:
        draft = folder / target.name
        for file, content in files.items():
            (draft / file).parent.mkdir(parents=True, exist_ok=True)
            (draft / file).write_bytes(content)
        flush(draft)
        draft.rename(target)
