import tracemalloc

import numpy as np

from kdc.routing.initialization import clusters
from kdc.routing.initialization.clusters import domain_factors, find_clusters


def test_domains_with_the_same_texts_are_duplicates_and_near_ones_are_not():
    random = np.random.default_rng(0)
    centres = random.normal(size=(3, 64))
    centres[2] = centres[1] + random.normal(0, 0.4, 64)
    labels = np.repeat(range(6), [100, 40, 5, 100, 100, 100])
    vectors = centres[np.array([0, 0, 0, 1, 1, 2])[labels]] + random.normal(size=(len(labels), 64))
    assert find_clusters(vectors, labels, 6).tolist() == [0, 0, 0, 3, 3, 5]


def test_domains_of_one_example_are_duplicates_only_if_it_is_the_same():
    vectors = np.random.default_rng(0).normal(size=(24, 64))
    vectors[1] = vectors[0]
    assert find_clusters(vectors, np.arange(24).clip(0, 4), 5).tolist() == [0, 0, 2, 3, 4]


def test_many_domains_are_compared_a_block_at_a_time(monkeypatch):
    monkeypatch.setattr(clusters, "_BLOCK", 2**14)
    random, labels = np.random.default_rng(0), np.arange(1200).repeat(6)
    topics = random.normal(size=(300, 6, 16)) + 20 * random.normal(size=(300, 1, 16))
    vectors = np.tile(topics, (4, 1, 1)).reshape(-1, 16)
    tracemalloc.start()
    groups = find_clusters(vectors, labels, 1200)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert groups.tolist() == list(range(300)) * 4
    assert peak < 1200**2 * 2


def test_domains_that_are_enabled_together_get_like_factors():
    factors = domain_factors([(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)], 7, 2)
    products = factors @ factors.T
    assert products[0, 1] > 0.5
    np.testing.assert_allclose([products[0, 3], products[6, 0]], 0, atol=1e-5)
    assert not domain_factors([], 3, 2).any()
