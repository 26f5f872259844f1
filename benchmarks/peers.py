"""What a user might pick in place of kdc's router. Each returns log scores over the domains."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.special import log_softmax, softmax

from kdc.records import OUT_OF_SCOPE
from kdc.splitting import sample

MINILM_ROWS = 30_000  # The most distinct training texts that the frozen encoder is run on.


def in_scope(rows):
    return [row for row in rows if row.label not in OUT_OF_SCOPE]


def fasttext_scores(train, others, domains, with_context=False):
    """Word bigrams and character 3- to 5-grams. Context is four turns of history and the enabled set."""
    import fasttext

    def line(row):
        words = row.text.lower().split()
        if with_context:
            words += [
                f"h{back}_{word}"
                for back, turn in enumerate(row.history[:-5:-1])
                for word in turn.lower().split()
            ]
            words += [f"enabled_{name}" for name in row.enabled]
        return " ".join(words)

    numbers = {name: number for number, name in enumerate(domains)}
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"__label__{numbers[row.label]} {line(row)}" for row in sample(train, len(train), 0)]
        Path(folder, "train.txt").write_text("\n".join(lines))
        characters = {} if with_context else {"minn": 3, "maxn": 5}
        epochs = 25 if len(train) < 50_000 else 5
        model = fasttext.train_supervised(
            f"{folder}/train.txt",
            epoch=epochs,
            lr=1.0 if characters else 0.5,
            wordNgrams=2,
            bucket=500_000,
            thread=1,
            verbose=0,
            **characters,
        )
    order = np.argsort([int(label.removeprefix("__label__")) for label in model.labels])
    weights = model.get_output_matrix()[order]
    return [
        log_softmax(np.stack([model.get_sentence_vector(line(row)) for row in rows]) @ weights.T, 1)
        for rows in others
    ]


def svm_scores(train, others, domains):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), LinearSVC(tol=0.01))
    model.fit([row.text for row in train], [row.label for row in train])
    assert list(model.classes_) == domains
    return [model.decision_function([row.text for row in rows]) for rows in others]


def logistic_scores(train, others, domains, encode):
    """Logistic regression on frozen sentence vectors, as strongly regularized as suits `others[0]`."""
    from sklearn.linear_model import LogisticRegression

    inputs, *vectors = (encode([row.text for row in rows]) for rows in (train, *others))
    models = [
        LogisticRegression(C=c, max_iter=300).fit(inputs, [row.label for row in train]) for c in (10, 30, 100)
    ]
    best = max(models, key=lambda model: model.score(vectors[0], [row.label for row in others[0]]))
    assert list(best.classes_) == domains
    return [best.predict_log_proba(each) for each in vectors]


def minilm_scores(train, others, domains, encode):
    """A softmax head on frozen sentence vectors, stopped at its best on dev. It returns logits."""
    texts = sample(sorted({row.text for row in train}), MINILM_ROWS, 0)
    places, numbers = ({name: number for number, name in enumerate(each)} for each in (texts, domains))
    counts = np.zeros((len(texts), len(domains)), np.float32)
    for row in train:
        if row.text in places:
            counts[places[row.text], numbers[row.label]] += 1
    inputs, *vectors = (
        np.pad(10 * encode(each), [(0, 0), (0, 1)], constant_values=1)
        for each in (texts, *([row.text for row in rows] for rows in others))
    )
    dev_labels = np.array([numbers.get(row.label, -1) for row in others[0]])
    weights = np.zeros((inputs.shape[1], len(domains)), np.float32)
    mean, square, best, random, step = 0, 0, (np.inf, None), np.random.default_rng(0), 0
    for _ in range(30):
        for batch in np.array_split(random.permutation(len(texts)), len(texts) // 256 + 1):
            wanted, step = counts[batch], step + 1
            gradient = inputs[batch].T @ (
                softmax(inputs[batch] @ weights, 1) * wanted.sum(1, keepdims=True) - wanted
            )
            mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
            weights = weights - 0.005 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * mean / (
                np.sqrt(square) + 1e-8
            )
        loss = -log_softmax(vectors[0] @ weights, 1)[dev_labels >= 0, dev_labels[dev_labels >= 0]].mean()
        if loss > best[0]:
            break
        best = loss, weights
    return [each @ best[1] for each in vectors]


def figures(scores, dev, test, domains, weights=None):
    """Top-1 as it is, with a mask, and with a bonus for enabled domains that is tuned on dev."""
    numbers = {name: number for number, name in enumerate(domains)}
    labels = [np.array([numbers.get(row.label, -1) for row in rows]) for rows in (dev, test)]
    enabled = [np.zeros(each.shape, np.float32) for each in scores]
    for flags, rows in zip(enabled, (dev, test), strict=True):
        for flag, row in zip(flags, rows, strict=True):
            flag[[numbers[name] for name in row.enabled if name in numbers]] = 1

    def right(split, bonus):
        return ((scores[split] + bonus * enabled[split]).argmax(1) == labels[split])[labels[split] >= 0]

    found = {"plain": 100 * right(1, 0).mean()}
    if weights:  # A label that training lacks is a miss here, as it is for kdc.
        return {"plain": 100 * np.average(scores[1].argmax(1) == labels[1], weights=weights)}
    if enabled[0].any():
        bonus = max(
            [0.1, 0.2, 0.35, 0.5, 0.75, *np.arange(1, 10.1, 0.5)], key=lambda bonus: right(0, bonus).mean()
        )
        found |= {"mask": 100 * right(1, 1e4).mean(), "bonus": 100 * right(1, bonus).mean()}
    if (labels[1] < 0).any():  # The threshold that gives up one point on dev.
        tops = [each.max(1) for each in scores]
        threshold = np.sort(tops[0][labels[0] >= 0][right(0, 0)])[int(0.01 * (labels[0] >= 0).sum()) - 1]
        found["accuracy"] = 100 * (right(1, 0) & (tops[1][labels[1] >= 0] >= threshold)).mean()
        found["oos_recall"] = 100 * (tops[1][labels[1] < 0] < threshold).mean()
        # At the threshold that is best for test itself.
        sent, outside = (scores[1].argmax(1) == labels[1]), labels[1] < 0
        found["overall"] = max(
            100 * np.where(tops[1] < bar, outside, sent).mean() for bar in np.unique(tops[1])
        )
    return found
