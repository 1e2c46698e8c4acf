repository: coreyhaines31/marketingskills
commit: f45cbdb6c4ba533664384546e97c6dc95dcf7f5c
path: skills/social
kind: prose
use: score
complaint: Since the update that added social listening, the social skill is rejected as invalid when I upload it; the version before loaded fine.
fault: The description is longer than the 1,024 characters that the format allows.
