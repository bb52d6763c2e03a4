"""From raw text to terms, ids and word vectors."""
