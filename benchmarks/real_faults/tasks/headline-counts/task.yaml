repository: coreyhaines31/marketingskills
commit: f2a755f75047f7c7058318bc9d9322e95e07194d
path: skills/ad-creative
kind: prose
use: score
complaint: When I paste the skill's own sample headlines into Google Ads, the editor disagrees with what the skill says about their length.
fault: The example headlines state wrong character counts.
