"""The rules that judge a model. Each check is one file; it gives findings, which `views.findings` puts into words."""
