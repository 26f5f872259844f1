# kdc pipeline pipelines/links.yaml
# Paths start at this file. kdc/pipeline/config.py describes every key.
kind: links
data: data/chats.jsonl
output: ../saved_models/linker

settings:
  epochs: 6

limits:
  link_f1: {at_least: 60}
