"""Notifications on a Linux desktop, through the service that all of them have, with or without a tray."""

import html

from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

TIMEOUT_S = 5.0
_NAME = "org.freedesktop.Notifications"
_SERVICE = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)


def notify_desktop(title: str, body: str) -> bool:
    """Shows both as plain text, and says whether the desktop took them. It waits, so a worker calls it."""
    title, body = (text.encode(errors="replace").decode().replace("\0", "") for text in (title, body))
    try:
        with open_dbus_connection(auth_timeout=TIMEOUT_S) as bus:
            reply = bus.send_and_get_reply(new_method_call(_SERVICE, "GetCapabilities"), timeout=TIMEOUT_S)
            if "body-markup" in unwrap_msg(reply)[0]:
                body = html.escape(body, quote=False)
            fields: tuple[object, ...] = "Rollscope", 0, "", title, body, [], {"desktop-entry": ("s", "rollscope")}, -1
            call = new_method_call(_SERVICE, "Notify", "susssasa{sv}i", fields)
            unwrap_msg(bus.send_and_get_reply(call, timeout=TIMEOUT_S))
    except (KeyError, OSError, RuntimeError, ValueError, DBusErrorResponse):  # no session bus, or no such service
        return False
    return True
