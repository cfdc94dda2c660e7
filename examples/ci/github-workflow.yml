# Gates a change of the NCCL release that nccl-requirements.txt pins, such as
# nvidia-nccl-cu13==2.28.9. Copy this to .github/workflows/, and gate-nccl-upgrade to ci/.
# `commreplay convert` makes ci/job.workload from your traces.
name: NCCL upgrade

on:
  pull_request:
    paths: [nccl-requirements.txt]

permissions:
  contents: read

jobs:
  gate:
    # A host with commreplay on PATH, a GPU for each rank, and nothing else to do.
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - name: Install both releases
        run: |
          git show HEAD^:nccl-requirements.txt > current-requirements.txt
          python3 -m venv nccl-current && nccl-current/bin/pip install -r current-requirements.txt
          python3 -m venv nccl-new && nccl-new/bin/pip install -r nccl-requirements.txt
      - name: Compare them
        # 36 rounds rule out that one launch in ten is slow.
        run: ci/gate-nccl-upgrade ci/job.workload nccl-current nccl-new --min-rounds 36 --max-time 3000
      - name: Show the summary
        if: always() && hashFiles('nccl-gate/summary.md') != ''
        run: cat nccl-gate/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the reports, and any reproducer for NCCL's maintainers
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: nccl-gate
          path: nccl-gate/
