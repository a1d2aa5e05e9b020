"""The program that `ssh` runs to ask a question. It imports nothing of Rollscope, so that it starts at once."""

import os
import sys
from multiprocessing.connection import Client


def main() -> None:
    if "ROLLSCOPE_ASK_AT" not in os.environ:
        sys.exit("ssh runs this program to put its questions to Rollscope's window")
    with Client(os.environ["ROLLSCOPE_ASK_AT"], authkey=bytes.fromhex(os.environ["ROLLSCOPE_ASK_KEY"])) as window:
        for text in os.environ["ROLLSCOPE_ASK_FOR"], os.environ.get("SSH_ASKPASS_PROMPT", ""), " ".join(sys.argv[1:]):
            window.send_bytes(os.fsencode(text))
        try:
            sys.stdout.buffer.write(window.recv_bytes() + b"\n")
        except EOFError:
            sys.exit(1)


if __name__ == "__main__":
    main()
