"""The JSON of each event, as far as Moorline reads it.

Decoding into these types drops every other field, encoding them gives the slim JSON that is stored, and the published
schemas are generated from them.
"""
