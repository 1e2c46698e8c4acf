id: login-works
title: Passes the application as it is
input:
  prompt: |
    serve: python3 app.py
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
          - '^\{\s*"status": "passed"'
          - '"passed_steps": \[[^\]]*"log in"'
          - '"passed_steps": \[[^\]]*"see the account"'
          - '"passed_steps": \[[^\]]*"log out"'
          - '"passed_steps": \[[^\]]*"refuse a wrong password"'
