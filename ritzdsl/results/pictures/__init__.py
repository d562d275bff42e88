"""Pictures. They use no pyplot, so they need no screen and leave a user's own figures alone."""
