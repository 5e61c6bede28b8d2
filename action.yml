name: polygraphso-litmus
description: Fail the build when an MCP server or Agent Skill is not safe to give an agent.
branding:
  icon: shield
  color: green

inputs:
  servers:
    description: Refs, URLs or files of MCP servers, separated by newlines or commas.
    default: ""
  skills:
    description: Skills, folders of skills or GitHub refs, separated by newlines or commas.
    default: ""
  discover:
    description: Also grade what the project's configs set up. Leave it off in a public repository.
    default: "false"
  min-grade:
    description: The worst grade that passes, A to F. Empty means C.
    default: ""
  strict:
    description: Also fail what could not be graded, or had no tool reached.
    default: "false"
  working-directory:
    description: The project's folder.
    default: "."
  version:
    description: Run this release of litmus, such as 0.1.0. Empty runs the action's own checkout.
    default: ""
  api-url:
    description: Where published grades are looked up.
    default: ""
  bearer:
    description: A token for the remote servers in `servers`. Discovered ones never get it.
    default: ""

outputs:
  result:
    description: "`pass` or `fail`."
    value: ${{ steps.gate.outputs.result }}
  failed:
    description: The number of targets that failed the gate.
    value: ${{ steps.gate.outputs.failed }}
  report:
    description: A JSON array with a row for each target. Its text is untrusted.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - name: Look for Python
      id: own
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action" find_python

    # Only as a fallback: it has no build for many self-hosted systems.
    - id: python
      if: steps.own.outputs.found != 'true'
      uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install litmus
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action" install
      env:
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        INPUT_VERSION: ${{ inputs.version }}

    - name: Prepare the sandbox
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action" sandbox

    - name: Grade
      id: gate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action" gate
      env:
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_SERVERS: ${{ inputs.servers }}
        INPUT_SKILLS: ${{ inputs.skills }}
        INPUT_DISCOVER: ${{ inputs.discover }}
        INPUT_MIN_GRADE: ${{ inputs.min-grade }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_API_URL: ${{ inputs.api-url }}
        LITMUS_CI_BEARER: ${{ inputs.bearer }}
