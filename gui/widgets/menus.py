from ..shell.menus import passing_menu

__all__ = ["passing_menu"]
