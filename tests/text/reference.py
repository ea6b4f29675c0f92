"""Slow, plain versions of what the text kernels compute."""

import math
from collections import Counter

from tallybayes.text.tokenize.characters import IGNORED, MARK, SPACE, WORD, fold, role_of
from tallybayes.text.tokenize.fields import MOST_SECTIONS, SECTION_BREAK


def tokens(text):
    found, open_role = [], SPACE
    for character in fold(text or ""):
        role = role_of(character)
        if role == IGNORED:
            continue
        if (role == MARK and open_role != SPACE) or role == open_role == WORD:
            found[-1].append(character)
            continue
        if role != SPACE:
            found.append([character])
        open_role = WORD if role == MARK else role
    return ["".join(token) for token in found]


def features(text, ngrams=1, start=False):
    words = tokens(text)
    padded = ["‹start›"] * start + words
    return words + [" ".join(padded[i : i + n]) for n in range(2, ngrams + 1) for i in range(len(padded) - n + 1)]


def log(value):
    return math.log(value) if value > 0 else -math.inf


def textbook_joint(method, texts, labels, weights, query, alpha, ngrams):
    """The joint log score of each class, in sorted order."""
    counted = set if method == "bernoulli" else list
    counts = {label: Counter() for label in sorted(set(labels))}
    rows = Counter()
    for text, label, weight in zip(texts, labels, weights, strict=True):
        rows[label] += weight
        for feature in counted(features(text, ngrams)):
            counts[label][feature] += weight
    everything = sum(counts.values(), Counter())
    asked = [feature for feature in features(query, ngrams) if feature in everything]
    scores = []
    for label, own in counts.items():
        score = log(rows[label] / rows.total())
        if method == "bernoulli":
            for feature in everything:
                count = own[feature] if feature in asked else rows[label] - own[feature]
                score += log((count + alpha) / (rows[label] + 2 * alpha))
        else:
            source, sign = (own, 1) if method == "multinomial" else (everything - own, -1)
            score *= method == "multinomial"
            total = source.total() + alpha * len(everything)
            score += sum(sign * log((source[feature] + alpha) / (total or 1)) for feature in asked)
        scores.append(score)
    return scores


def scaled_features(text):
    """What `method="auto"` takes each feature of a document to be worth."""
    sections = text.split(SECTION_BREAK, MOST_SECTIONS - 1)
    values = {}
    for place, section in enumerate(section.replace(SECTION_BREAK, " ") for section in sections):
        worth = (max(len(set(tokens(section))), 1) * len(sections)) ** -0.5
        values = dict.fromkeys(features(section, 2, start=place == 0), worth) | values
    return values


def auto_channels(texts, labels, query, alpha=0.03):
    """The twelve channels of `method="auto"` for a query, as channels × classes."""
    classes = sorted(set(labels))
    counts = {label: Counter() for label in classes}
    for text, label in zip(texts, labels, strict=True):
        counts[label].update(scaled_features(text))
    totals = [[sum(n for f, n in counts[c].items() if (" " in f) == pair) for c in classes] for pair in (False, True)]
    most = len(texts) ** 2 / max(sum(totals[0]), 1e-300) + 1
    channels = [[0.0] * len(classes) for _ in range(12)]
    for feature, worth in scaled_features(query).items():
        kind, own = int(" " in feature), [counts[label][feature] for label in classes]
        if not any(own):
            continue
        average = sum(totals[kind]) / len(classes)
        rates = [n * 1.05 * average / (total + 0.05 * average) for n, total in zip(own, totals[kind], strict=True)]
        rate = sum(rates)
        rarity = max(math.log(most / (sum(own) + 0.1)), 0) / math.log(most / 0.1)
        unevenness = max(sum((r / rate) ** 2 for r in rates) * len(classes) - 1, 0) / max(len(classes) - 1, 1)
        emphases = [1, rarity, math.sqrt(unevenness * rate / (rate + 0.5))]
        for c, r in enumerate(rates):
            likelihoods = [math.log(1 + r / alpha), math.log((rate + 6 * alpha) / (rate - r + 6 * alpha))]
            for at, value in enumerate(likelihood * emphasis for likelihood in likelihoods for emphasis in emphases):
                channels[6 * kind + at][c] += value * worth
    return channels
