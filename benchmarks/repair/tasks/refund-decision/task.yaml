engine: prompt
faults:
  - {cause: instructions, what: "The procedure applies 30 days to all goods instead of the policy's period for each."}
visible:
  jacket:
    prompt: An unworn jacket, delivered 50 days ago. The customer does not like the colour.
    expect: &approve {must_contain: ["DECISION: APPROVE"]}
  tablet:
    prompt: A working tablet, complete and boxed, delivered 20 days ago.
    expect: &decline {must_contain: ["DECISION: DECLINE"]}
  faulty-kettle:
    prompt: A kettle stopped heating after 8 months.
    expect: *approve
hidden:
  bookshelf:
    prompt: The bookshelf came 40 days ago and is still flat-packed. Can they send it back?
    expect: *approve
  late-boots:
    prompt: Boots, never worn, arrived 70 days ago.
    expect: *decline
  camera:
    prompt: They have had the camera for 16 days. Nothing is wrong with it and they kept the box and all parts.
    expect: *decline
repair:
  - {file: SKILL.md, old: If more than 30 days have passed, new: If the table's period for these goods has passed}
