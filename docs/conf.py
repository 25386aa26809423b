"""The manual as a site: `sphinx-build docs FOLDER`, with the `docs` extra."""

project = "funtree"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme = "furo"
html_title = "funtree"
html_show_copyright = False
myst_heading_anchors = 3

default_role = "literal"  # docstrings quote code as Markdown does
autodoc_default_options = {
    "members": True,
    "exclude-members": "set_fit_request, set_predict_request, set_score_request",
}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
autodoc_preserve_defaults = True
