site_name: cohjax
site_description: Score coherence, order sentences, and find where a text breaks.
use_directory_urls: false
watch: [cohjax, examples]
hooks: [scripts/docs_hooks.py]

nav:
  - Home: index.md
  - Tutorials:
      - First steps: tutorials/first-steps.md
      - Editing a draft: tutorials/editing.md
      - Filtering a table: tutorials/pipelines.md
      - Training on your corpus: tutorials/training.md
      - Reproducing the paper: tutorials/paper.md
      - Calling from JAX: tutorials/jax.md
      - Calling from spaCy: tutorials/spacy.md
      - GPUs and several machines: devices.md
  - Reference:
      - Commands: commands.md
      - Formats: formats.md
      - Checking a draft: check.md
      - Explanations: explain.md
      - Evaluating and comparing: evaluation.md
      - Limits and the model file: limits.md
      - API: api.md
  - Models:
      - Choosing a model: choosing.md
      - Bundled models: bundled.md
      - Coherence and links: coherence.md
      - Encoders: encoder.md
      - The mathematics: mathematics.md
      - The full model: full.md
      - The baselines: baselines.md
      - Search and decoders: search.md
  - Measurements:
      - Results: results.md
      - Speed: speed.md
  - Architecture: architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The site loads nothing from other hosts.
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - attr_list
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - markdown-exec:
      languages: [python, bash]
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            members_order: source
            docstring_section_style: list
            filters: ["!^_"]
