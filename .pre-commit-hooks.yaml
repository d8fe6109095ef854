- id: rspec-validate
  name: validate Flux R
  entry: python -m rspec validate
  language: python
  files: (^|/)R$|(^|[/.])R\.json$
- id: rspec-validate-graph
  name: validate Flux scheduling data
  entry: python -m rspec validate --scheduling
  language: python
  files: (^|[/.])(graph|jgf|scheduling)\.json$|\.jgf$
- id: rspec-validate-site
  name: validate a Flux site
  entry: python -m rspec validate --conf-d
  language: python
  files: (^|/)(conf\.d/[^/]+|flux)\.toml$
  require_serial: true
- id: rspec-fmt
  name: put Flux R in normal form
  entry: python -m rspec fmt
  language: python
  files: (^|/)R$|(^|[/.])R\.json$
