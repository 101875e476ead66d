import numpy as np
import pandas as pd
import pytest

from outgrow import StudentClassifier


def test_embeddings_of_another_topic_are_unfamiliar_and_few_others():
    rng = np.random.default_rng(0)

    def topic(directions, count):
        vectors = rng.normal(size=(count, 6)) @ directions + rng.normal(size=(count, 48))
        return pd.DataFrame({"vector": list(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))})

    ours, theirs = rng.normal(size=(2, 6, 48))
    X = topic(ours, 1000)
    model = StudentClassifier(random_state=0).fit(X, [vector[0] > 0 for vector in X.vector])
    assert model.annotate(topic(ours, 3000)).unfamiliar.mean() == pytest.approx(0.012, abs=0.01)
    assert model.annotate(topic(theirs, 300)).unfamiliar.mean() > 0.8
