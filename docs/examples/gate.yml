# Copy to .github/workflows/. Pin probe-assets, and your DVC remote's extra, in requirements.txt.
name: gate

on:
  pull_request:
    paths: [candidate.pt.dvc]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: sudo apt-get update && sudo apt-get install --yes libgl1
      - run: pip install --requirement requirements.txt
      - name: Pull only what the gate needs
        run: |
          baseline=$(yq .gate.baseline params.yaml)
          dataset=$(baseline="$baseline" yq '.versions[strenv(baseline)].dataset' params.yaml)
          dvc pull candidate.pt "data/snapshots/$dataset" "models/$baseline" "results/audit/$baseline"
      - run: probe gate candidate.pt "$(yq .gate.baseline params.yaml)" --out gate
      - if: always() && hashFiles('gate/summary.md') != ''
        run: cat gate/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: gate
