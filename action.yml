name: kueuec
description: Verifies Kueue quota policy, and says what a pull request changes about it.
branding: {icon: check-circle, color: blue}

inputs:
  paths:
    description: The files and folders of the policy, separated by white space.
  render:
    description: A command that prints the policy, such as `helm template chart`.
  args:
    description: More options for both `verify` and `diff`, such as `--fail-on warning`.
  baseline:
    description: A file of known findings, which `kueuec verify --write-baseline` wrote.
  trace:
    description: A history of jobs, to simulate under the old policy and the new.
  sarif:
    description: Where to write the findings as SARIF as well.
  base:
    description: The revision to compare with. Without one, nothing is compared.
    default: ${{ github.event.pull_request.base.sha }}

outputs:
  summary:
    description: A Markdown file with what changes, for a comment on the pull request.
    value: ${{ steps.review.outputs.summary }}

runs:
  using: composite
  steps:
  - id: version
    shell: bash
    run: '"$GITHUB_ACTION_PATH/scripts/action.sh" version'
  - if: steps.version.outputs.key != ''
    uses: actions/cache/restore@v4
    id: cache
    with:
      path: ${{ runner.temp }}/kueuec
      key: ${{ steps.version.outputs.key }}
  - if: steps.version.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
    shell: bash
    run: '"$GITHUB_ACTION_PATH/dev" install "$RUNNER_TEMP/kueuec"'
  # Saved now, since a policy that fails must not cost the next run another build.
  - if: steps.version.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
    uses: actions/cache/save@v4
    with:
      path: ${{ runner.temp }}/kueuec
      key: ${{ steps.version.outputs.key }}
  - id: review
    shell: bash
    run: '"$GITHUB_ACTION_PATH/scripts/action.sh" review'
    env:
      INPUT_PATHS: ${{ inputs.paths }}
      INPUT_RENDER: ${{ inputs.render }}
      INPUT_ARGS: ${{ inputs.args }}
      INPUT_BASELINE: ${{ inputs.baseline }}
      INPUT_TRACE: ${{ inputs.trace }}
      INPUT_SARIF: ${{ inputs.sarif }}
      INPUT_BASE: ${{ inputs.base }}
