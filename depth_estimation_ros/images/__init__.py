"""Pictures: decoding, rectifying, judging what they can show, and previews."""
