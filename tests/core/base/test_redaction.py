import pytest

from rollscope.core.base.redaction import masked, may_hold_secrets

RANDOM = "4f9a1c7e" * 5


@pytest.mark.parametrize(
    "template",
    [
        "pkg @ git+https://user:{}@example.org/pkg.git",
        '+wandb.login(key="{}")',
        '+os.environ["WANDB_API_KEY"] = "{}"',
        "+export HF_TOKEN={}",
        " api_key: {}",
        '+    api_key: str = "{}"',
        '+  "client_secret": "{}",',
        "train.py --password {} --lr 3",
        "train.py --hub-token {}",
        "train.py --hf_token={}",
        "+wandb login {}",
        "Authorization: Bearer {}",
    ],
)
def test_credentials_are_masked_and_the_rest_stays(template):
    assert masked(template.format(RANDOM)) == template.format("***").replace("user:", "")


def test_known_tokens_need_no_name():
    assert masked(f"login('hf_{RANDOM}')") == "login('***')"


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens = 512",
        'eos_token = "</s>"',
        "key = jax.random.PRNGKey(0)",
        'obs_key: "policy"',
        'api_key = os.environ["KEY"]',
        "password = None",
        "if password == other:",
        "https://example.org/a@b",
        "hf_model_name_or_path_of_the_reference_policy = 1",
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert masked(text) == text


def test_files_that_are_likely_secret():
    assert all(map(may_hold_secrets, [".env", "a/.env.local", "id_rsa", "tls.pem", "secrets.yaml", "hf_token.txt"]))
    assert not any(map(may_hold_secrets, ["env.py", "envs/walk.py", "tokenizer.py", "keys.py", "params/env.yaml"]))
