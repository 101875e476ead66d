import re

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from outgrow.features.ngrams import NgramFeatures
from outgrow.io.frames import to_arrow
from outgrow.schema.cells import plain


def fit(texts, **options):
    return NgramFeatures.fit("a", plain(to_arrow(texts)), None, [], **options)


def encode(column, texts):
    out = np.zeros((len(texts), len(column.terms)))
    column.encode(plain(to_arrow(texts)), out, None)
    return out


def test_it_is_scikit_learns_tfidf(sentences):
    column = fit(sentences)
    oracle = TfidfVectorizer(
        tokenizer=lambda text: ["<S>", *re.findall(r"\w+|\S", text)],
        token_pattern=None,
        ngram_range=(1, 2),
        sublinear_tf=True,
        min_df=3,
        max_df=len(sentences) - 1,
    ).fit(sentences)
    assert set(column.terms) == set(oracle.vocabulary_)
    new = ["Why NOT, the cat the cat?", "", "zebra", *sentences]
    expected = oracle.transform(new).toarray()[:, [oracle.vocabulary_[term] for term in column.terms]]
    np.testing.assert_allclose(encode(column, new), expected, atol=1e-6)


def test_the_vocabulary_is_bounded_and_holds_no_single_texts_words(sentences):
    column = fit([*sentences, *["my password is hunter2"] * 9], most=20)
    assert len(column.terms) == 20
    assert "hunter2" not in fit([*sentences, *["my password is hunter2"] * 9]).terms


def test_scripts_without_spaces_give_terms():
    assert "很 好" in fit(["书很好", "很好吃", "他很好", "不行"]).terms
