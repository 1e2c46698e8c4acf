input:
  prompt: Is `2027` a leap year?
expect:
  must_contain: ["28 days"]
