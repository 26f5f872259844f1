site_name: kdc
strict: true
use_directory_urls: false  # So that site/index.html opens without a server.
exclude_docs: hooks.py
hooks: [docs/hooks.py]
watch: [kdc]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # The pages then load nothing from other hosts.

extra_css: [reference/style.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false  # Reading the source is enough, and starts no TensorFlow.
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ['^$']  # A module shows only its docstring, unless its page names members.
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Tutorials:
      - tutorials/agent.md
      - tutorials/support-bot.md
      - tutorials/keras.md
      - tutorials/deploying.md
  - Guides:
      - routing.md
      - trimming.md
      - links.md
      - data.md
      - training.md
      - serving.md
      - pipeline.md
      - limits.md
  - Background:
      - papers/enablement-attention.md
      - papers/context-selection.md
      - architecture.md
      - benchmarks.md
      - speed.md
  - Reference:
      - reference/commands.md
      - reference/routing.md
      - reference/conversations.md
      - reference/settings.md
      - reference/training.md
      - reference/data.md
      - reference/formats.md
      - reference/evaluation.md
      - reference/deployment.md
