"""The roofline and the papers' models as published, which the study scores beside the library's."""
