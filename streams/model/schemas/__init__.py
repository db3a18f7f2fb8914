"""The published schemas, generated from the model. `python -m streams.model.schemas schemas` writes them."""
