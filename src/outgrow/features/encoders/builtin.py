"""The text encoders that outgrow chooses by itself."""

DEFAULT = "intfloat/e5-small-v2"
FAST = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LARGE, LARGE_MULTILINGUAL = "intfloat/e5-base-v2", "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
# These two were never trained to match meanings, so they keep more of a text's tone.
MASKED, MASKED_MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
INSTRUCTED = "google/flan-t5-large"
UNPOOLED = (MASKED, MASKED_MULTILINGUAL, INSTRUCTED)
"""These are not published as sentence encoders, and so have no such settings to fetch."""

SHORT_NAMES = {"fast": FAST, "multilingual": MULTILINGUAL}

REVISIONS = {
    DEFAULT: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    FAST: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    LARGE: "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    LARGE_MULTILINGUAL: "4328cf26390c98c5e3c738b4460a05b95f4911f5",
    MASKED: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    MASKED_MULTILINGUAL: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    INSTRUCTED: "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
}
"""The commits whose model.safetensors the tests and the measurements used. A new fit takes that file and no other."""

EFFORTS = {
    "fast": ((FAST,), (MULTILINGUAL,)),
    "default": ((DEFAULT,), (MULTILINGUAL,)),
    "high": ((LARGE, MASKED), (LARGE_MULTILINGUAL, MASKED_MULTILINGUAL)),
}
"""For each effort, the encoders for English and those for other languages."""

TUNED = {"high": INSTRUCTED}
"""The efforts that also fine-tune a model on the teacher's answers, with that model."""

WORTH_A_GPU = (LARGE, LARGE_MULTILINGUAL, MASKED, MASKED_MULTILINGUAL)
"""These run on a GPU, if there is one, without being asked to."""
