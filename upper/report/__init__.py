"""Results drawn for people and CI: terminal, Markdown, HTML, JUnit."""
