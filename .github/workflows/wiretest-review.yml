# Puts what a pull request changes on the wire in the job summary, and fails if something got worse.
# It needs no secret and no write token, so it also runs for forks.
name: wiretest review

on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          # HEAD is the pull request merged into its base, so its first parent is the base.
          fetch-depth: 2
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # Change this to the command that installs wiretest for your tests.
      - name: Install wiretest
        run: python -m pip install ".[test]"

      - name: Compare with the base branch
        run: wiretest diff HEAD^1 --format markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Write the page with the images
        if: ${{ !cancelled() }}
        run: wiretest diff HEAD^1 --format html --output "$RUNNER_TEMP/wiretest-review.html" || test $? -eq 1

      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: wiretest-review
          path: ${{ runner.temp }}/wiretest-review.html
          retention-days: 14
