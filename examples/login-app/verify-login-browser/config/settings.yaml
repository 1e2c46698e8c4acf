# One `name: value` a line. Addresses and secrets are inputs, not settings.
timeout_seconds: "5"
login_path: "/login"
user_input: "input[name=username]"
password_input: "input[name=password]"
submit_button: "#sign-in"
greeting: "#greeting"
error_message: "#error"
logout_button: "#sign-out"
