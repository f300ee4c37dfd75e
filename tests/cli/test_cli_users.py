"""What `facestream user` says of an account's tokens."""

from filming import Shell
from serving import PASSWORD


def test_it_names_the_tokens_that_a_promotion_leaves_behind_and_a_new_password_ends(tmp_path):
    shell = Shell(tmp_path, tmp_path)
    assert "as reviewer" in shell("user", "add", "wei", "--role", "reviewer", typed=PASSWORD).stdout
    shell("user", "token", "wei", "--label", "gate")
    assert "(gate) keeps the role reviewer" in shell("user", "role", "wei", "officer").stderr
    assert "(gate) keeps the role reviewer" in shell("user", "list").stderr
    assert "(gate) has ended" in shell("user", "password", "wei", typed=PASSWORD).stderr
    assert "gate" not in shell("user", "list").stdout
