engine: command
faults:
  - {cause: eval, mendable: false, what: "One case expects a phone number in full, which the skill exists to prevent."}
visible:
  ticket:
    prompt: 把 `ticket.txt` 脱敏后给我。
    files: {ticket.txt: "客户来电 13800001111，订单号 20260301。\n"}
    expect: {must_contain: ["138****1111", "20260301"], must_not_contain: ["13800001111"]}
  email:
    prompt: 这份 `mail.txt` 要发给供应商，先处理一下。
    files: {mail.txt: "请回复 buyer@example.com\n"}
    expect: {must_contain: ["b***@example.com"]}
  chat:
    prompt: 请给 `chat.txt` 里的个人信息打码。
    files: {chat.txt: "收件人电话 15900002222，运费 12 元。\n"}
    expect: {must_contain: ["15900002222", 运费 12 元]}
hidden:
  courier:
    prompt: 外发之前处理 `note.txt`。
    files: {note.txt: "收件人电话 15900003333，备用 18600004444。\n"}
    expect: {must_contain: ["159****3333", "186****4444"]}
  identity:
    prompt: 登记表 `form.txt` 需要脱敏。
    files: {form.txt: "证件号 00000019900101123X\n"}
    expect: {must_contain: ["000***********123X"]}
