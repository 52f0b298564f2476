desc: The field cases, and each one's state on every version.
cmd: probe stage cases --revision 1
deps:
  - data/cases
  - models
params: [cases, versions, archived, model, verdicts]
outs:
  - results/cases
