engine: command
faults:
  - {cause: script, what: "The zero after 万 is dropped when the lower four digits start with 0."}
visible:
  expense:
    prompt: 报销单上 `1409.50` 的大写怎么写？
    expect: {must_contain: [人民币壹仟肆佰零玖元伍角]}
  cheque:
    prompt: 支票金额 `30500`，请给出大写。
    expect: {must_contain: [人民币叁万零伍佰元整]}
  contract:
    prompt: 合同总价是 `120,008.06` 元，转成大写。
    expect: {must_contain: [人民币壹拾贰万零捌元零陆分]}
hidden:
  deposit:
    prompt: 押金 `70042` 元写成大写。
    expect: {must_contain: [人民币柒万零肆拾贰元整]}
  round-sum:
    prompt: 发票要填 `50000`。
    expect: {must_contain: [人民币伍万元整]}
  no-gap:
    prompt: 帮我转换 `86300.20`。
    expect: {must_contain: [人民币捌万陆仟叁佰元贰角]}
repair:
  - {file: scripts/uppercase.py, old: '"万" + section(low)', new: '"万" + ("零" if 0 < low < 1000 else "") + section(low)'}
