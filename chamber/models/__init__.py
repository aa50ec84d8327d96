"""The papers' equations, for the rats and the analyses alike."""
