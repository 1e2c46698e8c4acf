repository: coreyhaines31/marketingskills
commit: fb2fff94eb09bffd2a83e8771771bf5b67655988
path: skills/marketing-plan
kind: prose
use: score
complaint: While drafting my marketing plan, the agent keeps offering to run /audit-marketing first, and there is no such thing in this collection or anywhere that I can install from.
fault: The instructions and references send the agent to audit-marketing, a private skill of the author's.
