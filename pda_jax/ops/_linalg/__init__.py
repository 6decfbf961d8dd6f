"""How the operations are made fast. Nothing here changes what they compute."""
