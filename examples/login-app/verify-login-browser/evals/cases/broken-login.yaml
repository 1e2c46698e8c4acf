id: broken-login
title: Fails an application whose login is broken
input:
  prompt: |
    serve: python3 app.py broken-login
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
