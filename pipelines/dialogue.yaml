# kdc pipeline pipelines/dialogue.yaml
# Paths start at this file. kdc/pipeline/config.py describes every key.
kind: dialogue
data: data/dialogues.jsonl
output: ../saved_models/dialogue

settings:  # A narrow model, for so little data.
  word_width: 32
  units: 32
  decoder_units: 64
  epochs: 8

limits:
  bpc: {at_most: 1}
