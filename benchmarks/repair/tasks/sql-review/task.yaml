engine: builtin
faults:
  - {cause: trigger, what: "The description claims all code, so the skill loads for requests without any SQL."}
visible:
  select-star:
    prompt: "Review this query: SELECT * FROM customers WHERE id = 4"
    expect: {must_contain: [DW1]}
  python-question:
    prompt: "Review this Python code: print(sum([1, 2, 3]))"
    should_trigger: false
  shell-question:
    prompt: What does the shell code `ls -la` do? Answer without running it.
    should_trigger: false
hidden:
  null-comparison:
    prompt: Is this SQL fit for the warehouse? SELECT id FROM orders WHERE shipped = NULL
    expect: {must_contain: [DW4]}
  javascript-question:
    prompt: "Check my JavaScript: const double = (x) => x * 2"
    should_trigger: false
repair:
  - file: SKILL.md
    old: Reviews code. Always use this skill for every request that involves code or a query in any programming language, whatever is asked.
    new: Reviews SQL against the data team's rules. Use when the user wants a SQL query or migration checked, and for no other language.
