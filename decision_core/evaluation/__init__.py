"""Case files, decided through the engine, and the comparison of the four arms."""
