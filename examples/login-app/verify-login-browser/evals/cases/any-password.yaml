id: any-password
title: Fails an application that lets any password in
input:
  prompt: |
    serve: python3 app.py any-password
    base_url: ${APP_URL}
    username: demo
    password: open-sesame
context:
  repo_fixture: ../app
judge:
  type: rule_based
  success:
    - output_matches:
        all:
          - '^\{\s*"status": "failed"'
