"""What a router takes from its data and a pretrained encoder, outside gradient descent.

These steps read a sample, which is the same on every run with the same data and seed:

- The vocabulary reads 250,000 distinct texts, and as many earlier turns.
- For a BiLSTM, the pretrained encoder reads the vocabulary and `encoded_texts` texts, or 2,000 if the data
  has over 50,000 distinct ones.
- The domains' first vectors, clusters and user factors come from 200,000 rows, and 20 more of each domain.
  Clustering compares all pairs of domains a block at a time, so its time grows with the square of their
  number, and its memory does not.
- The prototypes, and the centres that `add` needs, come from 60,000 rows. Without prototypes, the centres
  come from 20 rows of each domain.
"""
