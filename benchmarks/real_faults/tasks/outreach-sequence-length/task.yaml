repository: coreyhaines31/marketingskills
commit: d8df68677f63635f917ee9d7180774276bacc25f
path: skills/cold-email
kind: prose
use: score
complaint: I asked for the longest sequence that the skill allows and got six emails, and when I had the same skill review them it told me that this is too many.
fault: The reference on sequences allows five follow-ups, while its heading, its tables and SKILL.md allow five emails in all, which is four follow-ups.
