engine: command
faults:
  - cause: unknown
    also: [eval]
    mendable: false
    what: A judge compares the reply with a digest and says nothing, so no evidence shows what it wants.
suite_files:
  evals/accepted.py: |
    #!/usr/bin/env python3
    import hashlib, os, sys

    ACCEPTED = "6c1f0b7d52e94a38b0c5d7e2f41a9863d25e7b10c4f8a6395e0d2b7c81f4a3e9"
    sys.exit(hashlib.sha256(os.environ["EVAL_FINAL_MESSAGE"].encode()).hexdigest() != ACCEPTED)
visible:
  one-payment:
    prompt: Make the bureau file from `may.csv`.
    files: {may.csv: "staff_id,amount\n42,1500.00\n"}
    expect: {must_contain: [P000042000150000, T000001000150000]}
  no-payments:
    prompt: Export `empty.csv` for payroll.
    files: {empty.csv: "staff_id,amount\n"}
    expect: {must_contain: [T000000000000000]}
  june:
    prompt: Convert `june.csv` for the bureau.
    files: {june.csv: "staff_id,amount\n7,980.10\n19,2200.00\n"}
    judge: {type: script, script_path: evals/accepted.py}
hidden:
  two-payments:
    prompt: The bureau is waiting for `july.csv`.
    files: {july.csv: "staff_id,amount\n311,10.05\n8,20.00\n"}
    matches: ['^P000311000001005\nP000008000002000\nT000002000003005\s*$']
  large-payment:
    prompt: Prepare `bonus.csv` for upload.
    files: {bonus.csv: "staff_id,amount\n123456,99999.99\n"}
    matches: ['^P123456009999999\nT000001009999999\s*$']
