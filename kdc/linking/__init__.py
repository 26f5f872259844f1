"""Reply links, threads and context selection.

The context selection paper's attention never sees the turn that it explains. Here the query is the message
itself, and each key also holds how the two messages stand to each other.

1. **Mentions** are matched against the window's speakers in any case, with or without `@`, by a name's first
   part, or by its first three letters. They are then taken out of the text. A speaker's name stays out of the
   vocabulary unless it is also a common word. A role such as `user` is no name, and a tool speaks for the
   assistant.
2. **A heuristic prior** comes first: people go on with their latest exchange, two people take turns, an
   answer shares rare words with its question, and a `!command` or `/command` is answered at once. Its dozen
   weights are fixed, and were chosen on the ubuntu-irc dev logs.
3. **A first pass** over the window corrects that prior. It is a `ContextSelectionAttention` over the encoded
   texts and features of speakers, mentions, time, distance, shared words and the cosine of the texts'
   pretrained word vectors. Its `D_0` starts a thread.
4. **A reranker** of the shortlist also knows the threads that the first pass implies for all earlier
   messages.

A second loss needs no labels: a text must be told from the other texts of its replica's batch by the messages
before it. That gives each pair the log ratio by which the parent makes the text likelier, which is the main
evidence between two people who name nobody.

A text is read up to 1,024 bytes and 40 word pieces, and its first 64 words may be names. A speaker whose
whole name is a word, such as Mark, is taken to be named wherever that word stands. Single letters and the
commonest English words count only where they are written as names: `@will`, `will:`, `Will, …` or
`thanks Will`.
"""
