"""Pure functions on markdown pages: frontmatter, links and the index."""
