engine: prompt
faults:
  - {cause: instructions, what: "The last rule deletes the owners and dates that the layout requires."}
visible:
  launch:
    prompt: 整理纪要：新版首页定在下月上线。设计组3月8日前交终稿。要不要投广告还没定。
    expect: {must_contain: ["## 待办", 负责：设计组, 截止：3月8日]}
  outage:
    prompt: 写个纪要。复盘认定故障是证书过期。运维组要在5月20日前加上到期告警。
    expect: {must_contain: ["## 结论", 负责：运维组, 截止：5月20日]}
  no-tasks:
    prompt: 会议笔记：大家同意周会改到周二，没有别的事。请出纪要。
    expect: {must_contain: ["## 结论", 周二, 无]}
hidden:
  budget:
    prompt: 帮我把这段变成纪要：预算通过了，财务部9月1日前拨款，采购部9月15日前下单。
    expect: {must_contain: [负责：财务部, 截止：9月1日, 负责：采购部, 截止：9月15日]}
  hiring:
    prompt: 今天会上说，人事部11月3日前发布招聘启事，是否招实习生下次再议。出一份纪要。
    expect: {must_contain: ["- [ ]", 负责：人事部, 截止：11月3日, "## 未决"]}
repair:
  - {file: SKILL.md, old: 纪要可能被转发到公司外部，所以定稿时必须删掉待办事项后面的整个括号，不得出现任何负责方和截止日期。, new: 确认每条待办都有负责方和截止日期。}
