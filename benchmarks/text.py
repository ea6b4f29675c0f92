"""The textbook text model against CountVectorizer + MultinomialNB and fastText: python -m benchmarks.text"""

import pickle
import resource
import subprocess
import sys

import numpy as np

from benchmarks.text_peers import FastText, text_set, vectorizer
from benchmarks.timing import best_seconds, duration, header, row, timed, versus

MANY_CLASSES = "one-line messages, 154 classes"
SETS = {
    "20 Newsgroups": "20newsgroups",
    "Chinese mail": "ccert_mail_zh",
    MANY_CLASSES: "banking77",
    "one-line messages": "sms_spam",
}


def on_new_strings(work, texts, rounds):
    """The best time on strings that were never used, since Python keeps a string's UTF-8 once it has been asked for."""
    stored = pickle.dumps(texts)
    return min(timed(lambda fresh=pickle.loads(stored): work(fresh))[0] for _ in range(rounds))  # noqa: B008


def compare(title, name, ngrams):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    from tallybayes import TextNB

    texts, labels, queries, _ = text_set(name)
    if title == MANY_CLASSES:  # Each class is cut in two.
        labels = [f"{label} {place % 2}" for place, label in enumerate(labels)]
    ours = TextNB(method="multinomial", ngrams=ngrams)
    theirs = make_pipeline(vectorizer(CountVectorizer, ngrams), MultinomialNB())
    fits = [on_new_strings(lambda X, m=m: m.fit(X, labels), texts, n) for m, n in ((ours, 7), (theirs, 1))]
    predictions = [on_new_strings(m.predict_proba, queries, n) for m, n in ((ours, 7), (theirs, 1))]
    same = np.mean(ours.predict(queries) == theirs.predict(queries))
    fasttext = FastText(texts, labels, ngrams, epochs=1)  # Its prediction takes as long after one epoch as after many.
    lines = fasttext.split(queries)
    fast = best_seconds(lambda: fasttext.model.predict(lines), budget=0.3)
    row(title, ngrams, *versus(*fits), *versus(*predictions), f"{fast / predictions[0]:.1f}×", f"{same:.2%}")
    return [best_seconds(lambda m=m: m.predict_proba(queries[:1]), budget=0.3) for m in (ours, theirs)]


def many_classes():
    """Run alone, so that the process's peak memory is this job's."""
    from tallybayes import TextNB

    random = np.random.default_rng(0)
    words = np.concatenate([random.permutation(1_000_000), random.zipf(1.3, 3_000_000) % 1_000_000])
    texts = [" ".join(f"w{word}" for word in document.tolist()) for document in words.reshape(-1, 40)]
    for method in ("multinomial", "auto"):
        seconds, model = timed(lambda method=method: TextNB(method=method).fit(texts, np.arange(len(texts)) % 1000))
        predicting, _ = timed(lambda model=model: model.predict(texts))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"1,000 classes, {model.vocabulary_size_:,} features, {method}: fit {duration(seconds)}, "
            f"predict {duration(predicting)}, the process's peak so far {peak:.0f} MB"
        )
        del model


def main():
    subprocess.run([sys.executable, "-c", "from benchmarks.text import many_classes; many_classes()"], check=True)
    header("set", "ngrams", "fit", "sklearn", "", "predict_proba", "sklearn", "", "against fastText", "same answers")
    for ngrams in (2, 1):
        for title, name in SETS.items():
            one_message = compare(title, name, ngrams)
    print("One short message: {}, against {}: {}".format(*versus(*one_message)))


if __name__ == "__main__":
    main()
