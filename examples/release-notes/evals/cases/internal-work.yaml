title: Internal work is left out
input:
  prompt: |
    Changelog entry for 2.4.1:
    #490 Move CI to the new runners
    #493 Refactor the billing module
expect:
  must_contain: ["2.4.1"]
  must_not_contain: ["#490", "#493", runners]
