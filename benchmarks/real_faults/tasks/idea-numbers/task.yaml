repository: coreyhaines31/marketingskills
commit: 5dc1e7b97bc33b9a78aa9e6cdb2330b57d4fe9a5
path: skills/marketing-ideas
kind: prose
use: score
complaint: 'I wanted to go through the marketing ideas one by one, from #1 to the last, but the numbers jump all over the place and I never got as many ideas as the skill promises.'
fault: The ideas keep the numbers of another order, and there are 139 of them, not the stated 140.
