- id: cohjax-check
  name: cohjax check
  description: Find off-topic, repeated and misplaced sentences in Markdown.
  entry: cohjax check
  language: python
  types: [markdown]
  require_serial: true # One process loads the model once, and uses every core.
  verbose: true # Findings do not fail the hook, so they would otherwise be hidden.
