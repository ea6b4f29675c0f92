"""A model's working: why it answers as it does, and what it has learnt.

Each kind of model supplies a `Explainer`. From that come an `Explanation`, a `Derivation`, `TopFeatures` and a
`Description`, each of which lays itself out as blocks, which the modules of `render` write in four formats.
"""
