"""The predicates of a sentence, and their semantic roles."""
