"""Choosing the earlier messages that a prompt needs, with no training and no TensorFlow.

1. **The query** is the user's current message, and in a tool loop also the latest call and results. Its 24
   rarest terms count, and the words at each end of a long message count most.
2. **Each message is cut into passages** of up to 64 words, and scores as its best one. In Chinese, Japanese
   and Thai, characters and their pairs are the words. Names in camel case are also their parts.
3. **Passages are scored as in BM25,** where a word with a similar vector counts as part of an occurrence. A
   passage shares in its neighbours' words, most of all in those of a question right before it.
4. **Position adds to that:** the last reply, the first message, and recent ones where the query is short or
   has a pronoun. So do a speaker whom the query names, and a linker's chain of parents.

`trim` fills three quarters of the free tokens by rank, then adds the latest messages, and then whatever else
fits. Each text's terms and token count are cached in memory by its hash, so a growing conversation is scored
again but not read again.
"""

from kdc.trimming.budget import trim
from kdc.trimming.selection import relevance, select, with_only
from kdc.trimming.tokens import estimate_tokens
from kdc.trimming.vectors import download

__all__ = ["download", "estimate_tokens", "relevance", "select", "trim", "with_only"]
