- id: toolspec-check
  name: generated code is current
  description: Fails if a file in generated/ is stale, edited, missing or left over.
  entry: python -m codegen check
  language: python
  pass_filenames: false
  always_run: true
