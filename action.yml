name: upper
description: Repair Agent Skills whose evals fail, and leave a branch or a pull request for each.
branding:
  icon: check-circle
  color: green

inputs:
  skills:
    description: Skills, or folders to search for skills, one to a line.
    default: "."
  publish:
    description: "`pr` pushes each repair and keeps a pull request for it, `push` only pushes, `none` only reports."
    default: pr
  fixer:
    description: The model that diagnoses and patches. By default .upper.yaml's, else the first whose key is set.
  engine:
    description: The agent under test, which an earlier step installs. By default .upper.yaml's, else each suite's.
  model:
    description: The model under test.
  target:
    description: The pass rate that each check must reach. The default is 0.8, and 1 lets nothing fail.
  max-cost:
    description: Dollars for all the skills together.
  max-minutes:
    description: Minutes for all the skills together.
  max-runs:
    description: Engine runs for all the skills together.
  changed-since:
    description: Only skills that differ from this branch, tag or commit. It is fetched if the clone lacks it.
  audit:
    description: "`true` also hunts for faults that no eval catches. It needs bubblewrap, or a container image."
  arguments:
    description: More arguments for `upper fix`, one to a line, such as `--parallelism=8`.
  extras:
    description: Extras to install with upper, such as `dask`.
  python:
    description: The Python that runs upper, 3.11 or newer.
    default: python3
  github-token:
    description: The token that gh uses for pull requests.
    default: ${{ github.token }}

outputs:
  status:
    description: passed, blocked, out_of_budget, interrupted, or error for bad input.
    value: ${{ steps.fix.outputs.status }}
  branches:
    description: The pushed branches, as a JSON list.
    value: ${{ steps.fix.outputs.branches }}
  pull-requests:
    description: The addresses of the open pull requests, as a JSON list.
    value: ${{ steps.fix.outputs.pull-requests }}
  junit:
    description: The path of the JUnit file.
    value: ${{ steps.fix.outputs.junit }}
  json:
    description: The path of the object that `upper fix --json` printed.
    value: ${{ steps.fix.outputs.json }}
  reports:
    description: A folder with those two files, the summary and the HTML report of each repair.
    value: ${{ steps.fix.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Install upper
      shell: bash
      env:
        INPUT_EXTRAS: ${{ inputs.extras }}
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        # Kept off PATH, where it would hide the Python that the skills' scripts use.
        "$INPUT_PYTHON" -I -m venv "$RUNNER_TEMP/upper-venv"
        "$RUNNER_TEMP/upper-venv/bin/pip" install --quiet --no-compile --disable-pip-version-check \
          "$GITHUB_ACTION_PATH${INPUT_EXTRAS:+[$INPUT_EXTRAS]}"

    - name: Fetch the revision to compare with
      id: since
      shell: bash
      env:
        INPUT_CHANGED_SINCE: ${{ inputs.changed-since }}
      run: |
        [ -n "$INPUT_CHANGED_SINCE" ] || exit 0
        resolve() { git rev-parse --verify --quiet --end-of-options "$1^{commit}"; }
        if ! commit=$(resolve "$INPUT_CHANGED_SINCE"); then
          fetch=(git fetch --quiet --no-tags)
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then fetch+=(--depth=1); fi
          "${fetch[@]}" -- origin "${INPUT_CHANGED_SINCE#origin/}"
          commit=$(resolve FETCH_HEAD)
        fi
        echo "commit=$commit" >>"$GITHUB_OUTPUT"

    - name: Repair the skills
      id: fix
      shell: bash
      env:
        INPUT_SKILLS: ${{ inputs.skills }}
        INPUT_PUBLISH: ${{ inputs.publish }}
        INPUT_FIXER: ${{ inputs.fixer }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_MAX_MINUTES: ${{ inputs.max-minutes }}
        INPUT_MAX_RUNS: ${{ inputs.max-runs }}
        INPUT_AUDIT: ${{ inputs.audit }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_TOKEN: ${{ inputs.github-token }}
        SINCE: ${{ steps.since.outputs.commit }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/upper-reports-XXXXXX")
        words=(fix --json "--summary=$reports/summary.md" "--junit=$reports/junit.xml")
        add_flag() { if [ -n "$2" ]; then words+=("$1=$2"); fi; }
        add_lines() { while read -r line; do if [ -n "$line" ]; then words+=("$line"); fi; done <<<"${1//$'\r'/}"; }

        case "$INPUT_PUBLISH" in
          pr) words+=(--pr); export GH_TOKEN="${GH_TOKEN:-$INPUT_TOKEN}" ;;
          push) words+=(--push) ;;
          none) ;;
          *) echo "::error::publish must be pr, push or none"; exit 2 ;;
        esac
        unset INPUT_TOKEN
        add_flag --fixer "$INPUT_FIXER"
        add_flag --engine "$INPUT_ENGINE"
        add_flag --model "$INPUT_MODEL"
        add_flag --target "$INPUT_TARGET"
        add_flag --max-cost "$INPUT_MAX_COST"
        add_flag --max-minutes "$INPUT_MAX_MINUTES"
        add_flag --max-runs "$INPUT_MAX_RUNS"
        add_flag --changed-since "$SINCE"
        if [ "$INPUT_AUDIT" = true ]; then words+=(--audit); fi
        add_lines "$INPUT_ARGUMENTS"
        words+=(--)
        add_lines "${INPUT_SKILLS:-.}"

        # The log quotes agents, and the runner must not take their words for its commands.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        code=0
        { "$RUNNER_TEMP/upper-venv/bin/upper" "${words[@]}" >"$reports/fix.json"; } 2>&1 || code=$?
        echo "::$resume::"

        "$RUNNER_TEMP/upper-venv/bin/python" -I - "$reports" >>"$GITHUB_OUTPUT" <<'PYTHON'
        import json, pathlib, shutil, sys

        reports = pathlib.Path(sys.argv[1])
        outcome = json.loads((reports / "fix.json").read_bytes() or "{}")
        skills = outcome.get("skills", [])
        for number, skill in enumerate(skills, 1):
            if skill["report"] and (skill["branch"] or skill["blockers"] or skill["findings"]):
                shutil.copy(skill["report"], reports / f"{number}-{pathlib.Path(skill['path']).name}.html")
        print(f"status={outcome.get('status', 'error')}")
        print(f"branches={json.dumps([skill['branch'] for skill in skills if skill['pushed']])}")
        print(f"pull-requests={json.dumps([skill['pull_request'] for skill in skills if skill['pull_request']])}")
        print(f"junit={reports / 'junit.xml'}\njson={reports / 'fix.json'}\nreports={reports}")
        PYTHON
        if [ -f "$reports/summary.md" ]; then cat "$reports/summary.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$code"
