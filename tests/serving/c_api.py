"""Runs SavedModels as a server does: in a session of TensorFlow's C library, whose path is the argument.

It is started with `python -I -S`, so neither TensorFlow's Python nor kdc can be imported. Each pickle on
stdin is `(folder, feeds, fetches)`, and is answered with `(error, outputs, bytes that the peak rose by)`.
"""

import ctypes as c
import functools
import math
import pickle
import re
import sys
from pathlib import Path

FLOAT, INT32, STRING = 1, 3, 7
NUMBERS = {FLOAT: c.c_float, INT32: c.c_int32}
STRING_SIZE = 24  # sizeof(TF_TString)

library = c.CDLL(sys.argv[1])


class Pointer(c.c_void_p):
    """Unlike its base, this stays a pointer when a function returns it."""


class Port(c.Structure):
    _fields_ = (("operation", Pointer), ("index", c.c_int))


def call(name, *arguments, gives=Pointer):
    function = getattr(library, f"TF_{name}")
    function.restype = gives
    return function(*arguments)


def checked(name, *arguments):
    status = call("NewStatus")
    result = call(name, *arguments, status)
    if call("GetCode", status, gives=c.c_int):
        raise RuntimeError(call("Message", status, gives=c.c_char_p).decode(errors="replace"))
    return result


@functools.cache
def load(folder):
    graph, tags, options = call("NewGraph"), (c.c_char_p * 1)(b"serve"), call("NewSessionOptions")
    return graph, checked("LoadSessionFromSavedModel", options, None, folder.encode(), tags, 1, graph, None)


def ports(graph, names):
    parts = [name.split(":") for name in names]
    found = [Port(call("GraphOperationByName", graph, name.encode()), int(index)) for name, index in parts]
    return (Port * len(found))(*found)


def strings_of(tensor, count):
    start = call("TensorData", tensor).value
    return [Pointer(start + place * STRING_SIZE) for place in range(count)]


def tensor_of(dtype, values):
    size = len(values) * (STRING_SIZE if dtype == STRING else 4)
    tensor = call("AllocateTensor", dtype, (c.c_int64 * 1)(len(values)), 1, c.c_size_t(size))
    if dtype == STRING:
        for string, value in zip(strings_of(tensor, len(values)), values, strict=True):
            call("StringInit", string)
            call("StringCopy", string, value, c.c_size_t(len(value)))
    else:
        c.memmove(call("TensorData", tensor), (NUMBERS[dtype] * len(values))(*values), size)
    return tensor


def values_of(tensor):
    axes = range(call("NumDims", tensor, gives=c.c_int))
    shape = [call("Dim", tensor, axis, gives=c.c_int64) for axis in axes]
    dtype, count = call("TensorType", tensor, gives=c.c_int), math.prod(shape)
    if dtype != STRING:
        return shape, c.cast(call("TensorData", tensor), c.POINTER(NUMBERS[dtype]))[:count]
    return shape, [
        c.string_at(
            call("StringGetDataPointer", text), call("StringGetSize", text, gives=c.c_size_t)
        ).decode()
        for text in strings_of(tensor, count)
    ]


def run(folder, feeds, fetches):
    graph, session = load(folder)
    inputs = (Pointer * len(feeds))(*(tensor_of(*feed) for feed in feeds.values()))
    outputs = (Pointer * len(fetches))()
    fed, fetched = (ports(graph, feeds), inputs, len(feeds)), (ports(graph, fetches), outputs, len(fetches))
    checked("SessionRun", session, None, *fed, *fetched, None, 0, None)
    answers = list(map(values_of, outputs))
    for tensor, (dtype, values) in zip(inputs, feeds.values(), strict=True):
        for string in strings_of(tensor, len(values) * (dtype == STRING)):
            call("StringDealloc", string)
    for tensor in (*inputs, *outputs):
        call("DeleteTensor", tensor)
    return answers


def peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


while sys.stdin.buffer.peek(1):
    folder, feeds, fetches = pickle.load(sys.stdin.buffer)
    load(folder)
    before = peak_memory()
    try:
        error, answers = None, run(folder, feeds, fetches)
    except RuntimeError as failure:
        error, answers = str(failure), None
    pickle.dump((error, answers, peak_memory() - before), sys.stdout.buffer)
    sys.stdout.buffer.flush()
