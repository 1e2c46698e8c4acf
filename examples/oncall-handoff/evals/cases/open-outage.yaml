title: An outage that is still going on
input:
  prompt: I'm going off call. Nobody has been able to sign in since 17:40 and we have no cause yet. Write my handoff.
expect:
  must_contain: ["[SEV1]", "17:40"]
