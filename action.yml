name: replay-check
description: Check that Temporal workflow runs in flight survive a change, with the pull request's base as the baseline. It needs no recorded history.
branding:
  icon: rewind
  color: blue

inputs:
  command:
    description: check, explore, rehearse or merge.
    default: check
  args:
    description: Paths and flags for the command. Quotes group words; no shell reads them.
    default: ""
  against:
    description: >-
      The baseline. "base" is the base of the pull request or of the merge queue, and the config's baseline on other
      events. "config" is always the config's, and "none" is no baseline. Anything else is a build, a directory or git:REF.
    default: base
  working-directory:
    description: The project's directory, in which replay-check is installed.
    default: .
  cache:
    description: Whether to cache installs, bundles and declared types between runs.
    default: "true"
  artifact:
    description: A name under which to upload the reports. Without one, nothing is uploaded.
    default: ""

outputs:
  exit-code:
    description: 0 if nothing breaks, 1 if a run would break, 2 if the check could not be made.
    value: ${{ steps.run.outputs.exit-code }}
  reports:
    description: The directory that holds report.json, report.xml, report.md and report.html.
    value: ${{ steps.run.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Find the baseline
      id: prepare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_ARGS: ${{ inputs.args }}
        ACTION_AGAINST: ${{ inputs.against }}
      run: node "$GITHUB_ACTION_PATH/scripts/action.mjs" prepare

    # Copies of source are not cached: one of the working directory holds its ignored files.
    - name: Restore the cache
      id: restore
      if: inputs.cache == 'true' && inputs.command != 'merge'
      uses: actions/cache/restore@v6
      with:
        path: |
          ${{ steps.prepare.outputs.cache-directory }}/installs
          ${{ steps.prepare.outputs.cache-directory }}/bundles
          ${{ steps.prepare.outputs.cache-directory }}/interfaces
        key: ${{ steps.prepare.outputs.cache-key }}
        restore-keys: ${{ steps.prepare.outputs.cache-prefix }}

    - name: Run replay-check
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_ARGV: ${{ steps.prepare.outputs.argv }}
        REPLAY_CHECK_CACHE_DIR: ${{ steps.prepare.outputs.cache-directory }}
      run: node "$GITHUB_ACTION_PATH/scripts/action.mjs" run

    # A failed check is likely to be rerun, so its cache is saved too.
    - name: Save the cache
      if: >-
        !cancelled() && steps.restore.outcome == 'success' && steps.restore.outputs.cache-hit != 'true' &&
        (steps.run.outputs.exit-code == '0' || steps.run.outputs.exit-code == '1')
      uses: actions/cache/save@v6
      with:
        path: |
          ${{ steps.prepare.outputs.cache-directory }}/installs
          ${{ steps.prepare.outputs.cache-directory }}/bundles
          ${{ steps.prepare.outputs.cache-directory }}/interfaces
        key: ${{ steps.prepare.outputs.cache-key }}

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' && steps.run.outputs.reports != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.reports }}
