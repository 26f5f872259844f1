"""`kdc train` as a function, under the name that the docs give it."""

from kdc.workflows.train import train as train
