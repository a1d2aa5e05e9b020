"""What surrounds the panels: window, commands, theme, and the one bridge from threads to Qt."""
