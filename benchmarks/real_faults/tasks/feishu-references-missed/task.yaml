repository: daymade/claude-code-skills
commit: 96c649c99b06e7d77a55892cf404c93be984a06b
path: feishu-doc-scraper
kind: script
use: score
complaint: feishu_extract_refs.py reports no references for this fetched page, though it links to another document and has a picture and a whiteboard; all three should be listed.
fault: The extractor knows only the Markdown tags, not the cite, img and whiteboard tags of the fetched HTML.
files:
- source.html
