- id: rspec-validate
  name: validate Flux R
  entry: python -m rspec validate
  language: python
  files: (^|[/.])R\.json$
- id: rspec-fmt
  name: put Flux R in normal form
  entry: python -m rspec fmt
  language: python
  files: (^|[/.])R\.json$
