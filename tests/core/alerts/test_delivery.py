import json
import shlex
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

import pytest

from rollscope.core.alerts import delivery
from rollscope.core.alerts.delivery import DeliveryError, DeliveryQueue, post_to_webhook, run_shell_command
from rollscope.core.alerts.detection import Alert, AlertKind
from rollscope.core.base.errors import InputError
from support.webhook import SECRET, webhook

ALERT = Alert("id", "ppo", AlertKind.FAILED, "out of memory", 100)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_WAIT_S", 0.001)


@pytest.mark.parametrize(
    ("answers", "tries", "warning"),
    [((500, 429, 200), 3, None), ((503,) * 3, 3, "503"), ((404,), 1, "404"), ((302,), 1, "302")],
)
def test_a_webhook_is_tried_again_while_that_may_help(answers, tries, warning):
    warnings = []
    with webhook(*answers) as (url, posted):
        queue = DeliveryQueue("The webhook", partial(post_to_webhook, url, 30), 2, warnings.append)
        queue.put(ALERT)
        queue.put(replace(ALERT, run_name="next"))
        names = [posted.get(timeout=30)["text"].split()[0] for _ in range(tries + 1)]
        queue.close()
    assert names == ["ppo"] * tries + ["next"]
    assert warnings == [f"The webhook did not take “ppo has failed”: it answered {warning}"] * bool(warning)


def test_a_webhook_that_hangs_or_is_gone_is_not_named():
    with webhook(None) as (url, _), pytest.raises(DeliveryError, match=r"^it did not answer within 0.1 s$"):
        post_to_webhook(url, 0.1, ALERT)
    with pytest.raises(DeliveryError, match=r"^Connection refused$"):
        post_to_webhook(url, 5, ALERT)


@pytest.mark.parametrize("url", ["", "file:///{}", "https://a b/{}", "http://x:y/{}", "{}", "https://me:{}@x/"])
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(InputError) as refusal:
        delivery.check_webhook(url.format(SECRET))
    assert SECRET not in str(refusal.value)


def test_a_name_mentions_nobody_and_a_long_error_fits():
    message = delivery.webhook_message(replace(ALERT, run_name="<!channel> @everyone a_b_ <@1>", detail="*" * 5000))
    assert message["text"].startswith("&lt;!channel&gt; @\u200beveryone a_b_ &lt;@\u200b1&gt; has failed")
    assert message["content"].startswith("\\<!channel\\> @\u200beveryone a\\_b\\_")
    assert (message["allowed_mentions"], message["mrkdwn"]) == ({"parse": []}, False)
    assert len(message["content"]) <= 2000


def test_a_command_gets_the_name_as_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "$(touch made) '\"; `touch made`\n"
    run_shell_command("cat > got", 30, replace(ALERT, run_name=name))
    assert [file.name for file in tmp_path.iterdir()] == ["got"]
    assert json.loads((tmp_path / "got").read_text())["run"] == name


def test_a_command_is_ended_in_time_and_tried_again(tmp_path):
    with pytest.raises(DeliveryError, match="did not end within"):
        run_shell_command("sleep 600; true", 0.05, ALERT)
    warnings, tries = SimpleQueue(), tmp_path / "tries"
    send = partial(run_shell_command, f"cat >> {shlex.quote(str(tries))}; exit 3", 30)
    queue = DeliveryQueue("The command", send, 1, warnings.put)
    queue.put(ALERT)
    assert warnings.get(timeout=30).endswith("it ended with status 3")
    queue.close()
    assert len(tries.read_text().splitlines()) == 2
