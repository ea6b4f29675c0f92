"""`show_work` prints the fractions and figures of the textbooks' examples."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from tallybayes import BernoulliNB, CategoricalNB, GaussianNB, InputError, MultinomialNB, TableNB, TextNB

LI = list(zip([1] * 5 + [2] * 5 + [3] * 5, "SMMSSSMMLLLMMLL", strict=True))
LI_CLASSES = [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1]
REVIEWS = [
    "just plain boring",
    "entirely predictable and lacks energy",
    "no surprises and very few laughs",
    "very powerful",
    "the most fun film of the summer",
]
MOODS, QUERY = [-1, -1, -1, 1, 1], "predictable with no fun"
WORDS = sorted({*" ".join(REVIEWS).split()})
CHINA = ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao", "Tokyo Japan Chinese"]
THREE = [[1, 2, 3, 4], [1, 3, 4, 4], [2, 4, 5, 5]], [1, 1, 2]
POINTS = np.column_stack(
    [[0.8, 2.1, 2.0, 3.1, 3.8, 6.1, 8.6, 7.9, 9.1, 6.8], [2.3, 1.6, 3.6, 2.5, 4.7, 4.4, 0.3, 5.3, 2.5, 2.7]]
)


def reviews(**settings):
    return TextNB(**settings).fit(REVIEWS, MOODS).show_work(QUERY)


def counted_reviews(model, words, query):
    counts = CountVectorizer(vocabulary=words)
    return model.fit(counts.transform(REVIEWS), MOODS).show_work(counts.transform([query]))


def china(method):
    return TextNB(method).fit(CHINA, ["china"] * 3 + ["other"]).show_work("Chinese Chinese Chinese Tokyo Japan")


def spam(query, alpha):
    return MultinomialNB.from_counts([[5, 3, 3, 0], [2, 1, 0, 4]], [12, 5], ["normal", "spam"], alpha=alpha).show_work(
        query
    )


EXAMPLES = {
    "categories": (
        lambda: CategoricalNB(alpha=0).fit(LI, LI_CLASSES).show_work((2, "S")),
        ["6/15 · 2/6 · 3/6 = 1/15", "9/15 · 3/9 · 1/9 = 1/45"],
    ),
    "smoothed prior": (
        lambda: CategoricalNB(alpha=1, prior_alpha=1).fit(LI, LI_CLASSES).show_work((2, "S")),
        ["(6+1)/(15+2)", "7/17 · 3/9 · 4/9 = 28/459", "10/17 · 4/12 · 2/12 = 5/153"],
    ),
    "categories of a table": (
        lambda: TableNB("naive", columns={0: "category"}, prior_alpha=1).fit(LI, LI_CLASSES).show_work((2, "S")),
        ["7/17 · 3/9 · 4/9 = 28/459", "10/17 · 4/12 · 2/12 = 5/153"],
    ),
    "reviews": (
        lambda: reviews(method="multinomial"),
        [
            "P(predictable | -1) = (1+1)/(14+20)",
            "3/5 · 2/34 · 2/34 · 1/34 = 6.10624873e-05",
            "2/5 · 1/29 · 1/29 · 2/29 = 3.28016729e-05",
            "0.65054103",
            "unknown: with",
        ],
    ),
    "prior from tokens": (
        lambda: reviews(method="multinomial", prior_from="tokens"),
        ["14/23 · 2/34 · 2/34 · 1/34 = 6.19474509e-05", "9/23 · 1/29 · 1/29 · 2/29 = 3.20885930e-05"],
    ),
    "bernoulli": (lambda: reviews(method="bernoulli"), ["1.21734491e-05", "5.49936667e-06", "0.68882340"]),
    "fixed vocabulary": (
        lambda: reviews(method="bernoulli", vocabulary=[*WORDS, "with"]),
        ["P(with | -1) = (0+1)/(3+2)", "2.43468983e-06", "1.37484167e-06", "0.63910479"],
    ),
    "count matrix": (lambda: counted_reviews(MultinomialNB(), WORDS, QUERY), ["6.10624873e-05", "0.65054103"]),
    "presence matrix": (
        lambda: counted_reviews(BernoulliNB(), [*WORDS, "with"], QUERY),
        ["2.43468983e-06", "0.63910479"],
    ),
    "just of summer": (lambda: counted_reviews(MultinomialNB(), WORDS, "just of summer"), ["0.31758854", "0.68241146"]),
    "china": (
        lambda: china("multinomial"),
        ["3/4 · (6/14)³ · 1/14 · 1/14 = 0.00030121", "1/4 · (2/9)³ · 2/9 · 2/9 = 0.00013548", "answer is china"],
    ),
    "china by presence": (lambda: china("bernoulli"), ["0.00518400", "0.02194787", "answer is other"]),
    "threshold": (
        lambda: BernoulliNB(binarize=3).fit(*THREE).show_work([1, 2, 3, 4]),
        ["1/4", "1/2", "3/4", "1/3", "2/3", "0.140625", "0.01646091", "0.89521081", "0.10478919"],
    ),
    "variance floor": (
        lambda: GaussianNB().fit(*THREE).show_work([1, 2, 3, 4]),
        ["P(1) = 2/3", "P(2) = 1/3", "μ = 2.5,", "μ = 3.5,", "σ² = 0.250000001", "σ² = 6.66666667e-10"],
    ),
    "weights": (
        lambda: GaussianNB().fit(*THREE, sample_weight=[0.5, 0.4, 0.3]).show_work([1, 2, 3, 4]),
        ["= 0.75", "= 0.25", "μ = 2.44444444", "μ = 3.44444444", "σ² = 0.246913581"],
    ),
    "spam": (
        lambda: spam([1, 1, 0, 0], 0),
        ["12/17 · 5/11 · 3/11 = 180/2057 = 0.08750608", "5/17 · 2/7 · 1/7", "0.01200480"],
    ),
    "zero count": (lambda: spam([0, 0, 0, 4], 0), ["12/17 · (0/11)⁴ = 0\n", "5/17 · (4/7)⁴ = 0.03135948"]),
    "impossible": (
        lambda: spam([0, 0, 1, 4], 0),
        ["12/17 · 3/11 · (0/11)⁴ = 0\n", "5/17 · 0/7 · (4/7)⁴ = 0\n", "posterior is the prior", "= 0.70588235"],
    ),
    "smoothed spam": (
        lambda: spam([0, 0, 1, 4], 1),
        ["12/17 · 4/15 · (1/15)⁴ = 3.71822803e-06", "5/17 · 1/11 · (5/11)⁴ = 0.00114140"],
    ),
    "sample deviation": (
        lambda: GaussianNB(ddof=1, var_smoothing=0).fit(POINTS, [0] * 5 + [1] * 5).show_work((0.8, 2.3)),
        [
            *("5.03", "2.99", "3.03170286", "1.52129331", "μ = 2.36, σ = 1.14586212", "μ = 2.94, σ = 1.21778487"),
            *("μ = 7.7, σ = 1.24298029", "μ = 3.04, σ = 1.92821161", "0.01966241765", "6.275969386e-09"),
        ],
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_textbook_example(name):
    work, figures = EXAMPLES[name]
    printed = str(work())
    assert [figure for figure in figures if figure not in printed] == []


def test_markdown_and_latex_have_the_same_fractions():
    work = reviews(method="multinomial")
    for written in work.to_markdown(), work.to_latex():
        assert r"\frac{1+1}{14+20}" in written
        assert (
            r"\frac{3}{5} \cdot \frac{2}{34} \cdot \frac{2}{34} \cdot \frac{1}{34} = 6.10624873 \times 10^{-5}"
            in written
        )


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
def test_a_tuned_model_shows_its_weights(method):
    model = TextNB(method).fit(REVIEWS, MOODS)
    weights = str(model.show_work(QUERY)).split("Weights")[1].split("Terms")[0]
    assert all(f"{weight:.4g}" in weights for weight in model.tuning_.weights)


def test_a_product_too_small_for_a_float_is_still_printed():
    work = MultinomialNB(alpha=0).fit([[1, 9], [9, 1]], [0, 1]).show_work([1000, 0])
    assert "1/2 · (1/10)¹⁰⁰⁰ = 5.000000e-1001" in str(work)


def test_long_work_is_cut_short_unless_all_is_asked_for():
    model = MultinomialNB().fit(np.eye(40), range(40))
    assert "10 more" in str(model.show_work(np.ones(40)))
    assert "35 others" in str(model.show_work(np.ones(40)))
    assert "P(x39 | 39)" in str(model.show_work(np.ones(40), most=None, most_classes=None))
    with pytest.raises(InputError, match="most_classes"):
        model.show_work(np.ones(40), most_classes=0)
