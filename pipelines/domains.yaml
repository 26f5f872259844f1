# kdc pipeline pipelines/domains.yaml
# Paths start at this file. kdc/pipeline/config.py describes every key.
kind: domains
data: data/requests.csv
output: ../saved_models/router

settings:
  pretrained: none  # Without this line, training downloads a sentence encoder and learns from it.
  epochs: 6

limits:
  top1: {at_least: 80, worse_by: 1}
  ece: {at_most: 0.2}
