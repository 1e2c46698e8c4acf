import pytest

from upper.skill.credentials import find_credentials

# Put together here, so that no scanner takes this file for a leak.
NOISE = "q7Zk2Lm9" * 5
HEX = "a0B86c1d" * 8


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (f"key sk-ant-api03-{NOISE}", "Anthropic key"),
        (f"密钥是sk-proj-{NOISE}。", "API key"),
        (f"ghp_{NOISE[:36]}", "GitHub token"),
        (f"AKIA{NOISE[:16].upper()}", "AWS access key"),
        (f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{NOISE}", "private key"),
        (f"postgres://app:{NOISE[:10]}@db/main", "password in a URL"),
        (f"curl -H 'Authorization: Bearer {NOISE}'", "authorization header"),
        (f'DB_PASSWORD = "{NOISE[:12]}"', "password or key"),
        (f'token = "0x{HEX}"', "password or key"),
        (f'PRIVATE_KEY = "0x{HEX}"', "password or key"),
        (f'captcha_secret = "0x{HEX[:40]}"', "password or key"),
        (f"密码：{NOISE[:12]}", "password or key"),
    ],
)
def test_a_credential_is_found(text, kind):
    assert find_credentials(f"first line\n{text}\n") == [(2, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "export OPENAI_API_KEY=sk-your-key-goes-here-1234567890",
        "AKIAIOSFODNN7EXAMPLE",
        "token = os.environ['TOKEN_V2']",
        "token = base64.b64decode(raw)",
        "api_key = settings.oauth2_key",
        "password: ${DB_PASSWORD_1}",
        "token: oauth2_access_token",
        "https://user:password@host/ and https://x:$TOKEN1@host",
        "Authorization: Bearer <token>",
        "see the sk-learn-pipeline-for-classification notes",
        "A key starts with -----BEGIN PRIVATE KEY----- and ends alike.",
        "max_token: 12345678",
        "password: 'loadtest123'",
        "密码：Test@123",
        'API_KEY = "sk-1234567890abcdef"',
        "Culture=neutral, PublicKeyToken=b03f5f7f11d50a3a",
        "contract GovernanceToken is ERC20Votes, Ownable {",
        f'usdc_token = "0x{HEX[:40]}"',
        f'{{"sellToken": "0x{HEX[:40]}"}} and the token is 0x{HEX[:40]}.',
    ],
)
def test_a_placeholder_or_a_reference_is_not(text):
    assert find_credentials(text) == []
