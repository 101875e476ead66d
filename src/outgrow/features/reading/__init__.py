"""How the codecs read what teachers and gold say: containers, spellings, probabilities and written numbers."""
